#include "analyzer/export/pprof.h"

#include "analyzer/text/terminal.h"

#include <string.h>
#include <zlib.h>

/* The numbers of the fields of profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };
enum { ONLY_MAPPING = 1, GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8 };

/* Readers show the last one first. */
static const struct {
    enum tree_root root;
    const char *name;
} SAMPLE_TYPES[] = {{ROOT_IDLE, "idle"}, {ROOT_GPU, "gpu"}};

typedef ARRAY(unsigned char) message;

static void put_varint(message *into, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        ARRAY_PUSH(*into, (unsigned char)(number | 0x80));
    ARRAY_PUSH(*into, (unsigned char)number);
}

static void put_number(message *into, unsigned field, uint64_t number) {
    put_varint(into, field << WIRE_BITS | WIRE_VARINT);
    put_varint(into, number);
}

static void put_bytes(message *into, unsigned field, const void *bytes, size_t size) {
    put_varint(into, field << WIRE_BITS | WIRE_BYTES);
    put_varint(into, size);
    for (size_t i = 0; i < size; i++)
        ARRAY_PUSH(*into, ((const unsigned char *)bytes)[i]);
}

/* Frees the part. */
static void put_part(message *into, unsigned field, message *part) {
    put_bytes(into, field, part->items, part->count);
    ARRAY_FREE(*part);
}

struct profile {
    FILE *out;
    z_stream gzip;
    message fields;                /* Those that are not yet written. */
    struct map strings, functions; /* Each value is a number. */
    struct abbreviations short_names;
};

static void write_fields(struct profile *profile, int flush) {
    z_stream *gzip = &profile->gzip;
    gzip->next_in = profile->fields.items;
    gzip->avail_in = (uInt)profile->fields.count;
    do {
        unsigned char packed[BUFSIZ];
        gzip->next_out = packed;
        gzip->avail_out = sizeof packed;
        deflate(gzip, flush);
        fwrite(packed, 1, sizeof packed - gzip->avail_out, profile->out);
    } while (!gzip->avail_out);
    profile->fields.count = 0;
}

static void add_field(struct profile *profile, unsigned field, message *part) {
    put_part(&profile->fields, field, part);
    write_fields(profile, Z_NO_FLUSH);
}

/* Its index in the table of strings. They must be UTF-8, and pprof prints them as they are. */
static uint64_t string_index(struct profile *profile, const char *text) {
    bool added = false;
    uint64_t *index =
        memory_check(map_put(&profile->strings, text, strlen(text), sizeof *index, &added));
    if (added) {
        char *safe = terminal_escape(text);
        *index = map_count(&profile->strings) - 1;
        put_bytes(&profile->fields, PROFILE_STRING, safe, strlen(safe));
        free(safe);
    }
    return *index;
}

/* The mapping says that nothing is left to look up in a binary. */
static void add_header(struct profile *profile) {
    message part = {0};
    string_index(profile, "");
    for (size_t i = 0; i < COUNT_OF(SAMPLE_TYPES); i++) {
        put_number(&part, TYPE_NAME, string_index(profile, SAMPLE_TYPES[i].name));
        put_number(&part, TYPE_UNIT, string_index(profile, "nanoseconds"));
        add_field(profile, PROFILE_SAMPLE_TYPE, &part);
    }
    put_number(&part, MAPPING_ID, ONLY_MAPPING);
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
        put_number(&part, field, true);
    add_field(profile, PROFILE_MAPPING, &part);
}

/* pprof takes a name that equals its system name for C++, and would cut "<module>" to nothing. */
static uint64_t function_id(struct profile *profile, const struct tree_frame *frame) {
    const char *const key[] = {frame->name, frame->file};
    bool added = false;
    uint64_t *id = memory_check(map_put(&profile->functions, key, sizeof key, sizeof *id, &added));
    if (!added)
        return *id;
    *id = map_count(&profile->functions);
    const char *name = tree_frame_short_name(frame, &profile->short_names);
    message function = {0};
    put_number(&function, FUNCTION_ID, *id);
    put_number(&function, FUNCTION_NAME, string_index(profile, name));
    if (strcmp(name, frame->name) != 0)
        put_number(&function, FUNCTION_SYSTEM_NAME, string_index(profile, frame->name));
    if (frame->file)
        put_number(&function, FUNCTION_FILE, string_index(profile, frame->file));
    add_field(profile, PROFILE_FUNCTION, &function);
    return *id;
}

static void add_location(struct profile *profile, const struct tree_frame *frame) {
    message location = {0}, line = {0};
    put_number(&line, LINE_FUNCTION, function_id(profile, frame));
    put_number(&line, LINE_NUMBER, frame->line);
    put_number(&location, LOCATION_ID, frame->index + 1);
    put_number(&location, LOCATION_MAPPING, ONLY_MAPPING);
    put_part(&location, LOCATION_LINE, &line);
    add_field(profile, PROFILE_LOCATION, &location);
}

static void add_sample(struct profile *profile, const struct call_tree *tree, size_t node) {
    message sample = {0}, numbers = {0};
    frame_list stack = {0};
    enum tree_root root = call_tree_stack(tree, node, &stack);
    ARRAY_EACH (frame, stack)
        put_varint(&numbers, (*frame)->index + 1);
    put_part(&sample, SAMPLE_LOCATIONS, &numbers);
    for (size_t i = 0; i < COUNT_OF(SAMPLE_TYPES); i++)
        put_varint(&numbers, SAMPLE_TYPES[i].root == root ? tree->nodes.items[node].self_ns : 0);
    put_part(&sample, SAMPLE_VALUES, &numbers);
    add_field(profile, PROFILE_SAMPLE, &sample);
    ARRAY_FREE(stack);
}

void pprof_write(const struct call_tree *tree, FILE *out) {
    struct profile profile = {.out = out};
    memory_require(deflateInit2(&profile.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                                MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK);
    call_tree_declare_names(tree, &profile.short_names);
    add_header(&profile);
    ARRAY_EACH (frame, tree->frames)
        add_location(&profile, *frame);
    for (size_t node = TREE_ROOTS; node < tree->nodes.count; node++)
        if (tree->nodes.items[node].self_ns)
            add_sample(&profile, tree, node);
    write_fields(&profile, Z_FINISH);
    deflateEnd(&profile.gzip);
    ARRAY_FREE(profile.fields);
    map_clear(&profile.strings);
    map_clear(&profile.functions);
    abbreviations_clear(&profile.short_names);
}
