#include "analyzer/text/json.h"
#include "analyzer/text/text.h"
#include "tests/unit/unit.h"

#include <math.h>

static struct text_stream stream;

static struct json *begin_array(enum json_spacing spacing) {
    text_stream_open(&stream);
    struct json *json = json_open(stream.out, spacing);
    json_begin_array(json);
    return json;
}

static void end_array_and_expect(struct json *json, const char *expected) {
    json_end_array(json);
    json_close(json);
    char *text = text_stream_close(&stream);
    assert_string_equal(text, expected);
    free(text);
}

static void spaces_and_line_breaks_go_between_tokens_only(void **state) {
    (void)state;
    struct json *json = begin_array(JSON_SPACED);
    for (int i = 0; i < 2; i++) {
        json_break_line(json, 2);
        json_begin_object(json);
        json_text(json_key(json, ":"), ",");
        json_bool(json_key(json, "b"), i);
        json_end_object(json);
    }
    json_break_line(json, 0);
    end_array_and_expect(json,
                         "[\n  {\":\": \",\", \"b\": false},\n  {\":\": \",\", \"b\": true}\n]");
}

static void numbers_are_exact_and_unknown_ones_are_null(void **state) {
    (void)state;
    struct json *json = begin_array(JSON_COMPACT);
    json_integer(json, INT64_MAX);
    json_integer(json, UNKNOWN);
    const double reals[] = {0.1, 0.1 + 0.2, 2, 1e30, NAN, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        json_real(json, reals[i]);
    json_decimal(json, "%s.%03d", "1700000000000000", 1);
    end_array_and_expect(json, "[9223372036854775807,null,0.1,0.30000000000000004,2.0,1e+30,null,"
                               "null,1700000000000000.001]");
}

static void any_bytes_become_utf8_that_is_safe_in_a_script(void **state) {
    (void)state;
    struct json *json = begin_array(JSON_COMPACT);
    json_text(json, "</script><!-- a<b \"\\\n");
    json_text(json, "卷积\xFF\xE5\x8D\"\x7F\xC2\x9B");
    json_text(json, NULL);
    json_embed(json, "{\"a\":\"</p>\"}");
    end_array_and_expect(json, "[\"\\u003c/script>\\u003c!-- a<b \\\"\\\\\\n\","
                               "\"卷积\\ufffd\\ufffd\\ufffd\\\"\\u007f\\u009b\",null,"
                               "{\"a\":\"\\u003c/p>\"}]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spaces_and_line_breaks_go_between_tokens_only),
        cmocka_unit_test(numbers_are_exact_and_unknown_ones_are_null),
        cmocka_unit_test(any_bytes_become_utf8_that_is_safe_in_a_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
