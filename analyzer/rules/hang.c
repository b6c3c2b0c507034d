/* An operation or a call had made no progress for a long time when the session ended. */
#include "analyzer/rules/reads.sql.h"
#include "analyzer/rules/rule.h"
#include "analyzer/trace/checked.h"

#include <math.h>

/* The recorder stores an operation as pending after a second, at a commit that may come sooner. */
#define STUCK_OPERATION_NS (NS_PER_S * 3 / 4)
#define STUCK_CALL_NS (2 * NS_PER_S)

struct blocked_call {
    const char *api, *location;
    int64_t start_ns;
};

static struct blocked_call oldest_open_call(const struct trace *trace, struct text_pool *texts) {
    struct blocked_call call = {0};
    sqlite3_stmt *row = session_query(trace->session, SQL_OLDEST_OPEN_CALL, NO_VALUES);
    while (session_step(trace->session, row))
        call = (struct blocked_call){text_pool_add(texts, column_text(row, 0)),
                                     text_pool_add(texts, column_text(row, 1)),
                                     checked_moment(trace, column_integer(row, 2))};
    return call;
}

/* How long it has been at the head of its stream; or 0 if that is no more than twice the longest
 * finished operation of its shape. */
static int64_t stuck_ns(const struct trace *trace, const struct operation *pending) {
    const struct activity *activity = pending->site->activity;
    int64_t since_ns = pending->start_ns, longest_ns = 0;
    ARRAY_EACH (op, trace->operations) {
        if (op->site->activity->device == activity->device &&
            op->site->stream == pending->site->stream)
            since_ns = MAX(since_ns, op->end_ns);
        if (op->site->activity->by_shape == activity->by_shape)
            longest_ns = MAX(longest_ns, op->duration_ns);
    }
    int64_t waited_ns = trace->lifetime.end_ns - since_ns;
    return waited_ns > 2 * longest_ns ? waited_ns : 0;
}

/* Only the oldest of each stream can be the one that is stuck. */
static const struct operation *find_stuck(const struct trace *trace, int64_t *for_ns,
                                          size_t *pending) {
    struct map streams = {0};
    const struct operation *stuck = NULL;
    ARRAY_EACH (op, trace->untimed) {
        if (!(op->flags & OPERATION_PENDING) || op->flags & OPERATION_SUSPECT)
            continue;
        ++*pending;
        bool is_oldest = false;
        int64_t key[] = {op->site->activity->device->number, op->site->stream};
        memory_check(map_put(&streams, key, sizeof key, 0, &is_oldest));
        if (is_oldest && !stuck && (*for_ns = stuck_ns(trace, op)) >= STUCK_OPERATION_NS)
            stuck = op;
    }
    map_clear(&streams);
    return stuck;
}

void rule_hang(const struct rule_input *input, struct findings *found) {
    const struct trace *trace = input->steady->trace;
    int64_t for_ns = 0, end_ns = trace->lifetime.end_ns;
    size_t pending = 0;
    const struct operation *stuck = find_stuck(trace, &for_ns, &pending);
    struct blocked_call call = oldest_open_call(trace, &found->texts);
    int64_t progress_ns = call.start_ns;
    for (size_t i = 0; call.api && i < trace->operations.count; i++)
        progress_ns = MAX(progress_ns, trace->operations.items[i].end_ns);
    if (!stuck && (pending || !call.api || end_ns - progress_ns < STUCK_CALL_NS))
        return;
    struct finding finding = {
        .ceiling_ns = NAN,
        .place.text = call.location ? call.location : call.api,
        .example = {UNKNOWN, call.start_ns, end_ns},
        .severity = SEVERITY_CRITICAL,
        .evidence.hang = {.stuck = stuck,
                          .stuck_ns = for_ns,
                          .pending = pending,
                          .call_api = call.api,
                          .call_location = call.location,
                          .call_ns = MAX(end_ns - call.start_ns, 0)},
    };
    if (stuck) {
        finding.place =
            (struct finding_place){.kind = PLACE_OPERATION, .text = stuck->site->activity->name};
        finding.example =
            (struct example){stuck->site->activity->device->number, stuck->start_ns, end_ns};
    }
    ARRAY_PUSH(found->list, finding);
}
