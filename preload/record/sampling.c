#include "preload/record/sampling.h"

#include "preload/record/clock.h"
#include "preload/record/recorder.h"
#include "preload/record/tallies.h"
#include "preload/record/threads.h"
#include "support/hash.h"

#define WINDOW_NS (100 * NS_PER_MS)
#define TIMING_COST_NS (7 * NS_PER_US) /* Two event records, a stack and a record. */

/* Shares of the budget. The harvester also delays launches, inside the driver, where we cannot
 * measure it; and some timing must go on even where counting alone costs the whole budget. */
static const double MEASURED_SHARE = 0.6, PICKED_SHARE = 0.2, LEAST_SHARE = 0.1;

enum { SURE_SAMPLES = 3 }; /* The first launch is seldom typical. */

static _Atomic uint32_t window = 1;
static _Atomic int64_t window_end_ns = UNKNOWN; /* The first window opens at the first operation. */
static atomic_bool overdrawn;

uint32_t sampling_window(void) {
    int64_t end_ns = window_end_ns;
    /* The coarse clock is several times cheaper, and a window's edge need not be sharp. */
    if (end_ns == UNKNOWN || clock_read_ns(CLOCK_MONOTONIC_COARSE) - clock_origin_ns < end_ns)
        return window;
    return 0;
}

bool sampling_picks(struct thread *thread, struct tally *tally) {
    if (!tally || tally->timed_launches < SURE_SAMPLES)
        return !overdrawn;
    double period_ns = TIMING_COST_NS / (PICKED_SHARE * recorder_settings()->budget);
    thread->random = hash_bytes(thread->random, "", 1);
    return (double)(thread->random >> 11) * 0x1p-53 * period_ns < (double)tally->typical_ns;
}

void sampling_adapt(void) {
    static int64_t last_ns, last_row_cost_ns, last_count_cost_ns;
    static double credit_ns;
    int64_t now_ns = clock_now_ns(), row_cost_ns = 0, count_cost_ns = 0;
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        row_cost_ns += thread->row_cost_ns;
        count_cost_ns += thread->count_cost_ns;
    }
    double budget = recorder_settings()->budget;
    double earned_ns = budget * (double)(now_ns - last_ns);
    credit_ns += MAX(MEASURED_SHARE * earned_ns - (double)(count_cost_ns - last_count_cost_ns),
                     LEAST_SHARE * earned_ns) -
                 (double)(row_cost_ns - last_row_cost_ns);
    credit_ns = MIN(credit_ns, budget * NS_PER_S);
    overdrawn = credit_ns < -budget * 10 * NS_PER_S;
    last_ns = now_ns;
    last_row_cost_ns = row_cost_ns;
    last_count_cost_ns = count_cost_ns;

    if (window_end_ns == UNKNOWN) {
        if (tallies_any_operation())
            window_end_ns = now_ns + WINDOW_NS;
    } else if (credit_ns > 0 && now_ns >= window_end_ns) {
        /* Lengths vary, so that windows cannot fall in step with the program's loop. */
        window++;
        window_end_ns =
            now_ns + WINDOW_NS / 2 + (int64_t)(hash_bytes(0, &now_ns, sizeof now_ns) % WINDOW_NS);
    } else if (credit_ns > 0) {
        window_end_ns = MAX(window_end_ns, now_ns + WINDOW_NS / 2);
    }
}
