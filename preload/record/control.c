#include "preload/record/control.h"

#include "preload/record/clock.h"
#include "preload/record/identity.h"
#include "preload/record/notes.h"
#include "preload/record/recorder.h"
#include "preload/record/sampling.h"

#include <string.h>

static atomic_bool profiler_on, any_counted;
static atomic_int open_triggers;
static _Atomic uint32_t openings;
static _Atomic int64_t first_open_ns = UNKNOWN;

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
                                   MAX(since_ns, identity_birth_ns() + settings->delay_ns));
}

static bool is_open(const struct settings *settings) {
    if (!is_switched_on(settings))
        return false;
    int64_t now_ns = clock_now_ns();
    if (now_ns < identity_birth_ns() + settings->delay_ns)
        return false;
    if (first_open_ns == UNKNOWN)
        note_opening(settings, settings->profiler_api || settings->range ? now_ns : 0);
    return !settings->duration_ns || now_ns < first_open_ns + settings->duration_ns;
}

struct verdict control_judge(void) {
    const struct settings *settings = recorder_settings();
    bool gated = is_gated(settings);
    if (gated && !is_open(settings))
        return (struct verdict){0};
    if (gated && !any_counted)
        any_counted = true;
    if (settings->timing == TIMING_ALL)
        return (struct verdict){true, true, gated ? 1 + openings : 0};
    uint32_t window = settings->timing == TIMING_SAMPLED ? sampling_window() : 0;
    return (struct verdict){true, window != 0, window ? window + openings : 0};
}

void control_set_profiler(bool on) {
    if (atomic_exchange(&profiler_on, on) != on && on && recorder_settings()->profiler_api) {
        openings++;
        control_judge();
    }
}

bool control_is_trigger(const char *name) {
    const char *wanted = recorder_settings()->range;
    return wanted && strcmp(wanted, name) == 0;
}

void control_set_trigger(bool opened) {
    if (!opened)
        open_triggers--;
    else if (open_triggers++ == 0)
        openings++;
}

void control_explain(void) {
    const struct settings *settings = recorder_settings();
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
