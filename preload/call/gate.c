#include "preload/call/gate.h"

#include "preload/base/clock.h"
#include "preload/base/hot.h"
#include "preload/base/settings.h"
#include "preload/call/sampling/sampling.h"
#include "preload/queue/notes.h"

#include <string.h>

static atomic_bool profiler_on, any_counted;
static atomic_int open_triggers;
static _Atomic uint32_t openings;
static _Atomic int64_t first_open_ns = UNKNOWN;
static HOT_DATA struct sampling sampling = SAMPLING_AT_START;

static bool is_gated(const struct settings *settings) {
    return settings->delay_ns || settings->duration_ns || settings->profiler_api || settings->range;
}

static bool is_switched_on(const struct settings *settings) {
    return (!settings->profiler_api || profiler_on) && (!settings->range || open_triggers > 0);
}

/* --duration runs from the first moment at which the gate was open. */
static void note_opening(const struct settings *settings, int64_t since_ns) {
    int64_t never = UNKNOWN;
    atomic_compare_exchange_strong(&first_open_ns, &never,
                                   MAX(since_ns, clock_process_start_ns + settings->delay_ns));
}

static __attribute__((noinline)) bool is_open(const struct settings *settings) {
    if (!is_switched_on(settings))
        return false;
    int64_t now_ns = clock_now_ns();
    if (now_ns < clock_process_start_ns + settings->delay_ns)
        return false;
    if (first_open_ns == UNKNOWN)
        note_opening(settings, settings->profiler_api || settings->range ? now_ns : 0);
    return !settings->duration_ns || now_ns < first_open_ns + settings->duration_ns;
}

bool gate_is_open(void) {
    return !is_gated(settings_get()) || is_open(settings_get());
}

HOT_CODE struct record_decision gate_decide(void) {
    const struct settings *settings = settings_get();
    bool gated = is_gated(settings);
    if (gated && !is_open(settings))
        return (struct record_decision){0};
    if (gated && !any_counted)
        any_counted = true;
    if (settings->timing == TIMING_ALL)
        return (struct record_decision){true, true, gated ? 1 + openings : 0, 0};
    if (settings->timing != TIMING_SAMPLED)
        return (struct record_decision){.is_counted = true};
    /* A window's edge need not be sharp, so the cheaper clock will do. */
    int64_t now_ns = clock_coarse_now_ns();
    uint32_t window = sampling_window(&sampling, now_ns);
    return (struct record_decision){true, window != 0, window ? window + openings : 0, now_ns};
}

bool gate_is_sparse(void) {
    enum timing_mode mode = settings_get()->timing;
    return mode == TIMING_SAMPLED ? !sampling_window(&sampling, clock_coarse_now_ns())
                                  : mode == TIMING_OFF;
}

HOT_CODE bool gate_picks_launch(struct timing_history history, uint64_t *random) {
    return sampling_picks(&sampling, history.timed_launches, history.typical_ns, random);
}

void gate_update_sampling(struct recorder_cost total_cost, int64_t row_cost_ns) {
    sampling_update(&sampling, (struct sampling_input){.now_ns = clock_now_ns(),
                                                       .budget_share = settings_get()->budget,
                                                       .total_cost = total_cost,
                                                       .row_cost_ns = row_cost_ns});
}

HOT_CODE void gate_note_call(struct cycle_watch *watch, uint64_t what, int64_t coarse_ns) {
    cycles_note_call(&sampling.cycles, watch, what, coarse_ns);
}

void gate_set_profiler(bool on) {
    if (atomic_exchange(&profiler_on, on) != on && on && settings_get()->profiler_api) {
        openings++;
        gate_decide();
    }
}

bool gate_is_trigger(const char *name) {
    const char *wanted = settings_get()->range;
    return wanted && strcmp(wanted, name) == 0;
}

void gate_set_trigger(bool opened) {
    if (!opened)
        open_triggers--;
    else if (open_triggers++ == 0)
        openings++;
}

void gate_explain(void) {
    const struct settings *settings = settings_get();
    if (!is_gated(settings) || any_counted)
        return;
    if (settings->range && !openings)
        notes_post("control", "Nothing was recorded: no NVTX range was named '%s'.",
                   settings->range);
    else if (settings->profiler_api && !openings)
        notes_post("control", "Nothing was recorded: the program never called cudaProfilerStart.");
    else if (first_open_ns != UNKNOWN)
        notes_post("control",
                   "Nothing was recorded: --duration, which counts from the start of the process "
                   "or the end of --delay, ran out before the program's next CUDA call.");
    else
        notes_post("control", "Nothing was recorded: the program's CUDA calls all came before "
                              "--delay, --range or --profiler-api let recording start.");
}
