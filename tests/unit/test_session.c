#include "schema/distribution.h"
#include "schema/settings.h"
#include "schema/store.h"
#include "support/demangle.h"
#include "support/file.h"
#include "support/memory.h"
#include "support/quantity.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char *path;

static int make_folder(void **state) {
    char *folder = *state = memory_format("%s/session-XXXXXX", file_temporary_folder());
    path = memory_format("%s/it's a ?#%%.sqlite", mkdtemp(folder));
    return 0;
}

/* Fails if anything but the session was left behind. */
static int remove_folder(void **state) {
    unlink(path);
    int result = rmdir(*state);
    free(path);
    free(*state);
    return result;
}

static void a_bulk_session_appears_only_when_it_is_whole(void **state) {
    (void)state;
    struct error error;
    session_close(session_create(path, SESSION_BULK, "id", "kineto", &error));
    assert_false(session_recognise(path));
    struct session *session = session_create(path, SESSION_BULK, "id", "kineto", &error);
    assert_true(session_commit(session, &error));
    assert_false(session_recognise(path));
    assert_true(session_finish(session, &error));
    assert_true(session_recognise(path));
}

static void the_first_failure_is_kept_and_names_the_file(void **state) {
    (void)state;
    struct error error;
    struct session *session = session_create(path, SESSION_LIVE, "id", "recorded", &error);
    int64_t id = store_name(session, "lost");
    session_run(session, "SELECT * FROM absent", NO_VALUES);
    session_run(session, "SELECT * FROM second", NO_VALUES);
    assert_false(session_commit(session, &error));
    assert_non_null(strstr(error.message, "?#%.sqlite: no such table: absent"));
    session_roll_back(session);
    assert_int_equal(store_name(session, "kept"), id);
    assert_int_equal(store_name(session, "lost"), id + 1);
    assert_int_equal(store_name(session, "kept"), id);
    assert_true(session_finish(session, &error));
}

static void a_stored_histogram_gives_the_same_quantiles(void **state) {
    (void)state;
    struct distribution whole = {0};
    for (int64_t duration_ns = 1; duration_ns <= 100000; duration_ns++)
        assert_true(distribution_add(&whole, duration_ns * 37));
    size_t size = 0;
    void *bytes = distribution_encode(&whole, &size);
    struct distribution read = {.count = whole.count, .min_ns = 37, .max_ns = whole.max_ns};
    assert_true(distribution_decode(&read, bytes, size));
    for (int percent = 1; percent <= 100; percent++)
        assert_true(fabs(distribution_quantile(&read, percent / 100.0) / (37000.0 * percent) - 1) <
                    0.008);
    assert_false(distribution_decode(&read, "\x80", 1));
    assert_false(distribution_decode(&read, "\xff\x7f\x01", 3));
    free(bytes);
    distribution_clear(&whole);
    distribution_clear(&read);
}

static void quantities_are_read_as_people_type_them(void **state) {
    (void)state;
    struct error error;
    int64_t amount = 0;
    assert_true(quantity_duration_ns("1.5 m", &amount, &error));
    assert_int_equal(amount, 90 * NS_PER_S);
    assert_true(quantity_size_bytes("2gib", &amount, &error));
    assert_int_equal(amount, INT64_C(2) << 30);
    const char *const wrong[] = {"", "-1s", "1,5s", "1.2.3", "s", "1e3", "99999999999d"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(quantity_duration_ns(wrong[i], &amount, &error));
}

static void a_tag_may_hold_any_character(void **state) {
    (void)state;
    const char *list = "a\\=b=c=d\\,e,empty=,bad", *value = NULL;
    char pair[32];
    assert_true(settings_next_tag(&list, pair, &value));
    assert_string_equal(pair, "a=b");
    assert_string_equal(value, "c=d,e");
    assert_true(settings_next_tag(&list, pair, &value));
    assert_string_equal(value, "");
    assert_false(settings_next_tag(&list, pair, &value));
    assert_string_equal(list, "bad");
}

static void a_symbol_of_thousands_of_characters_is_demangled(void **state) {
    (void)state;
    char *symbol = memory_format("_Z3000k%02999di", 0), *wanted = memory_format("k%02999d(int)", 0);
    char *name = demangle(symbol);
    assert_string_equal(name, wanted);
    assert_null(demangle("f"));
    free(symbol);
    free(wanted);
    free(name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_bulk_session_appears_only_when_it_is_whole, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(the_first_failure_is_kept_and_names_the_file, make_folder,
                                        remove_folder),
        cmocka_unit_test(a_stored_histogram_gives_the_same_quantiles),
        cmocka_unit_test(quantities_are_read_as_people_type_them),
        cmocka_unit_test(a_tag_may_hold_any_character),
        cmocka_unit_test(a_symbol_of_thousands_of_characters_is_demangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
