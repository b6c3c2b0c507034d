/* An operation or a call had made no progress for a long time when the session ended. */
#include "analyzer/rules/queries.sql.h"
#include "analyzer/rules/reads.sql.h"
#include "analyzer/rules/rule.h"
#include "analyzer/trace/load.h"

#include <math.h>

/* The recorder stores an operation as pending after a second, at a commit that may come sooner. */
#define STUCK_OPERATION_NS (NS_PER_S * 3 / 4)
#define STUCK_CALL_NS (2 * NS_PER_S)

struct open_call {
    const char *api, *location;
    int64_t start_ns;
};

static struct open_call oldest_open_call(struct analysis *analysis) {
    struct open_call call = {0};
    sqlite3_stmt *row = session_query(analysis->session, SQL_OLDEST_OPEN_CALL, NO_VALUES);
    while (session_step(analysis->session, row))
        call = (struct open_call){analysis_intern(analysis, column_text(row, 0)),
                                  analysis_intern(analysis, column_text(row, 1)),
                                  load_moment(analysis, column_integer(row, 2))};
    return call;
}

/* How long it has been first in its stream, or 0 if others like it have taken about as long. */
static int64_t stuck_ns(const struct analysis *analysis, const struct operation *pending) {
    const struct activity *activity = pending->site->activity;
    int64_t since_ns = pending->start_ns, longest_ns = 0;
    ARRAY_EACH (op, analysis->operations) {
        if (op->site->activity->device == activity->device &&
            op->site->stream == pending->site->stream)
            since_ns = MAX(since_ns, op->end_ns);
        if (op->site->activity->by_shape == activity->by_shape)
            longest_ns = MAX(longest_ns, op->duration_ns);
    }
    int64_t waited_ns = analysis->lifetime.end_ns - since_ns;
    return waited_ns > 2 * longest_ns ? waited_ns : 0;
}

/* Only the oldest of each stream can be the one that is stuck. */
static const struct operation *find_stuck(const struct analysis *analysis, int64_t *for_ns,
                                          size_t *pending) {
    struct map streams = {0};
    const struct operation *stuck = NULL;
    ARRAY_EACH (op, analysis->untimed) {
        if (!(op->flags & OPERATION_PENDING) || op->flags & OPERATION_SUSPECT)
            continue;
        ++*pending;
        bool is_oldest = false;
        int64_t key[] = {op->site->activity->device->number, op->site->stream};
        memory_check(map_put(&streams, key, sizeof key, 0, &is_oldest));
        if (is_oldest && !stuck && (*for_ns = stuck_ns(analysis, op)) >= STUCK_OPERATION_NS)
            stuck = op;
    }
    map_clear(&streams);
    return stuck;
}

static void describe_operation(const struct rule_context *context, const struct operation *stuck,
                               int64_t for_ns, size_t pending, struct finding *finding) {
    const struct activity *activity = stuck->site->activity;
    const char *where = location_of(stuck->site->caller, stuck->site->range);
    finding->location = memory_copy_text(activity->name);
    finding->is_kernel = true;
    finding->example.device = activity->device->number;
    finding->example.start_ns = stuck->start_ns;
    words_append(&finding->evidence, "%s%s%s%s had not been seen to finish after %s",
                 rule_name(context, activity->name), where ? ", from " : "", where ? where : "",
                 where ? "," : "", words_duration((double)for_ns).text);
    if (pending > 1)
        words_append(&finding->evidence, ", nor had %s, any of which may be the one that is stuck",
                     words_counted((double)pending - 1, "other operation").text);
    words_append(&finding->evidence, ".");
    finding->recommendation = memory_copy_text(
        activity->is_communication
            ? "A collective waits for every rank. Report on all of them: the one that is not in it "
              "has died, is stuck elsewhere, or calls collectives in another order."
            : "Look in it for a loop that never ends or a barrier that some threads miss, and "
              "before it for an event that never comes. cuda-gdb -p PID shows where it is.");
}

void rule_hang(struct rule_context *context) {
    struct analysis *analysis = context->analysis;
    int64_t for_ns = 0, end_ns = analysis->lifetime.end_ns;
    size_t pending = 0;
    const struct operation *stuck = find_stuck(analysis, &for_ns, &pending);
    struct open_call call = oldest_open_call(analysis);
    int64_t progress_ns = call.start_ns;
    for (size_t i = 0; call.api && i < analysis->operations.count; i++)
        progress_ns = MAX(progress_ns, analysis->operations.items[i].end_ns);
    if (!stuck && (pending || !call.api || end_ns - progress_ns < STUCK_CALL_NS))
        return;
    struct finding finding = {.ceiling_ns = NAN,
                              .query = rule_query(context, SQL_EVIDENCE_UNFINISHED),
                              .example = {UNKNOWN, call.start_ns, end_ns}};
    if (stuck) {
        describe_operation(context, stuck, for_ns, pending, &finding);
    } else {
        finding.location = memory_copy_text(call.location ? call.location : call.api);
        finding.recommendation = memory_copy_text(
            "No operation is known to be stuck. Record with --timing all to see which one the call "
            "waits for, or attach cuda-gdb -p PID.");
    }
    if (call.api)
        words_append(&finding.evidence, "%sThe host had been in %s%s%s for %s.", stuck ? " " : "",
                     call.api, call.location ? " at " : "", call.location ? call.location : "",
                     words_duration((double)MAX(end_ns - call.start_ns, 0)).text);
    rule_report(context, finding);
}
