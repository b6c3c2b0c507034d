/* Carries to the writer what is rare or has no fixed size: a new stack, a device, an allocation.
 *
 * A message is bytes and the function that stores them, so each module keeps its own SQL. That
 * function may run again after a failed commit. Any thread may post, and the memory is bounded. */
#pragma once

#include "schema/store.h"

typedef void message_store(const void *body, struct session *session);

/* A zeroed body to fill in and post. NULL when the writer is too far behind. */
void *messages_new(message_store *store, size_t size);
void messages_post(void *body);

/* Posts a copy of `body`. False when the writer is too far behind. */
bool messages_send(message_store *store, const void *body, size_t size);

/* On the writer. Messages are kept until they are known to be committed. */
bool messages_store(struct session *session); /* Whether they fill half of their room. */
void messages_settle(bool committed);
