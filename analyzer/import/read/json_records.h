/* Streams a JSON trace as flat records, holding one at a time.
 *
 * A record is an object in the root array, or in an array at a key of the root object, or the value
 * of such a key. Its fields are its numbers and strings, and those of objects and arrays directly
 * in it: {"args": {"grid": [4, 2]}} has two fields "args.grid". A bare value is the field "".
 * The arrays that describe an operator's inputs are one field each, whose text has all their
 * nesting and no quotes: "[[512, 1024], []]". One that is very long is left out.
 *
 * Profilers write some things that JSON forbids, and these are let through: inf and nan (which
 * become no value), control characters in strings (spaces), bare backslashes (slashes), and text
 * that is not UTF-8. After any other fault the record is mended, or else reading goes on at the
 * next event or key. */
#pragma once

#include "analyzer/import/read/file_reader.h"
#include "support/array.h"

struct json_field {
    size_t key, key_length, value; /* Places in the record's `text`. */
};

struct json_record {
    const char *section; /* The root object's key, or NULL in a root array. */
    ARRAY(struct json_field) fields;
    ARRAY(char) text;
};

/* Also gets an empty record at the start of each key's array. A failure stops the reading. */
typedef bool json_handler(void *context, const struct json_record *record, struct error *error);

/* Errors name the file, line and byte. Text that merely stops short sets `cut_off` instead, and
 * faults in a file that has events add one sentence to `warnings`. */
bool json_records_read(struct file_reader *file, json_handler *handler, void *context,
                       bool *cut_off, text_list *warnings, struct error *error);

/* Whether it is one of the traceEvents, and not another section of the file. */
bool json_record_is_event(const struct json_record *record);

/* The value of the `index`th field with this key, or NULL. */
const char *json_record_item(const struct json_record *record, const char *key, size_t index);

static inline const char *json_record_text(const struct json_record *record, const char *key) {
    return json_record_item(record, key, 0);
}

/* UNKNOWN unless it is a number, in quotes or not. */
int64_t json_record_integer(const struct json_record *record, const char *key);
