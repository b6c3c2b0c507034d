#include "preload/queue/records.h"
#include "tests/unit/unit.h"

static int take_all(enum record_type type, struct record **last) {
    int count = 0;
    for (struct record *record; (record = records_take(type, 1)); count++)
        *last = record;
    return count;
}

static void dependencies_leave_three_quarters_of_the_records_to_operations(void **state) {
    (void)state;
    struct record *dependency = NULL, *operation = NULL;
    assert_int_equal(take_all(RECORD_DEPENDENCY, &dependency), RECORD_LIMIT / 4);
    assert_int_equal(take_all(RECORD_OPERATION, &operation), RECORD_LIMIT / 4 * 3 - 1);
    records_free(operation);
    assert_null(records_take(RECORD_DEPENDENCY, 1));
    records_free(dependency);
    assert_int_equal(take_all(RECORD_DEPENDENCY, &dependency), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dependencies_leave_three_quarters_of_the_records_to_operations)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
