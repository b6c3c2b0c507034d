/* Turns activity keys and entry points into their ids in the session. On the writer. */
#pragma once

#include "preload/queue/activity_key.h"
#include "schema/store.h"

/* The id of the key's row of `activities`, which is added if it is new. */
int64_t activities_store(const struct activity_key *key, struct session *session);

/* The id of the entry point's name. */
int64_t activities_store_api(uint16_t entry, struct session *session);

enum call_kind activities_call_kind(uint16_t entry);
