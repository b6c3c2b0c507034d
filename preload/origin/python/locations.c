#include "preload/origin/python/locations.h"

#include "preload/origin/python/line_table.h"
#include "support/hash.h"

#include <stdlib.h>

enum {
    SLOT_BITS = 14,
    SLOT_COUNT = 1 << SLOT_BITS,
    MAX_CACHE_BYTES = 4 << 20,
    /* Each location counts as at least this, so that the slots never fill. */
    MIN_LOCATION_BYTES = MAX_CACHE_BYTES / (SLOT_COUNT * 3 / 4),
    MAX_TABLE_BYTES = 64 << 20,
    /* Of a long line table, its length and this much before the position are compared. */
    MAX_COMPARED_BYTES = 256,
};

/* What a code object says without a look at any other. It has no padding. */
struct code_identity {
    uintptr_t name, file, line_table;
    int32_t first_line, version;
};

/* A string or a line table as it was. */
struct kept_bytes {
    uint32_t length; /* As the object states it. */
    int32_t form;    /* Of a string. */
    uint32_t offset, size;
};

struct known_location {
    uintptr_t code, position;
    struct code_identity identity;
    struct python_location location;
    bool is_preamble, is_comparable;
    struct kept_bytes name, file, line_table;
    struct known_location *next;
    char bytes[]; /* Those three, if the code has no serial number. Then the two texts. */
};

static void clear(struct location_cache *cache) {
    while (cache->all) {
        struct known_location *known = cache->all;
        cache->all = known->next;
        free(known);
    }
    free(cache->slots);
    *cache = (struct location_cache){0};
}

bool locations_prepare(struct location_cache *cache) {
    if (cache->size_bytes > MAX_CACHE_BYTES)
        clear(cache);
    if (!cache->slots)
        cache->slots = calloc(SLOT_COUNT, sizeof(struct known_location *));
    return cache->slots != NULL;
}

static ALWAYS_INLINE struct code_identity identify(const struct python_layout *layout,
                                                   const char *code) {
    return (struct code_identity){
        object_word(code, layout->code_name), object_word(code, layout->code_file),
        object_word(code, layout->code_line_table), object_int(code, layout->code_first_line),
        layout->code_version == NO_FIELD ? 0 : object_int(code, layout->code_version)};
}

/* ---- The first sight of a location */

static bool read_word(enum python_access access, uintptr_t address, uintptr_t *word) {
    char buffer[sizeof *word];
    const char *view = object_view(access, address, sizeof buffer, buffer);
    *word = view ? object_word(view, 0) : 0;
    return view != NULL;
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
        atomic_thread_fence(memory_order_acquire);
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

/* Too large for the stack of a program's thread. */
struct code_reading {
    struct python_text name, file;
    struct line_table table;
    char *table_copy;
    struct table_line line;
};

static bool read_line_table(const struct python_layout *layout, enum python_access access,
                            const struct code_identity *identity, struct code_reading *reading) {
    uintptr_t size = 0;
    if (!read_word(access, identity->line_table + layout->bytes_length, &size) ||
        size > MAX_TABLE_BYTES)
        return false;
    if (access == ACCESS_SAFE && !(reading->table_copy = malloc(size + 1)))
        return false;
    const char *bytes =
        object_view(access, identity->line_table + layout->bytes_data, size, reading->table_copy);
    reading->table =
        (struct line_table){layout->minor, identity->first_line, (const uint8_t *)bytes, size};
    return bytes != NULL;
}

static char *keep_text(char *at, const struct python_text *text, struct kept_bytes *kept) {
    *kept = (struct kept_bytes){text->length, text->form, text->data_offset, text->size};
    return mempcpy(at, text->raw, text->size);
}

static char *keep_for_comparing(struct known_location *known, const struct python_layout *layout,
                                const struct code_reading *reading) {
    size_t size = MIN(reading->line.used_bytes, MAX_COMPARED_BYTES);
    size_t start = reading->line.used_bytes - size;
    known->is_comparable = reading->name.data_offset && reading->file.data_offset;
    known->line_table =
        (struct kept_bytes){reading->table.size, 0, layout->bytes_data + start, size};
    char *at = keep_text(known->bytes, &reading->name, &known->name);
    at = keep_text(at, &reading->file, &known->file);
    return mempcpy(at, reading->table.bytes + start, size);
}

static struct known_location *remember(struct location_cache *cache,
                                       const struct python_layout *layout,
                                       const struct known_location *head,
                                       const struct code_reading *reading) {
    size_t name_size = strlen(reading->name.utf8) + 1, file_size = strlen(reading->file.utf8) + 1;
    size_t size = sizeof *head + name_size + file_size;
    if (!head->identity.version)
        size += reading->name.size + reading->file.size +
                MIN(reading->line.used_bytes, MAX_COMPARED_BYTES);
    struct known_location *known = malloc(size);
    if (!known)
        return NULL;
    *known = *head;
    char *texts =
        head->identity.version ? known->bytes : keep_for_comparing(known, layout, reading);
    known->location.function = memcpy(texts, reading->name.utf8, name_size);
    known->location.file = memcpy(texts + name_size, reading->file.utf8, file_size);
    known->location.line = reading->line.line;
    known->location.hash = hash_bytes((uint64_t)reading->line.line, texts, name_size + file_size);
    known->next = cache->all;
    cache->all = known;
    cache->size_bytes += MAX(size, MIN_LOCATION_BYTES);
    return known;
}

static __attribute__((noinline)) struct known_location *
describe(struct location_cache *cache, const struct python_interpreter *python,
         enum python_access access, const struct python_frame *frame, const char *code) {
    const struct python_layout *layout = &python->layout;
    struct known_location head = {frame->code, frame->position, .identity = identify(layout, code)};
    int64_t offset = 0;
    if ((access == ACCESS_DIRECT && python->is_finalizing()) ||
        !find_offset(layout, access, frame, &offset))
        return NULL;
    head.location.is_resumable = object_int(code, layout->code_flags) & layout->resumable_flags;
    head.is_preamble = layout->code_first_traceable != NO_FIELD &&
                       offset < 2 * (int64_t)object_int(code, layout->code_first_traceable);
    struct code_reading *reading = malloc(sizeof *reading);
    if (!reading)
        return NULL;
    reading->table_copy = NULL;
    struct known_location *known = NULL;
    if (object_read_text(layout, access, head.identity.name, &reading->name) &&
        object_read_text(layout, access, head.identity.file, &reading->file) &&
        read_line_table(layout, access, &head.identity, reading)) {
        /* Code that a tool has written may have a table that ends early. */
        bool is_in_table = line_table_find(&reading->table, offset, &reading->line);
        if (!is_in_table)
            reading->line.line = UNKNOWN;
        if (is_in_table || access == ACCESS_DIRECT || head.is_preamble || !reading->table.size)
            known = remember(cache, layout, &head, reading);
    }
    free(reading->table_copy);
    free(reading);
    return known;
}

/* ---- Seeing it again */

static ALWAYS_INLINE bool is_same_text(const struct python_layout *layout,
                                       enum python_access access, uintptr_t address,
                                       const struct kept_bytes *kept, const char *bytes) {
    char buffer[access == ACCESS_SAFE ? kept->offset + kept->size : 1];
    const char *text = object_view(access, address, sizeof buffer, buffer);
    return text && object_word(text, layout->text_length) == kept->length &&
           object_text_form(layout, text) == kept->form &&
           memcmp(text + kept->offset, bytes, kept->size) == 0;
}

static ALWAYS_INLINE bool is_same_table(const struct python_layout *layout,
                                        enum python_access access, uintptr_t address,
                                        const struct kept_bytes *kept, const char *bytes) {
    char buffer[MAX_COMPARED_BYTES];
    const char *view = object_view(access, address, layout->bytes_data, buffer);
    if (!view || object_word(view, layout->bytes_length) != kept->length)
        return false;
    view = object_view(access, address + kept->offset, kept->size, buffer);
    return view && memcmp(view, bytes, kept->size) == 0;
}

static ALWAYS_INLINE bool is_same_code(const struct python_layout *layout,
                                       enum python_access access, const char *code,
                                       const struct known_location *known) {
    struct code_identity now = identify(layout, code);
    const struct code_identity *then = &known->identity;
    if (now.version != then->version || now.name != then->name || now.file != then->file ||
        now.line_table != then->line_table || now.first_line != then->first_line)
        return false;
    const char *name = known->bytes, *file = name + known->name.size;
    return now.version ||
           (known->is_comparable && is_same_text(layout, access, now.name, &known->name, name) &&
            is_same_text(layout, access, now.file, &known->file, file) &&
            is_same_table(layout, access, now.line_table, &known->line_table,
                          file + known->file.size));
}

static ALWAYS_INLINE struct known_location **find_slot(const struct location_cache *cache,
                                                       const struct python_frame *frame) {
    size_t index = (frame->code * 61 + frame->position) * 0x9E3779B97F4A7C15 >> (64 - SLOT_BITS);
    for (;; index = (index + 1) % SLOT_COUNT) {
        const struct known_location *known = cache->slots[index];
        if (!known || (known->code == frame->code && known->position == frame->position))
            return &cache->slots[index];
    }
}

static ALWAYS_INLINE bool find_all(struct location_cache *cache,
                                   const struct python_interpreter *python,
                                   enum python_access access, const struct python_frame *frames,
                                   int count, const struct python_location **locations) {
    const struct python_layout *layout = &python->layout;
    for (int i = 0; i < count; i++) {
        char buffer[OBJECT_MAX_HEAD_BYTES];
        const char *code = object_view(access, frames[i].code, layout->code_size, buffer);
        if (!code || object_word(code, layout->object_type) != python->code_type)
            return false;
        struct known_location **slot = find_slot(cache, &frames[i]), *known = *slot;
        if (!known || !is_same_code(layout, access, code, known)) {
            known = describe(cache, python, access, &frames[i], code);
            if (!known)
                return false;
            *slot = known;
        }
        locations[i] = known->is_preamble && !frames[i].is_generator ? NULL : &known->location;
    }
    return true;
}

bool locations_find(struct location_cache *cache, const struct python_interpreter *python,
                    enum python_access access, const struct python_frame *frames, int count,
                    const struct python_location **locations) {
    return access == ACCESS_DIRECT
               ? find_all(cache, python, ACCESS_DIRECT, frames, count, locations)
               : find_all(cache, python, ACCESS_SAFE, frames, count, locations);
}
