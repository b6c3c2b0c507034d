/* Objects behind CUDA's handles. Each kind has its own range of addresses, so that nonsense, a
 * destroyed object and a live one can be told apart. The handle freed last is reused first. */
#pragma once

#include "tests/simulator/driver/call.h"

/* The first member of every object. */
struct handle {
    struct handle *next_free;
    bool live;
    int64_t id; /* Counts from 1 in each table, and is never reused. */
};

struct handle_table {
    const char *stale_message;
    size_t object_size;
    char *objects;
    size_t count;
    int64_t last_id;
    struct handle *free;
};

#define HANDLE_TABLE(type)                                                                         \
    { .stale_message = "the " #type " has been destroyed", .object_size = sizeof(struct type) }

void *handle_create(struct handle_table *table); /* Zeroed. */
void handle_destroy(struct handle_table *table, struct handle *handle);

/* Nonsense is an invalid handle. A destroyed object is a breach. */
CUresult handle_check(const struct call *call, const struct handle_table *table,
                      const void *handle);

/* The live object after `previous`, the first for NULL, or NULL after the last. */
void *handle_next(const struct handle_table *table, const void *previous);

#define EACH_HANDLE(type, object, table)                                                           \
    for (struct type * (object) = NULL; ((object) = handle_next(table, object));)

/* Declares `object` as what `handle` stands for, or returns the failure. Needs `call`. */
#define FIND(type, object, table, handle)                                                          \
    TRY(handle_check(call, table, handle));                                                        \
    struct type *const object = (struct type *)(handle)
