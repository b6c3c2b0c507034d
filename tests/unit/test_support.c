#include "analyzer/text/terminal.h"
#include "support/error.h"
#include "support/map.h"
#include "tests/unit/unit.h"

static void a_map_keeps_values_in_place_and_in_order(void **state) {
    (void)state;
    struct map map = {0};
    int *first = map_put(&map, "first", 5, sizeof(int), NULL);
    for (int key = 1; key < 1000; key++)
        *(int *)map_put(&map, &key, sizeof key, sizeof key, NULL) = key;
    assert_ptr_equal(map_get(&map, "first", 5), first);
    assert_string_equal(map_key(first), "first");
    int expected = 0;
    MAP_EACH (int, value, &map) {
        assert_int_equal(*value, expected++);
        if (*value % 2)
            map_remove(&map, value);
    }
    assert_int_equal(map_count(&map), 500);
    map_clear(&map);
    assert_null(map_first(&map));
}

static void an_error_gains_its_subject(void **state) {
    (void)state;
    struct error error;
    assert_false(error_set(&error, "cut off at byte %d", 7));
    error_prefix(&error, "%s", "a.json");
    assert_string_equal(error.message, "a.json: cut off at byte 7");
}

static void escape_codes_and_broken_text_are_spelled_out(void **state) {
    (void)state;
    char *escaped = terminal_escape("\x1b[2J\xc2\x9b caf\xc3\xa9 \xff");
    assert_string_equal(escaped, "\\x1b[2J\\xc2\\x9b caf\xc3\xa9 \\xff");
    free(escaped);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_keeps_values_in_place_and_in_order),
        cmocka_unit_test(an_error_gains_its_subject),
        cmocka_unit_test(escape_codes_and_broken_text_are_spelled_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
