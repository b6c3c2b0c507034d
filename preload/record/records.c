#include "preload/record/records.h"

#include "preload/record/freelist.h"
#include "preload/record/threads.h"

#include <stdlib.h>

enum { CACHE_LINE_BYTES = 64 };

static struct record records[RECORD_LIMIT];
static _Atomic uint32_t links[RECORD_LIMIT], used;
static struct freelist unused;

struct record *records_take(enum record_type type, const struct thread *thread) {
    uint32_t index = freelist_take(&unused, links, &used, RECORD_LIMIT);
    if (!index)
        return NULL;
    /* The next one was last touched by the writer, on another core. */
    const char *next = (const char *)&records[freelist_peek(&unused)];
    for (size_t offset = 0; offset < sizeof *records; offset += CACHE_LINE_BYTES)
        __builtin_prefetch(next + offset, 1);
    records[index] = (struct record){
        .type = type, .thread = thread->id, .start_ns = UNKNOWN, .duration_ns = UNKNOWN};
    return &records[index];
}

void records_free(struct record *record) {
    free(record->work);
    freelist_push(&unused, links, record - records);
}

void records_post(struct thread *thread, struct record *record, enum inbox inbox) {
    struct record *newest = atomic_load_explicit(&thread->inboxes[inbox], memory_order_relaxed);
    do
        record->next[inbox] = newest;
    while (!atomic_compare_exchange_weak(&thread->inboxes[inbox], &newest, record));
}

void records_finish(struct record *record) {
    atomic_store_explicit(&record->finished, true, memory_order_release);
}

struct record *records_collect(enum inbox inbox) {
    struct record *collected = NULL;
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        struct record *record =
            thread->inboxes[inbox] ? atomic_exchange(&thread->inboxes[inbox], NULL) : NULL;
        while (record) {
            struct record *older = record->next[inbox];
            record->next[inbox] = collected;
            collected = record;
            record = older;
        }
    }
    return collected;
}
