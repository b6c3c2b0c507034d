#include "analyzer/analysis/places/blame.h"

#include "analyzer/trace/sort.h"

/* How far back to look for the allocation behind a gap, past other threads' calls. */
enum { MOST_CALLS_BACK = 16 };

/* The longest allocation or free that touches the gap. */
static const struct site *allocation_in(const struct trace *trace, const struct idle_gap *gap) {
    const struct host_call *best = NULL;
    size_t end = COUNT_BELOW(trace->calls, gap->end_ns);
    for (size_t i = end; i > 0 && end - i < MOST_CALLS_BACK; i--) {
        const struct host_call *call = &trace->calls.items[i - 1];
        if (call->site->call_kind != CALL_SYNC && call->end_ns >= gap->start_ns &&
            (!best || call->end_ns - call->start_ns > best->end_ns - best->start_ns))
            best = call;
    }
    return best ? best->site : idle_gap_neighbour(gap)->site;
}

const struct site *blame_site(const struct trace *trace, const struct idle_gap *gap,
                              enum idle_cause cause, const struct site *next) {
    const struct operation *previous = gap->previous;
    if (cause == IDLE_ALLOCATION)
        return allocation_in(trace, gap);
    if (cause == IDLE_SYNC && gap->wait)
        return gap->wait->site;
    if (cause == IDLE_SYNC && operation_was_awaited(previous))
        return previous->site;
    /* A copy to pageable memory goes on in its call after the device is done. */
    if (cause == IDLE_COPY_CALL && previous && previous->site->activity->kind == OPERATION_COPY &&
        previous->call_ns != UNKNOWN &&
        2 * (previous->return_ns - gap->start_ns) >= gap->cause_ns[cause])
        return previous->site;
    return next;
}
