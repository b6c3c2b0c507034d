/* The device clock, on a model of one stream whose true times are known. */
#include "preload/timing/events/device_clock.h"
#include "support/macros.h"
#include "tests/unit/unit.h"

#include <math.h>

#define CALL_NS (3 * NS_PER_US)    /* Of the launch, and of each event record. */
#define LATENCY_NS (4 * NS_PER_US) /* From a launch's return to its kernel's start. */
#define POLL_NS (2 * NS_PER_MS)    /* From a kernel's end until the harvester sees it. */

struct model {
    struct device_clock clock;
    struct lane_tail tail;
    double drift;    /* How much faster the device's clock runs. */
    int64_t jump_ns; /* How far it has jumped. */
    int64_t host_ns; /* When the thread makes its next call. */
    int64_t free_ns; /* When the stream runs out of work. */
    double anchor_stamp_ns, end_stamp_ns;
    int launches, anchors;
};

struct model_launch {
    int64_t kernel_ns;
    bool shares_start;
    int64_t descheduled_ns; /* Between reading the clock and recording the start event. */
};

struct model_result {
    struct bracket_placement placement;
    int64_t call_ns, true_start_ns, true_end_ns; /* Of the bracket's events. */
};

static double stamp(const struct model *model, int64_t host_ns) {
    return (double)host_ns * (1 + model->drift) + (double)model->jump_ns;
}

/* As the driver gives it: a float of milliseconds. */
static int64_t elapsed_ns(double from_ns, double to_ns) {
    return llround((double)(float)((to_ns - from_ns) / 1e6) * 1e6);
}

static struct model_result launch(struct model *model, struct model_launch launch) {
    struct bracket_reading reading = {.shares_start = launch.shares_start,
                                      .follows_directly = model->launches++ > 0,
                                      .opened_ns = model->host_ns};
    int64_t recorded_ns = reading.opened_ns + launch.descheduled_ns;
    int64_t start_ns = launch.shares_start ? model->free_ns : MAX(recorded_ns, model->free_ns);
    reading.call_ns = launch.shares_start ? reading.opened_ns : recorded_ns + CALL_NS;
    reading.returned_ns = reading.call_ns + CALL_NS;
    reading.submitted_ns = model->host_ns = reading.returned_ns + CALL_NS;
    model->free_ns = MAX(start_ns, reading.returned_ns + LATENCY_NS) + launch.kernel_ns;
    reading.finished_ns = model->free_ns + POLL_NS;

    double start_stamp_ns = launch.shares_start ? model->end_stamp_ns : stamp(model, start_ns);
    model->end_stamp_ns = stamp(model, model->free_ns);
    reading.elapsed_ns = elapsed_ns(start_stamp_ns, model->end_stamp_ns);
    if (model->anchors && !launch.shares_start)
        reading.since_anchor_ns = elapsed_ns(model->anchor_stamp_ns, start_stamp_ns);
    struct bracket_placement placement = device_clock_place(&model->clock, &model->tail, &reading);
    if (placement.is_new_anchor) {
        model->anchor_stamp_ns = start_stamp_ns;
        model->anchors++;
    }
    return (struct model_result){placement, reading.call_ns, start_ns, model->free_ns};
}

static struct model_result launch_after(struct model *model, int64_t pause_ns, int64_t kernel_ns) {
    model->host_ns += pause_ns;
    return launch(model, (struct model_launch){.kernel_ns = kernel_ns});
}

static int64_t error_ns(struct model_result result) {
    return llabs(result.placement.start_ns - result.true_start_ns);
}

static void the_first_bracket_is_the_anchor_and_starts_where_it_was_recorded(void **state) {
    (void)state;
    struct model model = {0};
    struct bracket_placement placed = launch_after(&model, NS_PER_S, 50 * NS_PER_US).placement;
    assert_true(placed.is_new_anchor && placed.met_idle_stream && placed.met_empty_queue);
    assert_int_equal(placed.start_ns, NS_PER_S);
    assert_int_equal(placed.duration_ns, 2 * CALL_NS + LATENCY_NS + 50 * NS_PER_US);
}

static void the_anchor_moves_once_it_is_a_quarter_of_a_second_old(void **state) {
    (void)state;
    struct model model = {0};
    for (int i = 0; i < 30; i++)
        assert_int_equal(launch_after(&model, 100 * NS_PER_MS, NS_PER_US).placement.is_new_anchor,
                         i % 3 == 0);
}

static void a_day_of_drift_either_way_leaves_starts_within_a_microsecond(void **state) {
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        struct model model = {.drift = sign * 400e-6};
        while (model.host_ns < NS_PER_S * 24 * 3600) {
            struct model_result result = launch_after(&model, 200 * NS_PER_MS, 3 * NS_PER_US);
            assert_in_range(error_ns(result), 0, NS_PER_US);
            assert_in_range(result.placement.duration_ns, 13 * NS_PER_US - 10, 13 * NS_PER_US + 10);
        }
    }
}

static void a_backlog_is_placed_end_to_end_and_is_not_called_idle(void **state) {
    (void)state;
    struct model model = {0};
    launch_after(&model, NS_PER_S, NS_PER_MS);
    for (int i = 0; i < 100; i++) {
        struct model_result result =
            launch(&model, (struct model_launch){NS_PER_MS, .shares_start = i % 10 != 0});
        assert_false(result.placement.met_idle_stream || result.placement.met_empty_queue);
        assert_int_equal(result.placement.duration_ns, NS_PER_MS);
        assert_in_range(error_ns(result), 0, 20);
    }
}

static void a_fast_device_clock_does_not_push_a_busy_stream_into_the_future(void **state) {
    (void)state;
    struct model model = {.drift = 400e-6};
    launch_after(&model, NS_PER_S, 100 * NS_PER_MS);
    /* Unchecked, the drift would come to 400 ms. */
    for (int i = 0; i < 10000; i++) {
        struct model_result result =
            launch(&model, (struct model_launch){100 * NS_PER_MS, .shares_start = i % 64 != 0});
        assert_in_range(error_ns(result), 0, POLL_NS + 100 * NS_PER_US);
    }
}

static void a_thread_descheduled_before_its_record_hardly_moves_the_clock(void **state) {
    (void)state;
    struct model model = {0};
    launch_after(&model, NS_PER_S, NS_PER_US);
    model.host_ns += NS_PER_MS;
    struct model_result late =
        launch(&model, (struct model_launch){NS_PER_US, .descheduled_ns = 15 * NS_PER_US});
    assert_in_range(error_ns(late), 0, NS_PER_US);
    model.host_ns += NS_PER_MS;
    late = launch(&model, (struct model_launch){NS_PER_US, .descheduled_ns = 50 * NS_PER_MS});
    assert_in_range(error_ns(late), 0, NS_PER_US);
}

static void a_clock_that_jumps_back_is_corrected_at_the_next_bracket(void **state) {
    (void)state;
    struct model model = {0};
    launch_after(&model, NS_PER_S, NS_PER_US);
    model.jump_ns = -30 * NS_PER_MS;
    assert_in_range(error_ns(launch_after(&model, NS_PER_MS, NS_PER_US)), 0, 20);
}

static void a_clock_that_jumps_ahead_is_at_most_a_poll_late_and_then_recovers(void **state) {
    (void)state;
    struct model model = {0};
    launch_after(&model, NS_PER_S, NS_PER_US);
    model.jump_ns = 30 * NS_PER_MS;
    struct model_result result = launch_after(&model, 100 * NS_PER_MS, NS_PER_US);
    assert_in_range(error_ns(result), 0, POLL_NS + 20);
    assert_int_equal(result.placement.duration_ns, 2 * CALL_NS + LATENCY_NS + NS_PER_US);
    for (int i = 0; i < 50; i++)
        result = launch_after(&model, 100 * NS_PER_MS, NS_PER_US);
    assert_in_range(error_ns(result), 0, NS_PER_US);
}

static void a_shared_start_that_had_fired_moves_to_the_call_and_stays_an_upper_bound(void **state) {
    (void)state;
    struct model model = {0};
    launch_after(&model, NS_PER_S, NS_PER_US);
    launch_after(&model, NS_PER_MS, NS_PER_US);
    model.host_ns += 5 * NS_PER_MS;
    struct model_result result =
        launch(&model, (struct model_launch){20 * NS_PER_US, .shares_start = true});
    int64_t from_call_ns = result.true_end_ns - result.call_ns;
    assert_int_equal(result.placement.start_ns, result.call_ns);
    assert_true(result.placement.met_idle_stream);
    assert_in_range(result.placement.duration_ns, from_call_ns, from_call_ns + CALL_NS + 100);
}

static void an_end_event_seen_unfinished_bounds_a_first_bracket_that_began_late(void **state) {
    (void)state;
    struct bracket_reading reading = {.elapsed_ns = NS_PER_MS,
                                      .opened_ns = 1000,
                                      .call_ns = 2000,
                                      .returned_ns = 3000,
                                      .submitted_ns = 4000,
                                      .unfinished_ns = 500 * NS_PER_MS,
                                      .finished_ns = 502 * NS_PER_MS};
    struct bracket_placement placed =
        device_clock_place(&(struct device_clock){0}, &(struct lane_tail){0}, &reading);
    assert_int_equal(placed.start_ns, 499 * NS_PER_MS);
    assert_false(placed.met_idle_stream);
}

static void a_negative_elapsed_time_is_a_duration_of_zero(void **state) {
    (void)state;
    struct bracket_reading reading = {.elapsed_ns = -NS_PER_MS, .finished_ns = NS_PER_MS};
    assert_int_equal(
        device_clock_place(&(struct device_clock){0}, &(struct lane_tail){0}, &reading).duration_ns,
        0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_bracket_is_the_anchor_and_starts_where_it_was_recorded),
        cmocka_unit_test(the_anchor_moves_once_it_is_a_quarter_of_a_second_old),
        cmocka_unit_test(a_day_of_drift_either_way_leaves_starts_within_a_microsecond),
        cmocka_unit_test(a_backlog_is_placed_end_to_end_and_is_not_called_idle),
        cmocka_unit_test(a_fast_device_clock_does_not_push_a_busy_stream_into_the_future),
        cmocka_unit_test(a_thread_descheduled_before_its_record_hardly_moves_the_clock),
        cmocka_unit_test(a_clock_that_jumps_back_is_corrected_at_the_next_bracket),
        cmocka_unit_test(a_clock_that_jumps_ahead_is_at_most_a_poll_late_and_then_recovers),
        cmocka_unit_test(a_shared_start_that_had_fired_moves_to_the_call_and_stays_an_upper_bound),
        cmocka_unit_test(an_end_event_seen_unfinished_bounds_a_first_bracket_that_began_late),
        cmocka_unit_test(a_negative_elapsed_time_is_a_duration_of_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
