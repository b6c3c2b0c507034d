/* Hashes what decides a frame's function, file and line, at far less cost than working those out.
 * Any thread.
 *
 * A code object that is freed leaves its address to the next, often with the same addresses for its
 * name and its line table. From 3.12 a serial number tells the two apart. Before that, the contents
 * are hashed too. */
#pragma once

#include "preload/origin/python/objects.h"
#include "support/macros.h"

enum {
    /* How much of a line table counts, beside its length. Made-up code, as in "<string>", has many
     * texts under one name. A real file would have to be edited, and the old code freed first. */
    FINGERPRINT_TABLE_BYTES = 32,
    FINGERPRINT_MADE_UP_TABLE_BYTES = OBJECT_MAX_TEXT_BYTES,
    FINGERPRINT_FILE_BITS = 5,
};

/* What a frame says of itself. */
struct python_frame {
    uintptr_t address, code;
    uintptr_t position;
    int32_t bytecode_copy; /* In free-threaded 3.14, each thread may run a copy of its own. */
    bool is_generator;     /* Known from 3.11. */
};

/* The files of the frames so far, which later ones often share. Its addresses start as zeros. */
struct fingerprint_files {
    uintptr_t addresses[1 << FINGERPRINT_FILE_BITS];
    uint64_t hashes[1 << FINGERPRINT_FILE_BITS]; /* Odd for a name that is made up. */
};

/* Both halves of a product. It is made twice, or GCC would pass it through memory. */
static ALWAYS_INLINE uint64_t fingerprint_mix(uint64_t first, uint64_t second) {
    first += 0x9E3779B97F4A7C15;
    second += 0xD6E8FEB86659FD93;
    return first * second ^ (uint64_t)((__uint128_t)first * second >> 64);
}

static ALWAYS_INLINE uint64_t fingerprint_pair(const char *bytes) {
    uint64_t second = object_word(bytes, 8);
    return object_word(bytes, 0) + (second << 28 | second >> 36);
}

/* Folds 32 bytes. A general hash would take most of a launch's budget, in multiplications. */
static ALWAYS_INLINE uint64_t fingerprint_step(uint64_t hash, const char *bytes) {
    return fingerprint_mix(fingerprint_pair(bytes) + hash, fingerprint_pair(bytes + 16));
}

/* In steps that end where the data does. The last may take in some of the object's head. */
static ALWAYS_INLINE uint64_t fingerprint_data(enum python_access access, uint64_t hash,
                                               struct object_data data) {
    char buffer[OBJECT_MAX_TEXT_BYTES + 32];
    const char *head = object_view(access, data.address - 32, data.size + 32, buffer);
    if (access == ACCESS_SAFE && !head)
        return 0;
    for (ptrdiff_t at = (ptrdiff_t)data.size; at > 0; at -= 32)
        hash = fingerprint_step(hash, head + at);
    return hash;
}

/* For a string that is not plain ASCII. It is odd. */
uint64_t fingerprint_rare_text(const struct python_layout *layout, enum python_access access,
                               uintptr_t address);

/* It is odd if the text begins with "<". */
static ALWAYS_INLINE uint64_t fingerprint_text(const struct python_layout *layout,
                                               enum python_access access, uintptr_t address) {
    char buffer[OBJECT_MAX_HEAD_BYTES];
    const char *head = object_view(access, address, layout->text_ascii_data + 1, buffer);
    int32_t plain = layout->text_compact_bit | layout->text_ascii_bit;
    if (!head || (object_int(head, layout->text_state) & plain) != plain ||
        object_word(head, layout->text_length) > OBJECT_MAX_CHARACTERS)
        return fingerprint_rare_text(layout, access, address);
    struct object_data data = {address + layout->text_ascii_data,
                               object_word(head, layout->text_length)};
    return 2 * fingerprint_data(access, data.size, data) + (head[layout->text_ascii_data] == '<');
}

static ALWAYS_INLINE uint64_t fingerprint_contents(const struct python_layout *layout,
                                                   enum python_access access, const char *code,
                                                   struct fingerprint_files *files) {
    char buffer[OBJECT_MAX_HEAD_BYTES];
    uintptr_t file = object_word(code, layout->code_file);
    size_t slot = file * 0x9E3779B97F4A7C15 >> (64 - FINGERPRINT_FILE_BITS);
    if (files->addresses[slot] != file) {
        files->addresses[slot] = file;
        files->hashes[slot] = fingerprint_text(layout, access, file);
    }
    uint64_t hash = files->hashes[slot];
    uintptr_t table = object_word(code, layout->code_line_table);
    const char *head = object_view(access, table, layout->bytes_data, buffer);
    uintptr_t size = head ? object_word(head, layout->bytes_length) : 0;
    uintptr_t lines = table + layout->bytes_data;
    if (hash & 1 || size < FINGERPRINT_TABLE_BYTES)
        hash += fingerprint_data(
            access, size, (struct object_data){lines, MIN(size, FINGERPRINT_MADE_UP_TABLE_BYTES)});
    else if ((head = object_view(access, lines, FINGERPRINT_TABLE_BYTES, buffer)))
        hash += fingerprint_step(size, head);
    return hash + fingerprint_text(layout, access, object_word(code, layout->code_name));
}

/* `code` is a view of the frame's code object. */
static ALWAYS_INLINE uint64_t fingerprint_frame(const struct python_layout *layout,
                                                enum python_access access,
                                                const struct python_frame *frame, const char *code,
                                                struct fingerprint_files *files) {
    uint64_t identity =
        layout->code_version == NO_FIELD ? 0 : (uint32_t)object_int(code, layout->code_version);
    if (!identity)
        identity = fingerprint_contents(layout, access, code, files);
    uint64_t first_line = (uint32_t)object_int(code, layout->code_first_line);
    return fingerprint_mix(frame->code * 0x2545F4914F6CDD1D + frame->position,
                           identity ^ first_line << 32);
}
