/* The least memory in use keeps rising through the steady state. */
#include "analyzer/rules/queries.sql.h"
#include "analyzer/rules/reads.sql.h"
#include "analyzer/rules/rule.h"

#include <inttypes.h>
#include <math.h>

enum { LEAST_PARTS = 4, MOST_PARTS = 8 };

/* Moments on the host that cut the steady state into parts with as many operations each. */
struct cuts {
    int64_t ns[MOST_PARTS + 1];
    size_t parts;
};

static struct cuts cut_run(const struct rule_context *context) {
    const struct operation_span *span = &context->operations;
    struct interval whole = context->analysis->selection;
    size_t steps = context->steps->steady_count;
    struct cuts cuts = {.parts = steps ? MIN(steps, MOST_PARTS) : MOST_PARTS};
    for (size_t i = 0; i <= cuts.parts; i++) {
        const struct operation *op =
            span->count ? &span->items[MIN(i * span->count / cuts.parts, span->count - 1)] : NULL;
        cuts.ns[i] = !op ? whole.start_ns +
                               (whole.end_ns - whole.start_ns) / (int64_t)cuts.parts * (int64_t)i
                         : operation_submitted_ns(op);
    }
    return cuts;
}

/* The rise from the first part's lowest level to the last's, if nearly every part adds to it. */
static double steady_rise(struct session *session, int64_t device, const struct cuts *cuts) {
    int64_t first = UNKNOWN, last = UNKNOWN;
    size_t rises = 0;
    bool rises_at_end = false;
    for (size_t i = 0; i < cuts->parts; i++) {
        int64_t least = session_run(session, SQL_LEAST_LIVE_BYTES,
                                    VALUES(value_integer(device), value_integer(cuts->ns[i]),
                                           value_integer(cuts->ns[i + 1])));
        if (least < last)
            return 0;
        rises_at_end = last != UNKNOWN && least > last;
        rises += rises_at_end;
        first = first == UNKNOWN ? least : first;
        last = least;
    }
    return rises_at_end && 4 * rises >= 3 * (cuts->parts - 1) ? (double)last - (double)first : 0;
}

static void report_growth(struct rule_context *context, int64_t device, const struct cuts *cuts,
                          double rise_bytes) {
    struct session *session = context->analysis->session;
    int64_t start_ns = cuts->ns[0], end_ns = cuts->ns[cuts->parts];
    double whole_bytes = rise_bytes * (double)cuts->parts / (double)(cuts->parts - 1);
    struct finding finding = {
        .ceiling_ns = NAN,
        .severity = "high",
        .evidence = device < 0 ? memory_format("Pinned host memory")
                               : memory_format("Memory on device %" PRId64, device),
        .recommendation =
            memory_copy_text("Free what each round allocates, or allocate it once and "
                             "reuse it. Look for a list or cache that keeps results."),
        .query = rule_query(context, SQL_EVIDENCE_MEMORY, (long long)device, (long long)start_ns,
                            (long long)end_ns),
        .example = {device < 0 ? UNKNOWN : device, start_ns, end_ns},
    };
    words_append(&finding.evidence, " grows by about %s%s, and never falls back.",
                 words_bytes(rule_each_step(context, whole_bytes)).text,
                 context->steps->steady_count ? rule_a_step(context) : " over the run");
    sqlite3_stmt *row = session_query(
        session, SQL_LARGEST_LEAK,
        VALUES(value_integer(device), value_integer(start_ns), value_integer(end_ns)));
    while (session_step(session, row)) {
        finding.location = memory_copy_text(column_text(row, 0));
        words_append(&finding.evidence, " %s%s, %s in all, stayed live.",
                     words_counted(column_real(row, 1), "allocation").text,
                     finding.location ? " there" : "", words_bytes(column_real(row, 2)).text);
    }
    rule_report(context, finding);
}

void rule_memory_growth(struct rule_context *context) {
    struct session *session = context->analysis->session;
    struct cuts cuts = cut_run(context);
    sqlite3_stmt *row = session_query(session, SQL_WATCHED_MEMORIES,
                                      VALUES(value_integer(context->analysis->filter->device)));
    while (session_step(session, row)) {
        int64_t device = column_integer(row, 0);
        double rise_bytes = cuts.parts >= LEAST_PARTS ? steady_rise(session, device, &cuts) : 0;
        if (rise_bytes > 0)
            report_growth(context, device, &cuts, rise_bytes);
    }
}
