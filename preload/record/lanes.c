#include "preload/record/lanes.h"

#include "preload/record/harvester.h"
#include "preload/record/recorder.h"

#include <stdlib.h>

enum { UNDER_WAY_BITS = 20, SWEEP_EVERY = 64 };
#define ONE_TICKET (UINT64_C(1) << UNDER_WAY_BITS)

static _Atomic uint32_t breaks;
static atomic_bool captures_expected;

static bool is_stale(const struct lane *lane) {
    return lane->stream->destroyed || lane->context->ended;
}

static void retire(struct thread *thread, struct lane **held) {
    thread->last_lane = NULL;
    streams_release((*held)->stream);
    harvester_retire(*held);
    map_remove(&thread->lanes, held);
}

void lanes_retire_all(struct thread *thread) {
    MAP_EACH (struct lane *, held, &thread->lanes)
        retire(thread, held);
}

static struct lane *add(struct thread *thread, CUstream handle, const void *key, size_t key_size) {
    if (map_count(&thread->lanes) % SWEEP_EVERY == SWEEP_EVERY - 1)
        MAP_EACH (struct lane *, held, &thread->lanes)
            if (is_stale(*held))
                retire(thread, held);
    struct stream *stream = streams_acquire(handle);
    if (!stream)
        return NULL;
    struct lane *lane = calloc(1, sizeof *lane);
    struct lane **held = lane ? map_put(&thread->lanes, key, key_size, sizeof *held, NULL) : NULL;
    if (!held) {
        free(lane);
        streams_release(stream);
        return NULL;
    }
    *lane = (struct lane){
        .thread = thread, .handle = handle, .context = stream->context, .stream = stream};
    return *held = lane;
}

struct lane *lanes_get(const struct call *call, CUstream stream) {
    CUstream handle = call_stream(call, stream);
    bool is_default = handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
    const void *key[] = {handle, is_default ? driver_current_context() : NULL};
    struct lane *last = call->thread->last_lane;
    if (last && last->handle == handle && (!is_default || last->context->handle == key[1]) &&
        !is_stale(last))
        return last;
    struct lane **held = map_get(&call->thread->lanes, key, sizeof key);
    if (held && !is_stale(*held))
        return call->thread->last_lane = *held;
    if (held)
        retire(call->thread, held);
    /* Some questions about a capturing stream spoil its capture, and NVIDIA lists none as safe. */
    return lanes_is_capturing(call, stream) ? NULL : add(call->thread, handle, key, sizeof key);
}

/* The legacy stream and the blocking ones wait for each other, so their work is in each other's
 * way. Blocking streams keep no common count, as their threads would contend for it. */
struct turn lanes_enter(struct lane *lane) {
    struct stream *stream = lane->stream;
    uint64_t traffic = atomic_fetch_add(&stream->traffic, ONE_TICKET + 1);
    struct turn turn = {
        .ticket = (traffic >> UNDER_WAY_BITS) + 1,
        .legacy_ticket = stream->blocking ? lane->context->legacy_stream.traffic : 0,
        .breaks = breaks,
        .interleaved = traffic % ONE_TICKET != 0,
    };
    turn.follows_directly = lane->has_end_event && !turn.interleaved &&
                            turn.ticket == lane->ticket + 1 && turn.breaks == lane->breaks &&
                            turn.legacy_ticket == lane->legacy_ticket &&
                            (stream->number || !lane->context->has_blocking_stream);
    return turn;
}

void lanes_leave(struct lane *lane, struct turn *turn) {
    turn->interleaved |=
        atomic_fetch_sub(&lane->stream->traffic, 1) >> UNDER_WAY_BITS != turn->ticket;
}

void lanes_break(const struct call *call, CUstream stream) {
    struct lane *lane = recorder_phase == PHASE_RUNNING && recorder_settings()->timing != TIMING_OFF
                            ? lanes_get(call, stream)
                            : NULL;
    if (lane)
        lane->stream->traffic += ONE_TICKET;
}

void lanes_break_all(void) {
    breaks++;
}

bool lanes_is_capturing(const struct call *call, CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return captures_expected &&
           driver->stream_is_capturing(call_stream(call, stream), &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void lanes_expect_captures(void) {
    captures_expected = true;
}
