#include "preload/call/call.h"

#include "preload/base/clock.h"
#include "preload/base/phase.h"
#include "preload/base/settings.h"
#include "preload/call/call_in_progress.h"
#include "preload/call/cost_meter.h"
#include "preload/call/pytorch/pytorch_thread.h"
#include "preload/call/pytorch/user_ranges.h"
#include "preload/call/thread_streams.h"
#include "preload/call/threads.h"
#include "preload/origin/ranges.h"
#include "preload/origin/stacks.h"
#include "preload/queue/inbox.h"
#include "preload/queue/notes.h"
#include "preload/queue/records.h"
#include "preload/queue/stalls.h"
#include "preload/queue/tallies.h"
#include "preload/timing/timing.h"

/* Some programs look a function up before each launch. A look-up this long has loaded it. */
#define MIN_LOADING_NS (20 * NS_PER_US)

/* A wait, an allocation, a free or a load. */
static bool is_host_call(const struct driver_call *call) {
    return call->route.entry->role >= ROLE_SYNC && call->route.entry->role != ROLE_WATCH;
}

static bool is_look_up(const struct driver_call *call) {
    return call->route.entry->form & FORM_LOOK_UP;
}

/* A poll, or the recording of an event, does not. */
static bool ends_stall(const struct driver_call *call) {
    return call->route.entry->role != ROLE_WATCH && python_interpreter_get();
}

bool call_enter(struct driver_call *call, struct call_route route) {
    *call = (struct driver_call){.route = route};
    if (phase_is_disabled() || !(driver || driver_load()))
        return false;
    struct program_thread *thread = call->thread = threads_current();
    if (!thread)
        return false;
    call->entry = (uint16_t)(route.entry - ENTRY_POINTS);
    call->decision = gate_decide();
    call->is_in_window = call->decision.has_row;
    call->decision.has_row &= route.entry->role != ROLE_WATCH;
    bool needs_times = call->decision.has_row || is_host_call(call) ||
                       thread->last_call_failed[call->entry] || route.entry->form & FORM_BLOCKING;
    call->cost_weight = needs_times ? 1 : cost_meter_weigh(&thread->cost);
    if (call->cost_weight)
        call->entered_ns = clock_now_ns();
    if (ends_stall(call))
        pulse_enter_call(&thread->pulse);
    if (thread->as_caller)
        backward_note_call(thread->as_caller);
    if (call->decision.coarse_ns && route.entry->role == ROLE_SYNC)
        gate_note_call(&thread->cycles, call->entry, call->decision.coarse_ns);
    return true;
}

void call_give_row(struct driver_call *call) {
    if (!call->cost_weight)
        call->entered_ns = clock_now_ns();
    call->cost_weight = 1;
    call->decision.has_row = true;
}

void call_capture_origin(struct driver_call *call) {
    if (call->has_origin)
        return;
    /* The first cuInit loads the unwinder, so it can have a stack only afterwards. */
    call->has_origin = phase_get() != PHASE_WAITING;
    user_ranges_catch_up(call->thread);
    call->range_id = ranges_current_path(call->thread->ranges);
    struct stack_parts parts = stacks_capture(call->thread->stacks);
    pytorch_thread_complete(call->thread, &parts);
    call->stack_id = stacks_combine(call->thread->stacks, &parts);
}

void call_show_in_progress(struct driver_call *call) {
    struct call_in_progress *slot = &call->thread->in_progress;
    if (call_in_progress_is_set(slot))
        return;
    call_in_progress_set(
        slot, (struct shown_call){call->entry, call->stack_id, call->range_id, call->entered_ns});
    call->is_shown = true;
}

void call_start(struct driver_call *call) {
    if (call->decision.has_row && !is_look_up(call))
        call_capture_origin(call);
    if (call->cost_weight)
        call->start_ns = clock_now_ns();
    call->waited_before_ns = call->waited_ns;
    if (call->cost_weight == 1)
        call_show_in_progress(call);
}

bool call_stop(struct driver_call *call, CUresult result) {
    call->result = result;
    if (call->cost_weight)
        call->stop_ns = clock_now_ns();
    if (call->route.entry->role == ROLE_SYNC)
        timing_thread_waited(call->thread->timing);
    return result == CUDA_SUCCESS;
}

static bool post_row(struct driver_call *call, CUresult result) {
    struct record *record = records_take(RECORD_CALL, call->thread->id);
    if (!record)
        return false;
    call_capture_origin(call);
    record->call_entry = call->entry;
    record->result = result;
    record->stack_id = call->stack_id;
    record->range_id = call->range_id;
    record->window = call->decision.window;
    record->start_ns = call->cost_weight ? call->start_ns : clock_now_ns();
    record->duration_ns = call->stop_ns - call->start_ns;
    records_finish(record);
    inbox_post(&call->thread->records, &record->link);
    return true;
}

/* Failures are recorded in every mode, and so is the success that ends a run of them. */
static void record_call(struct driver_call *call) {
    CUresult result = call->result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : call->result;
    bool *failed = &call->thread->last_call_failed[call->entry];
    bool is_tracked = is_host_call(call) &&
                      (!is_look_up(call) || call->stop_ns - call->start_ns >= MIN_LOADING_NS);
    bool wants_row = result != CUDA_SUCCESS || *failed || (is_tracked && call->decision.has_row);
    *failed = result != CUDA_SUCCESS;
    if (*failed)
        notes_describe_result(result);
    if (wants_row ? post_row(call, result) : !(is_tracked && call->decision.is_counted))
        return;
    tallies_count_host_call(&call->thread->tallies, call->entry, result,
                            call->stop_ns - call->start_ns);
}

static int64_t returned_ns(const struct driver_call *call) {
    return call->stop_ns + call->waited_ns - call->waited_before_ns;
}

static void note_stretch(struct program_thread *thread, int64_t start_ns, int64_t duration_ns) {
    int64_t excess_ns = stalls_excess_ns(duration_ns);
    if (!excess_ns)
        return;
    cost_meter_increase(&thread->cost.stalls_ns, excess_ns);
    stalls_post(&thread->records, thread->id, start_ns, duration_ns);
}

/* The recorder's time lies on both sides of the call as its row has it, which includes the waits.
 */
static void measure_cost(const struct driver_call *call) {
    struct program_thread *thread = call->thread;
    int64_t before_ns = call->start_ns - call->waited_before_ns - call->entered_ns;
    int64_t after_ns = clock_now_ns() - returned_ns(call);
    cost_meter_add(&thread->cost, call->decision.has_row,
                   call->cost_weight * (before_ns + after_ns));
    if (!call->decision.has_row)
        return;
    if (call->is_in_window && call->route.entry->role < ROLE_SYNC)
        cost_meter_add_to_octave(&thread->cost, before_ns + after_ns);
    note_stretch(thread, call->entered_ns, before_ns);
    note_stretch(thread, returned_ns(call), after_ns);
}

static void show_leaving(const struct driver_call *call) {
    uint32_t flags = (call->route.entry->role < ROLE_SYNC ? PULSE_HAS_LAUNCHED : 0) |
                     (call->thread->as_caller ? 0 : PULSE_IS_BACKWARD) |
                     (call->decision.is_counted ? PULSE_IS_COUNTED : 0) |
                     (call->is_in_window ? PULSE_IN_WINDOW : 0);
    pulse_leave_call(&call->thread->pulse, flags, call->cost_weight ? returned_ns(call) : 0);
}

CUresult call_leave(struct driver_call *call) {
    if (call->is_shown)
        call_in_progress_clear(&call->thread->in_progress);
    /* Once the driver has shut down, the program's late clean-up is bound to fail. */
    if (call->result != CUDA_ERROR_DEINITIALIZED)
        record_call(call);
    /* Opening the session is a cost of its own, paid once. */
    if (call->cost_weight && call->entry != ENTRY_Init)
        measure_cost(call);
    if (ends_stall(call))
        show_leaving(call);
    return call->result;
}

const struct used_stream *call_disturb_stream(const struct driver_call *call, CUstream stream) {
    if (phase_get() != PHASE_RUNNING || settings_get()->timing == TIMING_OFF)
        return NULL;
    const struct used_stream *used = call_get_stream(call, stream);
    if (used)
        timing_stream_disturbed(used->timing);
    return used;
}
