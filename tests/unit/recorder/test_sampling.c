/* When sampled timing opens windows, and which launches it picks between them. */
#include "preload/call/sampling.h"
#include "tests/unit/unit.h"

#define TICK_NS (20 * NS_PER_MS)
#define BUDGET 0.01

struct sampled_run {
    struct sampling sampling;
    struct sampling_input input;
    int64_t in_windows_ns, shortest_ns, longest_ns, open_ns;
};

#define NEW_RUN                                                                                    \
    {                                                                                              \
        .sampling = SAMPLING_AT_START, .input = {.budget_share = BUDGET, .any_operation = true},   \
        .shortest_ns = INT64_MAX                                                                   \
    }

static uint32_t window_now(const struct sampled_run *run) {
    return sampling_window(&run->sampling, run->input.now_ns);
}

/* Each cost is a share of the wall time. */
static void advance(struct sampled_run *run, int64_t duration_ns, double in_window,
                    double between) {
    for (int64_t end_ns = run->input.now_ns + duration_ns; run->input.now_ns < end_ns;) {
        bool is_open = window_now(run) != 0;
        if (is_open) {
            run->in_windows_ns += TICK_NS;
            run->open_ns += TICK_NS;
        } else if (run->open_ns) {
            run->shortest_ns = MIN(run->shortest_ns, run->open_ns);
            run->longest_ns = MAX(run->longest_ns, run->open_ns);
            run->open_ns = 0;
        }
        run->input.total_cost.rows_ns += (int64_t)((is_open ? in_window : between) * TICK_NS);
        run->input.now_ns += TICK_NS;
        sampling_update(&run->sampling, run->input);
    }
}

static int picks_of(const struct sampled_run *run, int launches, int64_t typical_ns) {
    uint64_t random = 0;
    int picks = 0;
    for (int i = 0; i < launches; i++)
        picks += sampling_picks(&run->sampling, 100, typical_ns, &random);
    return picks;
}

static void the_first_window_waits_for_the_first_operation(void **state) {
    (void)state;
    struct sampled_run run = NEW_RUN;
    run.input.any_operation = false;
    advance(&run, 60 * NS_PER_S, 0, 0);
    assert_int_equal(window_now(&run), 1);
    run.input.any_operation = true;
    advance(&run, TICK_NS, 0, 0);
    assert_int_equal(sampling_window(&run.sampling, run.input.now_ns + 100 * NS_PER_MS - 1), 1);
    assert_int_equal(sampling_window(&run.sampling, run.input.now_ns + 100 * NS_PER_MS), 0);
}

static void a_program_that_is_cheap_to_time_stays_in_one_window(void **state) {
    (void)state;
    struct sampled_run run = NEW_RUN;
    advance(&run, 600 * NS_PER_S, BUDGET / 2, 0);
    assert_int_equal(window_now(&run), 1);
    assert_int_equal(run.in_windows_ns, 600 * NS_PER_S);
}

static void costly_windows_recur_within_the_budget_and_vary_in_length(void **state) {
    (void)state;
    struct sampled_run run = NEW_RUN;
    advance(&run, 3600 * NS_PER_S, 0.3, 0);
    assert_in_range(run.input.total_cost.rows_ns, 18 * NS_PER_S, 36 * NS_PER_S);
    assert_in_range(run.sampling.window, 400, 1200);
    assert_in_range(run.shortest_ns, 50 * NS_PER_MS, 70 * NS_PER_MS);
    assert_in_range(run.longest_ns, 140 * NS_PER_MS, 170 * NS_PER_MS);
}

static void a_launch_is_picked_in_proportion_to_its_length(void **state) {
    (void)state;
    struct sampled_run run = NEW_RUN;
    advance(&run, NS_PER_S, 0, 0);
    int64_t period_ns = (int64_t)run.sampling.pick_period_ns;
    assert_int_equal(picks_of(&run, 100000, 0), 0);
    assert_in_range(picks_of(&run, 100000, period_ns / 100), 900, 1100);
    assert_in_range(picks_of(&run, 100000, period_ns / 10), 9600, 10400);
    assert_int_equal(picks_of(&run, 100000, period_ns + 1), 100000);
}

static void the_first_three_of_a_kernel_are_picked_until_picking_is_overdrawn(void **state) {
    (void)state;
    struct sampled_run run = NEW_RUN;
    uint64_t random = 0;
    advance(&run, NS_PER_S, 0.3, 0);
    for (uint32_t timed = 0; timed < 5; timed++)
        assert_int_equal(sampling_picks(&run.sampling, timed, 0, &random), timed < 3);
    advance(&run, 5 * NS_PER_S, 0.3, 0.2);
    assert_false(sampling_picks(&run.sampling, 0, 0, &random));
    advance(&run, 120 * NS_PER_S, 0, 0);
    assert_true(sampling_picks(&run.sampling, 0, 0, &random));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_window_waits_for_the_first_operation),
        cmocka_unit_test(a_program_that_is_cheap_to_time_stays_in_one_window),
        cmocka_unit_test(costly_windows_recur_within_the_budget_and_vary_in_length),
        cmocka_unit_test(a_launch_is_picked_in_proportion_to_its_length),
        cmocka_unit_test(the_first_three_of_a_kernel_are_picked_until_picking_is_overdrawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
