#include "analyzer/text/abbreviations.h"
#include "analyzer/text/text.h"
#include "analyzer/text/width.h"
#include "analyzer/text/wrap.h"
#include "tests/unit/unit.h"

#include <string.h>

#define ACUTE "\u0301"
#define FAMILY "👩\u200D👩\u200D👧"

static void expect_and_free(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

static void text_is_as_wide_as_a_terminal_draws_it(void **state) {
    (void)state;
    static const struct {
        const char *text;
        size_t columns;
    } CASES[] = {
        {"", 0},        {"größe", 5},    {"卷积_v2", 7},      {"e" ACUTE ACUTE "x", 2},
        {"🚀", 2},       {"👍🏽", 2}, {FAMILY, 2},         {"🇩🇪🇫🇷", 4},
        {"⚠\uFE0F", 2}, {"a\u200Bb", 2}, {"\xFF\xE5\x8D", 3}, {"\u1112\u1161\u11AB", 2},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_int_equal(width_of(CASES[i].text), CASES[i].columns);
}

static void shortening_fills_the_columns_and_splits_no_character(void **state) {
    (void)state;
    expect_and_free(abbreviate_middle("卷积前向", 8), "卷积前向");
    expect_and_free(abbreviate_middle("一二三四五六七八", 12), "一二三..七八");
    expect_and_free(abbreviate_middle("一二三四五六七八", 11), "一二三..八");
    expect_and_free(abbreviate_middle("abe" ACUTE "defghe" ACUTE "z", 7),
                    "abe" ACUTE "..e" ACUTE "z");
    expect_and_free(abbreviate_middle(FAMILY FAMILY FAMILY FAMILY, 7), FAMILY ".." FAMILY);
    expect_and_free(abbreviate_path("训练/前向/注意力", 15), "../前向/注意力");
}

static void shortening_bounds_the_size_of_endless_accents(void **state) {
    (void)state;
    static char text[20001];
    for (size_t i = 0; i + 1 < sizeof text; i += 2)
        memcpy(text + i, ACUTE, sizeof ACUTE);
    char *cut = abbreviate_middle(text, 10);
    assert_in_range(strlen(cut), 10, 640);
    free(cut);
}

static void lines_wrap_by_columns(void **state) {
    (void)state;
    struct text_stream stream;
    text_stream_open(&stream);
    wrap_print("- ", "一二三四五六七 cafe" ACUTE " cafe" ACUTE " x", 11, stream.out);
    wrap_print("", "一二", 1, stream.out);
    wrap_print("", "cafe" ACUTE " cafe" ACUTE, 9, stream.out);
    expect_and_free(text_stream_close(&stream), "- 一二三四\n  五六七\n  cafe" ACUTE " cafe" ACUTE
                                                "\n  x\n一\n二\ncafe" ACUTE " cafe" ACUTE "\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_as_wide_as_a_terminal_draws_it),
        cmocka_unit_test(shortening_fills_the_columns_and_splits_no_character),
        cmocka_unit_test(shortening_bounds_the_size_of_endless_accents),
        cmocka_unit_test(lines_wrap_by_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
