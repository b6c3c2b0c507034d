/* Writes one JSON document to a stream as it goes, through yajl's generator.
 *
 * Whatever bytes a text holds, the output is valid UTF-8, has no control characters and is safe
 * inside a <script>. A call that would make invalid JSON, such as a number in place of a key, is a
 * bug and aborts. Write errors stay in the stream. One thread at a time.
 *
 *     struct json *json = json_open(stdout, JSON_SPACED);
 *     json_begin_object(json);
 *     json_integer(json_key(json, "calls"), 3);
 *     json_end_object(json);
 *     json_close(json); */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json;

enum json_spacing {
    JSON_COMPACT, /* {"a":1,"b":2} */
    JSON_SPACED,  /* {"a": 1, "b": 2} */
};

struct json *json_open(FILE *out, enum json_spacing spacing);

/* Frees the writer, which may be NULL. It prints nothing, so the document may be left unfinished.
 */
void json_close(struct json *json);

void json_begin_object(struct json *json);
void json_end_object(struct json *json);
void json_begin_array(struct json *json);
void json_end_array(struct json *json);

/* Returns `json`, for the call that writes the value. */
struct json *json_key(struct json *json, const char *key);

void json_null(struct json *json);
void json_bool(struct json *json, bool value);
void json_text(struct json *json, const char *text); /* NULL is null. */
void json_integer(struct json *json, int64_t value); /* UNKNOWN is null. */

/* The fewest digits that read back the same. NAN and infinities are null. */
void json_real(struct json *json, double value);

/* A number whose digits the caller chooses, such as microseconds that a double could not hold:
 * `json_decimal(json, "%" PRId64 ".%03d", whole, thousandths)`. At most 400 characters. */
void json_decimal(struct json *json, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A value that is JSON already, on one line. */
void json_embed(struct json *json, const char *value);

/* Puts the next key, value or closing bracket on a new line, after `indent` spaces. */
void json_break_line(struct json *json, int indent);
