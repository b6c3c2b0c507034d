/* When sampled timing opens windows, and which launches it picks between them. */
#include "preload/call/sampling/sampling.h"
#include "tests/unit/unit.h"

#define TICK_NS (20 * NS_PER_MS)
#define BUDGET 0.01

enum { ROW_COST_NS = 6000, COUNT_COST_NS = 150, MOST_WINDOWS = 4096 };

/* Each step launches for a while, and then waits for the device. */
struct program {
    int step_ms, launching_ms, launches_a_ms;
    int64_t row_cost_ns, stall_ns; /* Stalls are of each millisecond in a window. */
    int slowdown;                  /* In a window, it goes this many times as slowly. */
    double picking;                /* What that costs, as a share of the wall time. */
};

struct seen_window {
    int64_t start_ns, end_ns;
    int step_starts;
};

struct sampled_run {
    struct sampling sampling;
    struct sampling_input input;
    struct cycle_watch watch;
    int64_t program_ms;
    struct seen_window windows[MOST_WINDOWS]; /* By their numbers. */
};

static struct sampled_run run;

static int start(void **state) {
    (void)state;
    run = (struct sampled_run){.sampling = SAMPLING_AT_START,
                               .input = {.budget_share = BUDGET, .row_cost_ns = ROW_COST_NS}};
    return 0;
}

static struct program steps_of(int step_ms, int launching_ms, int launches_a_ms) {
    return (struct program){step_ms,       launching_ms,
                            launches_a_ms, .row_cost_ns = ROW_COST_NS,
                            .slowdown = 1, .picking = 0.3 * BUDGET};
}

static void run_a_millisecond(const struct program *program, uint32_t window) {
    struct recorder_cost *cost = &run.input.total_cost;
    int phase_ms = (int)(run.program_ms++ % program->step_ms);
    if (phase_ms >= program->launching_ms)
        return;
    /* One kernel begins the step, and the others recur all through it. */
    cycles_note_call(&run.sampling.cycles, &run.watch, phase_ms ? 1 + phase_ms % 8 : 0,
                     run.input.now_ns);
    cost->operations += program->launches_a_ms;
    if (!window) {
        cost->counts_ns += (int64_t)program->launches_a_ms * COUNT_COST_NS;
        return;
    }
    cost->rows_ns += program->launches_a_ms * program->row_cost_ns + program->stall_ns;
    cost->stalls_ns += program->stall_ns;
    struct seen_window *seen = &run.windows[window];
    seen->start_ns = seen->end_ns ? seen->start_ns : run.input.now_ns;
    seen->end_ns = run.input.now_ns + NS_PER_MS;
    seen->step_starts += phase_ms == 0;
}

static void advance(struct program program, int64_t duration_ns) {
    for (int64_t end_ns = run.input.now_ns + duration_ns; run.input.now_ns < end_ns;) {
        uint32_t window = sampling_window(&run.sampling, run.input.now_ns);
        assert_true(window < MOST_WINDOWS);
        if (!window || run.input.now_ns / NS_PER_MS % program.slowdown == 0)
            run_a_millisecond(&program, window);
        if (!window)
            run.input.total_cost.rows_ns += (int64_t)(program.picking * NS_PER_MS);
        run.input.now_ns += NS_PER_MS;
        if (run.input.now_ns % TICK_NS == 0)
            sampling_update(&run.sampling, run.input);
    }
}

static int windows_with(int whole_steps, int64_t after_ns) {
    int count = 0;
    for (uint32_t i = 1; i <= run.sampling.window; i++)
        count += run.windows[i].start_ns >= after_ns && run.windows[i].step_starts > whole_steps;
    return count;
}

/* `late_ns` is how long a window may have to wait for the next launch. */
static void assert_no_long_gap(int64_t late_ns) {
    for (uint32_t i = 1; i <= run.sampling.window && run.windows[i].end_ns; i++) {
        int64_t next_ns =
            run.windows[i + 1].end_ns ? run.windows[i + 1].start_ns : run.input.now_ns;
        int64_t most_ns = MIN(MAX(next_ns / 3, 3 * NS_PER_S), 30 * NS_PER_S);
        assert_true(next_ns - run.windows[i].end_ns <= most_ns + late_ns + TICK_NS);
    }
}

static double share_spent(void) {
    const struct recorder_cost *cost = &run.input.total_cost;
    return (double)(cost->rows_ns + cost->counts_ns) / (double)run.input.now_ns;
}

static int picks_of(int launches, int64_t typical_ns) {
    uint64_t random = 0;
    int picks = 0;
    for (int i = 0; i < launches; i++)
        picks += sampling_picks(&run.sampling, 100, typical_ns, &random);
    return picks;
}

static void the_first_window_waits_for_the_first_operation(void **state) {
    (void)state;
    advance(steps_of(1, 0, 0), 60 * NS_PER_S);
    assert_int_equal(sampling_window(&run.sampling, run.input.now_ns), 1);
    advance(steps_of(5, 5, 40), NS_PER_S);
    assert_in_range(run.windows[1].end_ns - 60 * NS_PER_S, 100 * NS_PER_MS, 140 * NS_PER_MS);
}

static void a_program_that_is_cheap_to_time_stays_in_one_window(void **state) {
    (void)state;
    advance(steps_of(300, 30, 8), 600 * NS_PER_S);
    assert_in_range(run.windows[run.sampling.window].step_starts, 1990, 2000);
}

static void windows_hold_whole_steps_of_any_length_within_the_budget(void **state) {
    static const struct {
        int step_ms, launching_ms, launches_a_ms, seconds, least_windows;
    } CASES[] = {{5, 5, 30, 60, 4},        {50, 40, 20, 60, 4},     {50, 10, 20, 60, 10},
                 {300, 100, 30, 60, 1},    {300, 300, 10, 600, 12}, {2000, 400, 10, 60, 1},
                 {2000, 1000, 10, 1800, 6}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        start(state);
        advance(steps_of(CASES[i].step_ms, CASES[i].launching_ms, CASES[i].launches_a_ms),
                CASES[i].seconds * NS_PER_S);
        assert_in_range(windows_with(2, 10 * NS_PER_S), CASES[i].least_windows, MOST_WINDOWS);
        assert_no_long_gap(CASES[i].step_ms * NS_PER_MS);
        assert_true(share_spent() < BUDGET);
    }
}

static void steps_too_costly_to_hold_still_get_brief_windows(void **state) {
    (void)state;
    advance(steps_of(10000, 10000, 20), 600 * NS_PER_S);
    assert_int_equal(windows_with(1, 0), 0);
    assert_no_long_gap(0);
    assert_true(share_spent() < BUDGET);
}

static void no_start_keeps_windows_from_the_steps_after_it(void **state) {
    struct program stalling = steps_of(1, 1, 1), costly = steps_of(1, 1, 1);
    stalling.stall_ns = NS_PER_S;
    costly.row_cost_ns = NS_PER_MS;
    const struct program starts[] = {stalling, costly, steps_of(100, 1, 1), steps_of(1, 1, 150)};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        start(state);
        advance(starts[i], 2 * NS_PER_S);
        advance(steps_of(20, 6, 50), 10 * NS_PER_S);
        assert_true(windows_with(2, 2 * NS_PER_S) >= 1);
        assert_no_long_gap(100 * NS_PER_MS);
    }
}

static void a_window_lasts_longer_where_timing_slows_the_launches(void **state) {
    (void)state;
    struct program behind_a_full_queue = steps_of(300, 300, 2);
    behind_a_full_queue.slowdown = 2;
    behind_a_full_queue.row_cost_ns = run.input.row_cost_ns = (int64_t)4 * ROW_COST_NS;
    advance(behind_a_full_queue, 300 * NS_PER_S);
    assert_true(windows_with(2, 0) >= 8);
}

static void a_smaller_budget_is_kept_too(void **state) {
    (void)state;
    struct program program = steps_of(50, 10, 10);
    run.input.budget_share = BUDGET / 10;
    program.picking /= 10;
    advance(program, 600 * NS_PER_S);
    assert_true(share_spent() < BUDGET / 10);
    assert_true(windows_with(2, 0) >= 30);
}

static void a_cycle_is_a_like_absence_twice_running_and_is_forgotten(void **state) {
    (void)state;
    struct cycles *cycles = &run.sampling.cycles;
    static const int MOMENTS_MS[] = {1, 2, 5000, 5300, 5301, 5621};
    for (size_t i = 0; i < COUNT_OF(MOMENTS_MS); i++) {
        assert_int_equal(cycles_longest(cycles, 1e18, MOMENTS_MS[i] * NS_PER_MS), 0);
        cycles_note_call(cycles, &run.watch, 7, MOMENTS_MS[i] * NS_PER_MS);
    }
    assert_int_equal(cycles_longest(cycles, 1e18, 6 * NS_PER_S), 310 * NS_PER_MS);
    assert_int_equal(cycles_longest(cycles, 300e6, 6 * NS_PER_S), 0);
    assert_int_equal(cycles_longest(cycles, 1e18, 10 * NS_PER_S), 0);
}

static void a_launch_is_picked_in_proportion_to_its_length(void **state) {
    (void)state;
    advance(steps_of(1, 0, 0), NS_PER_S);
    int64_t period_ns = (int64_t)run.sampling.pick_period_ns;
    assert_int_equal(picks_of(100000, 0), 0);
    assert_in_range(picks_of(100000, period_ns / 100), 900, 1100);
    assert_in_range(picks_of(100000, period_ns / 10), 9600, 10400);
    assert_int_equal(picks_of(100000, period_ns + 1), 100000);
}

static void the_first_three_of_a_kernel_are_picked_until_picking_is_overdrawn(void **state) {
    (void)state;
    struct program program = steps_of(1, 1, 50);
    uint64_t random = 0;
    advance(program, NS_PER_S);
    for (uint32_t timed = 0; timed < 5; timed++)
        assert_int_equal(sampling_picks(&run.sampling, timed, 0, &random), timed < 3);
    program.picking = 0.2;
    advance(program, 5 * NS_PER_S);
    assert_false(sampling_picks(&run.sampling, 0, 0, &random));
    program.picking = 0;
    advance(program, 120 * NS_PER_S);
    assert_true(sampling_picks(&run.sampling, 0, 0, &random));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_first_window_waits_for_the_first_operation, start),
        cmocka_unit_test_setup(a_program_that_is_cheap_to_time_stays_in_one_window, start),
        cmocka_unit_test(windows_hold_whole_steps_of_any_length_within_the_budget),
        cmocka_unit_test_setup(steps_too_costly_to_hold_still_get_brief_windows, start),
        cmocka_unit_test(no_start_keeps_windows_from_the_steps_after_it),
        cmocka_unit_test_setup(a_window_lasts_longer_where_timing_slows_the_launches, start),
        cmocka_unit_test_setup(a_smaller_budget_is_kept_too, start),
        cmocka_unit_test_setup(a_cycle_is_a_like_absence_twice_running_and_is_forgotten, start),
        cmocka_unit_test_setup(a_launch_is_picked_in_proportion_to_its_length, start),
        cmocka_unit_test_setup(the_first_three_of_a_kernel_are_picked_until_picking_is_overdrawn,
                               start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
