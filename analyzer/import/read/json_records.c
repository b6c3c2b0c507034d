#include "analyzer/import/read/json_records.h"

#include "analyzer/import/read/decimal.h"
#include "analyzer/import/read/json_filter.h"

#include <string.h>
#include <yajl/yajl_parse.h>

enum {
    MOST_KEY_BYTES = 256,
    MOST_ITEMS = 3, /* Of one array: the longest that matters is a grid. */
    MOST_RECORD_BYTES = 4 * JSON_MOST_STRING_BYTES,
};

struct record_reader {
    json_handler *handler;
    void *context;
    struct error *error;
    struct json_record record;
    int depth;        /* Containers now open. */
    int record_depth; /* The depth inside the open record, or 0. */
    bool is_array[JSON_MOST_NESTING + 1];
    char section[MOST_KEY_BYTES];
    char key[2 * MOST_KEY_BYTES];
    size_t outer_key_length, key_length, items;
};

static size_t append(struct json_record *record, const char *bytes, size_t size) {
    size_t place = record->text.count;
    ARRAY_RESERVE(record->text, place + size + 1);
    char *copy = record->text.items + place;
    *(char *)mempcpy(copy, bytes, size) = '\0';
    for (char *zero = copy; (zero = memchr(zero, '\0', copy + size - zero));)
        *zero = ' ';
    record->text.count += size + 1;
    return place;
}

static bool add_field(struct record_reader *reader, const char *value, size_t size) {
    struct json_record *record = &reader->record;
    if (record->text.count + record->fields.count * sizeof(struct json_field) > MOST_RECORD_BYTES)
        return error_set(reader->error, "one event is larger than the limit of %d MiB",
                         MOST_RECORD_BYTES >> 20);
    size_t key = append(record, reader->key, reader->key_length);
    ARRAY_PUSH(record->fields,
               (struct json_field){key, reader->key_length, append(record, value, size)});
    return true;
}

static bool deliver(struct record_reader *reader) {
    reader->record.section = reader->is_array[1] ? NULL : reader->section;
    bool ok = reader->handler(reader->context, &reader->record, reader->error);
    reader->record.fields.count = reader->record.text.count = 0;
    reader->record_depth = 0;
    return ok;
}

static int on_number(void *context, const char *text, size_t size) {
    struct record_reader *reader = context;
    if (reader->depth == 1 && !reader->is_array[1]) {
        reader->key_length = 0;
        return add_field(reader, text, size) && deliver(reader);
    }
    bool in_array = reader->is_array[reader->depth];
    int level = reader->depth - in_array - reader->record_depth;
    if (!reader->record_depth || level > 1 || reader->is_array[reader->depth - in_array])
        return true;
    return (in_array && reader->items++ >= MOST_ITEMS) || add_field(reader, text, size);
}

static int on_string(void *context, const unsigned char *text, size_t size) {
    return on_number(context, (const char *)text, size);
}

static int on_key(void *context, const unsigned char *text, size_t size) {
    struct record_reader *reader = context;
    size = MIN(size, MOST_KEY_BYTES - 1);
    reader->items = 0;
    if (reader->depth == 1) {
        *(char *)mempcpy(reader->section, text, size) = '\0';
    } else if (reader->depth == reader->record_depth) {
        *(char *)mempcpy(reader->key, text, size) = '.';
        reader->key_length = reader->outer_key_length = size;
    } else if (reader->depth == reader->record_depth + 1) {
        memcpy(reader->key + reader->outer_key_length + 1, text, size);
        reader->key_length = reader->outer_key_length + 1 + size;
    }
    return true;
}

static bool descend(struct record_reader *reader, bool is_array) {
    if (reader->depth == JSON_MOST_NESTING)
        return error_set(reader->error, "nested deeper than the limit of %d", JSON_MOST_NESTING);
    reader->is_array[++reader->depth] = is_array;
    return true;
}

static int on_object(void *context) {
    struct record_reader *reader = context;
    if (!reader->record_depth &&
        (reader->depth == 1 || (reader->depth == 2 && !reader->is_array[1])))
        reader->record_depth = reader->depth + 1;
    return descend(reader, false);
}

static int on_array(void *context) {
    struct record_reader *reader = context;
    bool starts_section = reader->depth == 1 && !reader->is_array[1];
    return descend(reader, true) && (!starts_section || deliver(reader));
}

static int on_end(void *context) {
    struct record_reader *reader = context;
    return reader->depth-- != reader->record_depth || deliver(reader);
}

static bool describe_syntax_error(yajl_handle parser, struct error *error) {
    char *cause = (char *)yajl_get_error(parser, 0, NULL, 0);
    const char *colon = strstr(cause, ": ");
    const char *detail = colon ? colon + 2 : cause;
    error_set(error, "not valid JSON (%.*s)", (int)strcspn(detail, ".\n"), detail);
    yajl_free_error(parser, (unsigned char *)cause);
    return false;
}

static bool add_position(const struct file_reader *file, size_t index, struct error *error) {
    index = MIN(index, file->size);
    return error_prefix(error, "%s: line %lld, byte %lld", file->path,
                        (long long)file_reader_line(file, index),
                        (long long)file->offset + (long long)index);
}

static bool parse(struct file_reader *file, yajl_handle parser, struct error *error) {
    struct json_filter filter = {0};
    while (file->size || !file->ended) {
        size_t ready = json_filter_apply(&filter, file->bytes, file->size, file->ended);
        yajl_status status = yajl_parse(parser, (unsigned char *)file->bytes, ready);
        if (status == yajl_status_error)
            describe_syntax_error(parser, error);
        if (status != yajl_status_ok)
            return add_position(file, yajl_get_bytes_consumed(parser), error);
        if (filter.token_size > JSON_MOST_STRING_BYTES) {
            error_set(error, "a string or number is longer than the limit of %d MiB",
                      JSON_MOST_STRING_BYTES >> 20);
            return add_position(file, ready, error);
        }
        if (!file_reader_advance(file, ready, error))
            return false;
    }
    return true;
}

bool json_records_read(struct file_reader *file, json_handler *handler, void *context,
                       bool *cut_off, struct error *error) {
    static const yajl_callbacks CALLBACKS = {
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    struct record_reader reader = {handler, context, .error = error};
    yajl_handle parser = memory_check(yajl_alloc(&CALLBACKS, NULL, &reader));
    yajl_config(parser, yajl_dont_validate_strings, 1);
    bool ok = parse(file, parser, error);
    *cut_off = reader.depth > 0;
    yajl_free(parser);
    ARRAY_FREE(reader.record.fields);
    ARRAY_FREE(reader.record.text);
    return ok;
}

const char *json_record_item(const struct json_record *record, const char *key, size_t index) {
    size_t length = strlen(key);
    ARRAY_EACH (field, record->fields)
        if (field->key_length == length &&
            memcmp(record->text.items + field->key, key, length) == 0 && index-- == 0)
            return record->text.items + field->value;
    return NULL;
}

int64_t json_record_integer(const struct json_record *record, const char *key) {
    return decimal_scaled(json_record_text(record, key), 0);
}
