/* A field that is added to a summary but not to its table would read back as 0. */
#include "analyzer/job/summary_layouts.h"
#include "tests/unit/unit.h"

/* The bytes of a row's struct that no column holds. Under 8 of them can be padding. */
static size_t unstored_bytes(const struct layout *layout) {
    size_t bytes = layout->row_size;
    for (size_t i = 0; i < layout->column_count; i++) {
        enum layout_type type = layout->columns[i].type;
        bytes -= type == LAYOUT_BOOL   ? sizeof(bool)
                 : type == LAYOUT_ENUM ? sizeof(unsigned)
                 : type == LAYOUT_BLOB ? sizeof(struct blob)
                                       : sizeof(int64_t);
    }
    return bytes;
}

static void every_field_of_a_summary_has_a_column(void **state) {
    (void)state;
    /* A metric's custom metrics have their own table, and its buckets are in `histogram`. */
    size_t elsewhere =
        sizeof(struct map) + sizeof(struct distribution) - offsetof(struct distribution, buckets);
#define CHECK(row_type)                                                                            \
    assert_in_range(unstored_bytes(LAYOUT_OF(row_type)) -                                          \
                        (LAYOUT_OF(row_type) == LAYOUT_OF(summary_metric) ? elsewhere : 0),        \
                    0, 7);
    EACH_SUMMARY_ROW(CHECK)
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_field_of_a_summary_has_a_column)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
