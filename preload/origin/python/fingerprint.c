#include "preload/origin/python/fingerprint.h"

#include "support/hash.h"

static __attribute__((noinline)) uint64_t hash_copy(struct object_data data, size_t width) {
    char copy[OBJECT_MAX_TEXT_BYTES];
    return safe_read(copy, data.address, data.size) ? hash_bytes(width, copy, data.size) : 0;
}

uint64_t fingerprint_rare_text(const struct python_layout *layout, enum python_access access,
                               uintptr_t address) {
    struct object_data data;
    size_t width = object_find_characters(layout, access, address, &data);
    if (!width)
        return 1;
    return 1 | (access == ACCESS_SAFE ? hash_copy(data, width)
                                      : hash_bytes(width, (const void *)data.address, data.size));
}
