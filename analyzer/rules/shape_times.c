#include "analyzer/rules/shape_times.h"

/* The kernel that ends last so far on a device, and how much of it no other has overlapped. */
struct running {
    const struct operation *op;
    int64_t alone_ns, overlapped_until_ns;
};

static void credit(shape_time_list *times, const struct fusions *fusions,
                   const struct operation *op, int64_t alone_ns) {
    const struct activity *activity = op->site->activity;
    if (activity->is_communication || op->flags & OPERATION_FIRST_LAUNCH)
        return;
    struct shape_time *time = &times->items[activity->by_shape->index];
    const struct site *other = time->longest ? time->longest->site : op->site;
    time->has_several_places |=
        caller_location(other->caller, NULL) != caller_location(op->site->caller, NULL);
    time->has_several_streams |= other->stream != op->site->stream;
    time->launches++;
    time->total_ns += op->duration_ns;
    if (!fusions_claim(fusions, op))
        time->improvable_ns += MAX(alone_ns - TIMING_FLOOR_NS / 2, 0);
    if (!time->longest || op->duration_ns > time->longest->duration_ns)
        time->longest = op;
}

static void add_kernel(shape_time_list *times, const struct fusions *fusions, struct running *last,
                       const struct operation *op) {
    int64_t shared_until_ns = op->start_ns;
    if (last->op && last->op->end_ns > op->start_ns) {
        shared_until_ns = MIN(last->op->end_ns, op->end_ns);
        last->alone_ns -= MAX(shared_until_ns - MAX(op->start_ns, last->overlapped_until_ns), 0);
        last->overlapped_until_ns = MAX(last->overlapped_until_ns, shared_until_ns);
        if (op->end_ns <= last->op->end_ns) {
            credit(times, fusions, op, 0);
            return;
        }
    }
    if (last->op)
        credit(times, fusions, last->op, last->alone_ns);
    *last = (struct running){op, op->end_ns - shared_until_ns, shared_until_ns};
}

shape_time_list shape_times_measure(const struct steady_state *steady,
                                    const struct fusions *fusions) {
    const struct trace *trace = steady->trace;
    shape_time_list times = {0};
    ARRAY_EACH (shape, trace->shapes)
        ARRAY_PUSH(times, (struct shape_time){.activity = (*shape)->activity});
    if (!times.items)
        return times;
    struct running *running = memory_zeroed(trace->devices.count, sizeof *running);
    ARRAY_EACH (op, steady->operations)
        if (op->site->activity->kind == OPERATION_KERNEL)
            add_kernel(&times, fusions, &running[op->site->activity->device->index], op);
    for (size_t i = 0; i < trace->devices.count; i++)
        if (running[i].op)
            credit(&times, fusions, running[i].op, running[i].alone_ns);
    free(running);
    return times;
}
