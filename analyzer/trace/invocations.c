#include "analyzer/trace/invocations.h"

#include "analyzer/trace/unseen.h"

enum { PAGE_IDS = 64 };

struct invocation {
    const struct site *leader;
    int64_t leader_ns, total_ns;
    bool is_whole;
};

static size_t *position_of(struct invocations *invocations, int64_t id) {
    uint64_t page = (uint64_t)id / PAGE_IDS;
    size_t *positions = memory_check(
        map_put(&invocations->pages, &page, sizeof page, PAGE_IDS * sizeof *positions, NULL));
    return &positions[(uint64_t)id % PAGE_IDS];
}

static bool is_kernel(const struct site *site) {
    return site->activity->kind == OPERATION_KERNEL;
}

bool invocations_add(struct invocations *invocations, int64_t id, const struct operation *op) {
    size_t *position = position_of(invocations, id);
    bool is_first = !*position;
    if (op->flags & (OPERATION_EXCLUDED | OPERATION_REFUSED)) {
        if (!is_first)
            invocations->list.items[*position - 1].is_whole = false;
        return false;
    }
    if (is_first) {
        ARRAY_PUSH(invocations->list, (struct invocation){op->site, UNKNOWN, 0, true});
        *position = invocations->list.count;
    }
    struct invocation *call = &invocations->list.items[*position - 1];
    int rank = is_kernel(op->site) - is_kernel(call->leader);
    if (rank > 0 || (rank == 0 && op->duration_ns > call->leader_ns)) {
        call->leader = op->site;
        call->leader_ns = op->duration_ns;
    }
    call->total_ns += MAX(op->duration_ns, 0);
    call->is_whole &= op->duration_ns != UNKNOWN && !(op->flags & OPERATION_INTERLEAVED);
    return is_first;
}

void invocations_finish(struct invocations *invocations, struct trace *trace) {
    ARRAY_EACH (call, invocations->list) {
        struct led_calls *led = &trace->sites.items[call->leader->index]->led;
        led->count++;
        if (call->is_whole && is_kernel(call->leader)) {
            led->whole_count++;
            led->whole_ns += call->total_ns;
        }
    }
    ARRAY_FREE(invocations->list);
    map_clear(&invocations->pages);
}
