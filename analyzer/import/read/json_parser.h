/* Turns filtered JSON into the records of json_records.h, and can start again in mid-file. */
#pragma once

#include "analyzer/import/read/json_filter.h"
#include "analyzer/import/read/json_records.h"

#include <yajl/yajl_parse.h>

enum {
    JSON_MOST_NESTING = 256,
    JSON_MOST_KEY_BYTES = 256,
    JSON_MOST_RECORD_BYTES = 4 * JSON_MOST_STRING_BYTES,
};

/* What holds the records at some point of the file. */
enum json_level { JSON_IN_ROOT, JSON_IN_SECTION, JSON_IN_EVENTS };

/* Zero it but for the first three fields. The rest are for reading. */
struct json_parser {
    json_handler *handler;
    void *context;
    struct error *error;

    int64_t anchor;   /* Where the open record starts, or else where the last thing read ends. */
    int64_t events;   /* Records of the events' array so far. */
    int depth;        /* Containers now open. */
    int record_depth; /* The depth inside the open record, or 0. */

    yajl_handle yajl;
    int64_t offset;
    struct json_record record;
    bool is_priming, is_past_trace, is_array[JSON_MOST_NESTING + 1];
    char section[JSON_MOST_KEY_BYTES], key[2 * JSON_MOST_KEY_BYTES];
    size_t outer_key_length, key_length, items;
    int list_depth;   /* The depth inside the array that is being kept whole, or 0. */
    ARRAY(char) list; /* Its text so far. */
};

/* Parses the next bytes, which are at `offset` in the file. Unless all is well, it sets the error
 * and `stop`. The status is yajl_status_error for a fault in the syntax. */
yajl_status json_parser_feed(struct json_parser *parser, const char *bytes, size_t size,
                             int64_t offset, int64_t *stop);

enum json_level json_parser_level(const struct json_parser *parser);

/* Drops the open record, and expects an item of that level at `offset`, or what follows one. */
void json_parser_restart(struct json_parser *parser, enum json_level level, bool follows_item,
                         int64_t offset);

void json_parser_clear(struct json_parser *parser);
