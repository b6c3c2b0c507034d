/* A field that is added to a summary but not to its table would read back as 0. */
#include "analyzer/job/summary_layouts.h"
#include "tests/unit/unit.h"

/* The 8-byte words of a row's struct in which no column lies. Padding never fills a word. */
static size_t unstored_words(const struct layout *layout) {
    size_t words = 0;
    for (size_t at = 0; at < layout->row_size; at += 8) {
        bool is_stored = false;
        for (size_t i = 0; i < layout->column_count; i++) {
            size_t start = layout->columns[i].offset;
            size_t size = layout->columns[i].type == LAYOUT_BLOB ? sizeof(struct blob) : 1;
            is_stored |= start < at + 8 && start + size > at;
        }
        words += !is_stored;
    }
    return words;
}

static void every_field_of_a_summary_has_a_column(void **state) {
    (void)state;
    /* A metric's custom metrics have their own table, and its buckets are in `histogram`. */
    size_t elsewhere =
        sizeof(struct map) + sizeof(struct distribution) - offsetof(struct distribution, buckets);
#define CHECK(row_type)                                                                            \
    assert_int_equal(unstored_words(LAYOUT_OF(row_type)),                                          \
                     LAYOUT_OF(row_type) == LAYOUT_OF(summary_metric) ? elsewhere / 8 : 0);
    EACH_SUMMARY_ROW(CHECK)
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_field_of_a_summary_has_a_column)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
