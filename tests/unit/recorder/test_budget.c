/* The accounts of sampled timing, on runs whose costs are given. */
#include "preload/call/sampling/budget.h"
#include "support/macros.h"
#include "tests/unit/unit.h"

#define TICK_NS (20 * NS_PER_MS)

enum { TICKS_A_SECOND = 50, TICKS_A_WINDOW = 5 };

static const struct budget_limits LIMITS = {.repaying_ns = 30 * NS_PER_S};

/* What the recorder costs a program, as shares of the wall time. */
struct costs {
    double counting, picking, in_window; /* Picking is at its usual period. */
};

struct outcome {
    int windows;
    double spent; /* As a share of the wall time. */
};

static struct outcome run(struct budget *budget, struct costs costs, int seconds) {
    struct outcome outcome = {0};
    double usual_period_ns = budget_pick_period_ns(&(struct budget){.share = budget->share});
    int ticks = seconds * TICKS_A_SECOND;
    for (int tick = 0, open_until = 0; tick < ticks; tick++) {
        if (tick >= open_until && budget->window_credit_ns >= 0) {
            open_until = tick + TICKS_A_WINDOW;
            outcome.windows++;
        }
        bool open = tick < open_until;
        double picking = costs.picking * usual_period_ns / budget_pick_period_ns(budget);
        double counts = open ? 0 : costs.counting, rows = open ? costs.in_window : picking;
        budget_charge(budget,
                      (struct budget_spending){TICK_NS, (int64_t)(counts * TICK_NS),
                                               (int64_t)(rows * TICK_NS), open},
                      LIMITS);
        outcome.spent += (counts + rows) / ticks;
    }
    return outcome;
}

static void a_slow_launcher_is_always_in_a_window(void **state) {
    (void)state;
    struct budget budget = {.share = 0.01};
    assert_int_equal(run(&budget, (struct costs){.in_window = 0.005}, 10).windows, 100);
}

static void windows_take_what_is_left_of_the_measured_share(void **state) {
    (void)state;
    struct budget budget = {.share = 0.01};
    assert_float_equal(run(&budget, (struct costs){0.001, 0.002, 0.05}, 600).spent, 0.006, 1e-4);
}

static void windows_keep_coming_where_counting_and_picking_leave_no_credit(void **state) {
    (void)state;
    struct budget budget = {.share = 0.01};
    /* A window costs 6 ms, and their own share is 1.5 ms a second. */
    assert_in_range(run(&budget, (struct costs){0.008, 0.003, 0.06}, 600).windows, 145, 151);
    assert_false(budget_is_overdrawn(&budget));
}

static void picks_that_cost_more_than_expected_become_rarer(void **state) {
    (void)state;
    struct budget budget = {.share = 0.01};
    double spent = run(&budget, (struct costs){0.004, 0.006, 0.05}, 600).spent;
    assert_float_equal(spent, 0.004 + 0.003 + 0.0015, 2e-4);
}

static void a_stop_inside_the_recorder_ends_no_timing_for_good(void **state) {
    (void)state;
    const struct costs usual = {0.001, 0.002, 0.05};
    for (int in_window = 0; in_window < 2; in_window++) {
        struct budget budget = {.share = 0.01};
        budget_charge(&budget, (struct budget_spending){TICK_NS, 0, 3600 * NS_PER_S, in_window},
                      LIMITS);
        run(&budget, usual, 60);
        assert_true(run(&budget, usual, 60).windows >= 30);
        assert_false(budget_is_overdrawn(&budget));
    }
}

static void a_flood_of_new_kernels_overdraws_it_but_leaves_the_windows(void **state) {
    (void)state;
    struct budget budget = {.share = 0.01};
    assert_true(run(&budget, (struct costs){0, 0.05, 0.05}, 60).windows >= 17);
    assert_true(budget_is_overdrawn(&budget));
}

static void no_more_is_saved_than_the_next_window_needs(void **state) {
    (void)state;
    struct budget budget = {.share = 0.01};
    struct budget_spending an_idle_hour = {.elapsed_ns = 3600 * NS_PER_S};
    budget_charge(&budget, an_idle_hour, LIMITS);
    assert_float_equal(budget.window_credit_ns / NS_PER_MS, 10, 1e-3);
    budget_charge(&budget, an_idle_hour, (struct budget_limits){.saving_for_ns = 80.0 * NS_PER_MS});
    assert_float_equal(budget.window_credit_ns / NS_PER_MS, 80, 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_launcher_is_always_in_a_window),
        cmocka_unit_test(windows_take_what_is_left_of_the_measured_share),
        cmocka_unit_test(windows_keep_coming_where_counting_and_picking_leave_no_credit),
        cmocka_unit_test(picks_that_cost_more_than_expected_become_rarer),
        cmocka_unit_test(a_stop_inside_the_recorder_ends_no_timing_for_good),
        cmocka_unit_test(a_flood_of_new_kernels_overdraws_it_but_leaves_the_windows),
        cmocka_unit_test(no_more_is_saved_than_the_next_window_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
