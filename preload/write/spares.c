#include "preload/write/spares.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SPARE_LIMIT = 1 << 20 };

struct spare {
    struct record record;
    struct row_state state;
    struct library_link library_link;
};

#define ALL_BYTES (SPARE_LIMIT * sizeof(struct spare))

static struct spare *spares; /* Mapped, so that only the pages in use cost memory. */
static struct inbox_link *unused;
static size_t touched_count, used_count;

static struct record *take(void) {
    if (!spares) {
        void *pages = mmap(NULL, ALL_BYTES, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        spares = pages == MAP_FAILED ? NULL : pages;
    }
    if (!spares || used_count == SPARE_LIMIT)
        return NULL;
    used_count++;
    if (!unused)
        return &spares[touched_count++].record;
    struct record *record = records_of_link(unused);
    unused = unused->next;
    return record;
}

struct record *spares_replace(struct record *record) {
    struct record *spare = take();
    if (!spare)
        return NULL;
    memcpy(spare, record, sizeof *spare);
    ((struct spare *)spare)->library_link = *records_library_link(record);
    if (record->type == RECORD_OPERATION)
        record->operation.exact_key = NULL;
    records_free(record);
    return spare;
}

bool spares_hold(const struct record *record) {
    return spares && (uintptr_t)record - (uintptr_t)spares < ALL_BYTES;
}

struct row_state *spares_state(const struct record *record) {
    return &((struct spare *)record)->state;
}

const struct library_link *spares_library_link(const struct record *record) {
    return &((const struct spare *)record)->library_link;
}

void spares_free(struct record *record) {
    if (record->type == RECORD_OPERATION)
        free(record->operation.exact_key);
    record->link.next = unused;
    unused = &record->link;
    if (--used_count)
        return;
    munmap(spares, ALL_BYTES);
    spares = NULL;
    unused = NULL;
    touched_count = 0;
}

bool spares_are_in_use(void) {
    return used_count > 0;
}

bool spares_are_running_out(void) {
    return used_count > SPARE_LIMIT / 4;
}
