/* Knows NCCL's communicators by their hashes, and numbers the calls on each. Any thread.
 *
 * NCCL tells a new communicator's size, but not always its hash: one that is made in a group or
 * without blocking has none yet. Such a communicator gets the size that all of those share, if they
 * do. One that is split from another has no known size until it is destroyed. */
#pragma once

#include "preload/call/nccl/payload.h"

#include <stdbool.h>

/* A copy of what is known of one. */
struct communicator {
    uint32_t id;   /* Of its row, or 0. */
    int64_t hash;  /* Or UNKNOWN. */
    int64_t ranks; /* Or UNKNOWN. */
};

enum { COMMUNICATOR_NAME_SIZE = sizeof "0x0123456789abcdef" };

/* As NCCL's log has it. Empty for UNKNOWN. */
void communicators_name(int64_t hash, char name[COMMUNICATOR_NAME_SIZE]);

/* Give NCCL_NO_PAYLOAD for one whose payload is not about itself. */
void communicators_note_creation(const struct nccl_payload *payload);
void communicators_note_end(const struct nccl_payload *payload);

enum call_series { SERIES_NONE, SERIES_COLLECTIVES, SERIES_SENDS, SERIES_RECEIVES };

/* Finds a call's communicator, and gives the call its number in the series, or UNKNOWN. */
struct communicator communicators_note_call(const struct nccl_payload *payload,
                                            enum call_series series, int64_t *sequence);

/* A call on it has no row. */
void communicators_note_gap(int64_t hash);
