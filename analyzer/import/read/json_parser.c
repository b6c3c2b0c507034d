#include "analyzer/import/read/json_parser.h"

#include <string.h>

enum { MOST_ITEMS = 3 /* Of one array: the longest that matters is a grid. */ };
enum { MOST_LIST_BYTES = 16 << 10 };

static const char EVENTS_KEY[] = "traceEvents";

bool json_record_is_event(const struct json_record *record) {
    return !record->section || strcmp(record->section, EVENTS_KEY) == 0;
}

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

static bool add_field(struct json_parser *parser, const char *value, size_t size) {
    struct json_record *record = &parser->record;
    if (record->text.count + record->fields.count * sizeof(struct json_field) >
        JSON_MOST_RECORD_BYTES)
        return error_set(parser->error, "one event is larger than the limit of %d MiB",
                         JSON_MOST_RECORD_BYTES >> 20);
    size_t key = append(record, parser->key, parser->key_length);
    ARRAY_PUSH(record->fields,
               (struct json_field){key, parser->key_length, append(record, value, size)});
    return true;
}

static bool starts_list(const struct json_parser *parser) {
    static const char *const KEYS[] = {"args.Input Dims", "args.Input dims", "args.Input type",
                                       "args.Concrete Inputs"};
    if (!parser->record_depth || parser->depth != parser->record_depth + 1 ||
        parser->is_array[parser->depth])
        return false;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (parser->key_length == strlen(KEYS[i]) &&
            memcmp(parser->key, KEYS[i], parser->key_length) == 0)
            return true;
    return false;
}

static void extend_list(struct json_parser *parser, const char *text, size_t size) {
    if (parser->list.count > MOST_LIST_BYTES || !size)
        return;
    ARRAY_RESERVE(parser->list, parser->list.count + size);
    memcpy(parser->list.items + parser->list.count, text, size);
    parser->list.count += size;
}

static void add_list_item(struct json_parser *parser, const char *text, size_t size) {
    if (parser->items++)
        extend_list(parser, ", ", 2);
    extend_list(parser, text, size);
}

static void open_list(struct json_parser *parser) {
    add_list_item(parser, "[", 1);
    parser->items = 0;
}

static bool close_list(struct json_parser *parser) {
    extend_list(parser, "]", 1);
    parser->items = 1;
    if (parser->depth-- != parser->list_depth)
        return true;
    parser->list_depth = 0;
    return parser->list.count > MOST_LIST_BYTES ||
           add_field(parser, parser->list.items, parser->list.count);
}

/* Notes the end of the token that yajl has just read, less `back` bytes. */
static void set_anchor(struct json_parser *parser, int back) {
    parser->anchor = parser->offset + (int64_t)yajl_get_bytes_consumed(parser->yajl) - back;
}

static bool deliver(struct json_parser *parser) {
    parser->record.section = parser->is_array[1] ? NULL : parser->section;
    parser->events += parser->record_depth && json_record_is_event(&parser->record);
    bool ok =
        parser->is_priming || parser->handler(parser->context, &parser->record, parser->error);
    parser->record.fields.count = parser->record.text.count = 0;
    parser->record_depth = 0;
    return ok;
}

static int on_number(void *context, const char *text, size_t size) {
    struct json_parser *parser = context;
    if (parser->list_depth) {
        add_list_item(parser, text, size);
        return true;
    }
    if (parser->depth == 1 && !parser->is_array[1]) {
        parser->key_length = 0;
        return add_field(parser, text, size) && deliver(parser);
    }
    bool in_array = parser->is_array[parser->depth];
    int level = parser->depth - in_array - parser->record_depth;
    if (!parser->record_depth || level > 1 || parser->is_array[parser->depth - in_array])
        return true;
    return (in_array && parser->items++ >= MOST_ITEMS) || add_field(parser, text, size);
}

static int on_string(void *context, const unsigned char *text, size_t size) {
    return on_number(context, (const char *)text, size);
}

static int on_null(void *context) {
    struct json_parser *parser = context;
    if (parser->list_depth)
        add_list_item(parser, "?", 1);
    return true;
}

static int on_boolean(void *context, int value) {
    (void)value;
    return on_null(context);
}

static int on_key(void *context, const unsigned char *text, size_t size) {
    struct json_parser *parser = context;
    if (parser->list_depth)
        return true;
    size = MIN(size, JSON_MOST_KEY_BYTES - 1);
    parser->items = 0;
    if (parser->is_priming)
        return true;
    if (parser->depth == 1) {
        *(char *)mempcpy(parser->section, text, size) = '\0';
        set_anchor(parser, 0);
        if (parser->is_past_trace && strcmp(parser->section, EVENTS_KEY) == 0)
            return error_set(parser->error, "not valid JSON (a second trace follows the first)");
    } else if (parser->depth == parser->record_depth) {
        *(char *)mempcpy(parser->key, text, size) = '.';
        parser->key_length = parser->outer_key_length = size;
    } else if (parser->depth == parser->record_depth + 1) {
        memcpy(parser->key + parser->outer_key_length + 1, text, size);
        parser->key_length = parser->outer_key_length + 1 + size;
    }
    return true;
}

static bool descend(struct json_parser *parser, bool is_array) {
    if (parser->depth == JSON_MOST_NESTING)
        return error_set(parser->error, "nested deeper than the limit of %d", JSON_MOST_NESTING);
    parser->is_array[++parser->depth] = is_array;
    return true;
}

static int on_object(void *context) {
    struct json_parser *parser = context;
    if (parser->list_depth)
        open_list(parser);
    if (!parser->record_depth &&
        (parser->depth == 1 || (parser->depth == 2 && !parser->is_array[1]))) {
        parser->record_depth = parser->depth + 1;
        set_anchor(parser, 1);
    }
    return descend(parser, false);
}

static int on_array(void *context) {
    struct json_parser *parser = context;
    bool starts_section = parser->depth == 1 && !parser->is_array[1];
    if (starts_section || !parser->depth)
        set_anchor(parser, 0);
    if (starts_list(parser)) {
        parser->list_depth = parser->depth + 1;
        parser->list.count = parser->items = 0;
    }
    if (parser->list_depth)
        open_list(parser);
    return descend(parser, true) && (!starts_section || deliver(parser));
}

static int on_end(void *context) {
    struct json_parser *parser = context;
    if (parser->list_depth)
        return close_list(parser);
    if (!parser->record_depth || parser->depth == parser->record_depth)
        set_anchor(parser, 0);
    parser->is_past_trace |= parser->depth == 1 && parser->events;
    return parser->depth-- != parser->record_depth || deliver(parser);
}

static void describe_syntax_error(yajl_handle yajl, struct error *error) {
    char *cause = (char *)yajl_get_error(yajl, 0, NULL, 0);
    const char *colon = strstr(cause, ": ");
    const char *detail = colon ? colon + 2 : cause;
    error_set(error, "not valid JSON (%.*s)", (int)strcspn(detail, ".\n"), detail);
    yajl_free_error(yajl, (unsigned char *)cause);
}

static void start_yajl(struct json_parser *parser) {
    static const yajl_callbacks CALLBACKS = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_key,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    if (parser->yajl)
        yajl_free(parser->yajl);
    parser->yajl = memory_check(yajl_alloc(&CALLBACKS, NULL, parser));
    yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
}

yajl_status json_parser_feed(struct json_parser *parser, const char *bytes, size_t size,
                             int64_t offset, int64_t *stop) {
    if (!parser->yajl)
        start_yajl(parser);
    parser->offset = offset;
    yajl_status status = yajl_parse(parser->yajl, (const unsigned char *)bytes, size);
    if (status == yajl_status_error)
        describe_syntax_error(parser->yajl, parser->error);
    *stop = offset + (int64_t)MIN(yajl_get_bytes_consumed(parser->yajl), size);
    return status;
}

enum json_level json_parser_level(const struct json_parser *parser) {
    if (parser->is_array[1])
        return JSON_IN_EVENTS;
    if (parser->depth < 2 || !parser->is_array[2])
        return JSON_IN_ROOT;
    return strcmp(parser->section, EVENTS_KEY) == 0 ? JSON_IN_EVENTS : JSON_IN_SECTION;
}

/* yajl cannot go on after a fault, so a new one is given text that leads to the same state. */
void json_parser_restart(struct json_parser *parser, enum json_level level, bool follows_item,
                         int64_t offset) {
    char *lead = memory_format("%s%s",
                               parser->is_array[1]     ? "["
                               : level != JSON_IN_ROOT ? "{\"\":["
                               : follows_item          ? "{\"\":"
                                                       : "{",
                               follows_item ? "null" : "");
    if (level == JSON_IN_EVENTS)
        memcpy(parser->section, EVENTS_KEY, sizeof EVENTS_KEY);
    parser->depth = parser->record_depth = parser->list_depth = 0;
    parser->record.fields.count = parser->record.text.count = 0;
    start_yajl(parser);
    parser->is_priming = true;
    yajl_parse(parser->yajl, (const unsigned char *)lead, strlen(lead));
    parser->is_priming = false;
    parser->anchor = offset;
    free(lead);
}

void json_parser_clear(struct json_parser *parser) {
    if (parser->yajl)
        yajl_free(parser->yajl);
    ARRAY_FREE(parser->record.fields);
    ARRAY_FREE(parser->record.text);
    ARRAY_FREE(parser->list);
}
