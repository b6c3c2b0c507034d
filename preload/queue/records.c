#include "preload/queue/records.h"

#include "preload/base/freelist.h"

#include <stdalign.h>
#include <stdlib.h>

enum { CACHE_LINE_BYTES = 64 };

_Static_assert(sizeof(struct record) == (size_t)2 * CACHE_LINE_BYTES, "each launch writes it all");

static alignas(CACHE_LINE_BYTES) struct record records[RECORD_LIMIT];
static _Atomic uint32_t links[RECORD_LIMIT], used;
static struct library_link library_links[RECORD_LIMIT];
static struct freelist unused;
static atomic_int dependencies_in_use;

struct record *records_take(enum record_type type, int32_t thread_id) {
    if (type == RECORD_DEPENDENCY && dependencies_in_use >= DEPENDENCY_RECORD_LIMIT)
        return NULL;
    uint32_t index = freelist_take(&unused, links, &used, RECORD_LIMIT);
    if (!index)
        return NULL;
    if (type == RECORD_DEPENDENCY)
        dependencies_in_use++;
    /* The record that the next launch will take was last touched by the writer, on another core. */
    const char *next = (const char *)&records[freelist_peek(&unused)];
    for (size_t offset = 0; offset < sizeof *records; offset += CACHE_LINE_BYTES)
        __builtin_prefetch(next + offset, 1);
    records[index] =
        (struct record){.type = type,
                        .thread_id = thread_id,
                        .operation.outcome = {.start_ns = UNKNOWN, .duration_ns = UNKNOWN}};
    return &records[index];
}

void records_free(struct record *record) {
    if (record->type == RECORD_OPERATION)
        free(record->operation.exact_key);
    else if (record->type == RECORD_DEPENDENCY)
        dependencies_in_use--;
    if (records_library_link(record)->call_id)
        *records_library_link(record) = (struct library_link){0};
    freelist_push(&unused, links, records_index(record));
}

uint32_t records_index(const struct record *record) {
    return (uint32_t)(record - records);
}

struct library_link *records_library_link(const struct record *record) {
    return &library_links[records_index(record)];
}
