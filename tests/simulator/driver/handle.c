#include "tests/simulator/driver/handle.h"

#include "support/memory.h"

#include <string.h>
#include <sys/mman.h>

#define TABLE_BYTES ((size_t)256 << 20)

static struct handle *grow(struct handle_table *table) {
    if (!table->objects)
        table->objects = mmap(NULL, TABLE_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    size_t offset = table->count++ * table->object_size;
    bool fits = table->objects != MAP_FAILED && offset + table->object_size <= TABLE_BYTES;
    return memory_check(fits ? table->objects + offset : NULL);
}

void *handle_create(struct handle_table *table) {
    struct handle *handle = table->free ? table->free : grow(table);
    table->free = handle->next_free;
    memset(handle, 0, table->object_size);
    handle->live = true;
    handle->id = ++table->last_id;
    return handle;
}

void handle_destroy(struct handle_table *table, struct handle *handle) {
    handle->live = false;
    handle->next_free = table->free;
    table->free = handle;
}

CUresult handle_check(const struct call *call, const struct handle_table *table,
                      const void *handle) {
    size_t offset = (uintptr_t)handle - (uintptr_t)table->objects;
    if (!handle || offset >= table->count * table->object_size || offset % table->object_size)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!((const struct handle *)handle)->live)
        return call_breach(call, CUDA_ERROR_INVALID_HANDLE, table->stale_message);
    return CUDA_SUCCESS;
}

void *handle_next(const struct handle_table *table, const void *previous) {
    size_t i =
        previous ? (size_t)((const char *)previous - table->objects) / table->object_size + 1 : 0;
    for (; i < table->count; i++) {
        struct handle *handle = (struct handle *)(table->objects + i * table->object_size);
        if (handle->live)
            return handle;
    }
    return NULL;
}
