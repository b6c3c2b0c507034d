#include "preload/origin/python/locations.h"

#include "preload/origin/python/line_table.h"
#include "support/hash.h"

#include <stdlib.h>

enum { MAX_CACHE_BYTES = 2 << 20, ENTRY_BYTES = 96, MAX_TABLE_BYTES = 64 << 20 };

struct known_location {
    struct python_location location;
    bool is_preamble;
    char texts[];
};

static bool read_word(enum python_access access, uintptr_t address, uintptr_t *word) {
    if (access == ACCESS_SAFE)
        return safe_read(word, address, sizeof *word);
    *word = __atomic_load_n((const uintptr_t *)address, __ATOMIC_ACQUIRE);
    return true;
}

/* Another thread may replace the list of copies by a longer one, and free it. */
static bool find_bytecode_copy(const struct python_layout *layout, enum python_access access,
                               const struct python_frame *frame, uintptr_t *start) {
    uintptr_t field = frame->code + layout->code_bytecode_copies, list = 0, before = 0;
    uintptr_t entry = layout->copies_entries + sizeof *start * (uintptr_t)frame->bytecode_copy;
    while (read_word(access, field, &list) && list) {
        if (list == before)
            return true;
        if (!read_word(access, list + entry, start))
            break;
        before = list;
    }
    return false;
}

static bool find_offset(const struct python_layout *layout, enum python_access access,
                        const struct python_frame *frame, int64_t *offset) {
    uintptr_t start = frame->code + layout->code_size;
    if (layout->minor <= 10)
        *offset = (int64_t)frame->position * (layout->minor == 10 ? 2 : 1);
    else if (!frame->bytecode_copy || find_bytecode_copy(layout, access, frame, &start))
        *offset = (int64_t)(frame->position - start);
    else
        return false;
    return *offset >= -2;
}

static bool find_line(const struct python_layout *layout, enum python_access access,
                      const char *code, int64_t offset, int64_t *line) {
    uintptr_t address = object_word(code, layout->code_line_table), size = 0;
    if (!read_word(access, address + layout->bytes_length, &size) || size > MAX_TABLE_BYTES)
        return false;
    char *copy = access == ACCESS_SAFE ? malloc(size + 1) : NULL;
    const char *bytes = access == ACCESS_SAFE && !copy
                            ? NULL
                            : object_view(access, address + layout->bytes_data, size, copy);
    struct line_table table = {layout->minor, object_int(code, layout->code_first_line),
                               (const uint8_t *)bytes, size};
    bool is_in_table = bytes && line_table_find(&table, offset, line);
    free(copy);
    if (!is_in_table)
        *line = UNKNOWN;
    /* A tool may have written a table that ends early. Of a running thread, it is a torn read. */
    return is_in_table || (bytes && (access == ACCESS_DIRECT || !size));
}

static struct known_location *remember(struct location_cache *cache, uint64_t fingerprint,
                                       const char *function, const char *file, int64_t line) {
    size_t name_size = strlen(function) + 1, texts_size = name_size + strlen(file) + 1;
    struct known_location *known =
        map_put(&cache->known, &fingerprint, sizeof fingerprint, sizeof *known + texts_size, NULL);
    if (!known)
        return NULL;
    known->location.function = memcpy(known->texts, function, name_size);
    known->location.file = memcpy(known->texts + name_size, file, texts_size - name_size);
    known->location.line = line;
    known->location.hash = hash_bytes((uint64_t)line, known->texts, texts_size);
    cache->size_bytes += ENTRY_BYTES + sizeof *known + texts_size;
    return known;
}

static struct known_location *describe(struct location_cache *cache,
                                       const struct python_layout *layout,
                                       enum python_access access, const struct python_frame *frame,
                                       const char *code, uint64_t fingerprint) {
    int64_t offset = 0, line = 0;
    struct known_location *known = NULL;
    /* Too large for the stack of a program's thread. */
    struct python_text *name = malloc(2 * sizeof *name), *file = name ? name + 1 : NULL;
    if (name && find_offset(layout, access, frame, &offset) &&
        find_line(layout, access, code, offset, &line) &&
        object_read_text(layout, access, object_word(code, layout->code_name), name) &&
        object_read_text(layout, access, object_word(code, layout->code_file), file))
        known = remember(cache, fingerprint, name->utf8, file->utf8, line);
    free(name);
    if (!known)
        return NULL;
    known->location.is_resumable = object_int(code, layout->code_flags) & layout->resumable_flags;
    known->is_preamble = layout->code_first_traceable != NO_FIELD &&
                         offset < 2 * (int64_t)object_int(code, layout->code_first_traceable);
    return known;
}

bool locations_find(struct location_cache *cache, const struct python_interpreter *python,
                    enum python_access access, const struct python_frame *frames, int count,
                    const struct python_location **locations) {
    const struct python_layout *layout = &python->layout;
    /* What another thread's frame points to may have been freed and counted already. */
    bool frees_are_counted = access == ACCESS_DIRECT && code_frees_are_counted(python);
    if (cache->size_bytes > MAX_CACHE_BYTES) {
        map_clear(&cache->known);
        cache->size_bytes = 0;
    }
    for (int i = 0; i < count; i++) {
        char buffer[OBJECT_MAX_HEAD_BYTES];
        const char *code = object_view(access, frames[i].code, layout->code_size, buffer);
        if (!code || object_word(code, layout->object_type) != python->code_type ||
            (access == ACCESS_DIRECT && python->is_finalizing()))
            return false;
        uint64_t key = fingerprint_frame(layout, access, &frames[i], code, frees_are_counted);
        const struct known_location *known = map_get(&cache->known, &key, sizeof key);
        if (!known && !(known = describe(cache, layout, access, &frames[i], code, key)))
            return false;
        locations[i] = known->is_preamble && !frames[i].is_generator ? NULL : &known->location;
    }
    return true;
}
