#include "preload/origin/python/fingerprint.h"

#include "support/hash.h"

/* Up to OBJECT_MAX_TEXT_BYTES of it, and its size. */
static uint64_t hash_data(uint64_t seed, enum python_access access, struct object_data data) {
    char buffer[OBJECT_MAX_TEXT_BYTES];
    size_t size = MIN(data.size, sizeof buffer);
    const char *bytes = object_view(access, data.address, size, buffer);
    return bytes ? hash_bytes(seed + data.size, bytes, size) : seed;
}

static uint64_t hash_text(uint64_t seed, const struct python_layout *layout,
                          enum python_access access, uintptr_t address) {
    struct object_data data;
    size_t width = object_find_characters(layout, access, address, &data);
    return width ? hash_data(seed + width, access, data) : seed;
}

uint64_t fingerprint_contents(const struct python_layout *layout, enum python_access access,
                              const char *code) {
    char buffer[OBJECT_MAX_HEAD_BYTES];
    uintptr_t table = object_word(code, layout->code_line_table);
    const char *head = object_view(access, table, layout->bytes_data, buffer);
    struct object_data lines = {table + layout->bytes_data,
                                head ? object_word(head, layout->bytes_length) : 0};
    uint64_t hash = hash_data(0, access, lines);
    hash = hash_text(hash, layout, access, object_word(code, layout->code_file));
    return hash_text(hash, layout, access, object_word(code, layout->code_name));
}
