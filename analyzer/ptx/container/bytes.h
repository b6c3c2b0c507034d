/* Reads little-endian fields from untrusted bytes. A read past the end gives zero and sets
 * `failed`, so a caller may read a whole record and check once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
    bool failed;
};

static inline struct bytes bytes_slice(struct bytes whole, uint64_t offset, uint64_t size) {
    if (whole.failed || offset > whole.size || size > whole.size - offset)
        return (struct bytes){whole.data, 0, true};
    return (struct bytes){offset ? whole.data + offset : whole.data, size, false};
}

/* Removes `size` bytes from the front and returns them. */
static inline struct bytes bytes_take(struct bytes *from, uint64_t size) {
    struct bytes front = bytes_slice(*from, 0, size);
    *from = front.failed ? front : bytes_slice(*from, size, from->size - size);
    return front;
}

/* The integer of `size` bytes, eight at most, at `offset`; zero if it lies outside. */
static inline uint64_t bytes_at(struct bytes whole, uint64_t offset, size_t size) {
    struct bytes field = bytes_slice(whole, offset, size);
    uint64_t value = 0;
    if (field.size)
        memcpy(&value, field.data, field.size);
    return value;
}

static inline uint64_t bytes_take_integer(struct bytes *from, size_t size) {
    return bytes_at(bytes_take(from, size), 0, size);
}

/* Removes a NUL-terminated string from the front; "" if there is none. */
static inline const char *bytes_take_text(struct bytes *from) {
    size_t length = from->size ? strnlen((const char *)from->data, from->size) : 0;
    struct bytes text = bytes_take(from, length + 1);
    return text.failed ? "" : (const char *)text.data;
}
