/* Memory in use keeps rising through the steady state, even at its lowest points. */
#include "analyzer/rules/reads.sql.h"
#include "analyzer/rules/rule.h"

#include <math.h>

/* Of what stayed live, for a place to be named. */
#define LEAST_PLACE_SHARE 0.25

/* Of a cache's early growth, that it must keep up late in the run. */
#define LEAST_KEPT_RATE 0.6

enum { LEAST_PARTS = 4, MOST_PARTS = 8, LEAST_STEPS_OF_CACHE = 6 };

/* Moments on the host that cut the steady state into parts with as many operations each. */
struct cuts {
    int64_t ns[MOST_PARTS + 1];
    size_t parts;
};

static struct cuts cut_run(const struct steady_state *steady) {
    size_t count = steady->operations.count;
    struct interval whole = steady->trace->selection;
    size_t steps = steady->steps->steady_count;
    struct cuts cuts = {.parts = steps ? MIN(steps, MOST_PARTS) : MOST_PARTS};
    for (size_t i = 0; i <= cuts.parts; i++) {
        const struct operation *op =
            count ? &steady->operations.items[MIN(i * count / cuts.parts, count - 1)] : NULL;
        cuts.ns[i] = !op ? whole.start_ns +
                               (whole.end_ns - whole.start_ns) / (int64_t)cuts.parts * (int64_t)i
                         : operation_submitted_ns(op);
    }
    return cuts;
}

/* Each part's lowest level. False if one of them falls. */
static bool read_levels(struct session *session, int64_t device, const struct cuts *cuts,
                        int64_t levels[MOST_PARTS]) {
    for (size_t i = 0; i < cuts->parts; i++) {
        levels[i] = session_run(session, SQL_LEAST_LIVE_BYTES,
                                VALUES(value_integer(device), value_integer(cuts->ns[i]),
                                       value_integer(cuts->ns[i + 1])));
        if (i && levels[i] < levels[i - 1])
            return false;
    }
    return true;
}

static double rise_between(const int64_t *levels, size_t from, size_t to) {
    while (from < to && levels[from] == UNKNOWN)
        from++;
    return (double)levels[to] - (double)levels[from];
}

/* Whether nearly every part adds to the level, the last among them. */
static bool rises_steadily(const int64_t *levels, size_t parts) {
    size_t rises = 0;
    for (size_t i = 1; i < parts; i++)
        rises += rise_between(levels, i - 1, i) > 0;
    return rise_between(levels, parts - 2, parts - 1) > 0 && 4 * rises >= 3 * (parts - 1);
}

/* A cache never shrinks, so it also rises through one long pass, and while it meets new sizes. That
 * slows down, and a leak does not. */
static bool outlasts_warm_up(const struct steady_state *steady, const int64_t *levels,
                             size_t parts) {
    size_t span = (parts - 1) / 2;
    return steady->steps->steady_count >= LEAST_STEPS_OF_CACHE &&
           rise_between(levels, parts - 1 - span, parts - 1) >=
               LEAST_KEPT_RATE * rise_between(levels, 0, span);
}

static void add_findings(struct session *session, struct findings *found, int64_t device,
                         const struct cuts *cuts, double rise_bytes, bool is_cached) {
    int64_t start_ns = cuts->ns[0], end_ns = cuts->ns[cuts->parts];
    double whole_bytes = rise_bytes * (double)cuts->parts / (double)(cuts->parts - 1);
    struct finding finding = {
        .ceiling_ns = NAN,
        .example = {device < 0 ? UNKNOWN : device, start_ns, end_ns},
        .severity = SEVERITY_HIGH,
        .evidence.memory_growth = {.device = device,
                                   .growth_bytes = whole_bytes,
                                   .is_cached = is_cached},
    };
    size_t first = found->list.count, places = 0;
    sqlite3_stmt *row = session_query(
        session, SQL_LEAKS,
        VALUES(value_integer(device), value_integer(start_ns), value_integer(end_ns)));
    for (; session_step(session, row); places++) {
        if (column_real(row, 2) < LEAST_PLACE_SHARE * column_real(row, 3))
            continue;
        struct finding own = finding;
        own.place.text = text_pool_add(&found->texts, column_text(row, 0));
        own.evidence.memory_growth.leaks = column_real(row, 1);
        own.evidence.memory_growth.leaked_bytes = column_real(row, 2);
        ARRAY_PUSH(found->list, own);
    }
    finding.evidence.memory_growth.thin_places = places;
    if (found->list.count == first)
        ARRAY_PUSH(found->list, finding);
}

void rule_memory_growth(const struct rule_input *input, struct findings *found) {
    const struct steady_state *steady = input->steady;
    struct session *session = steady->trace->session;
    struct cuts cuts = cut_run(steady);
    sqlite3_stmt *row = session_query(session, SQL_WATCHED_MEMORIES,
                                      VALUES(value_integer(steady->trace->filter->device)));
    while (session_step(session, row)) {
        int64_t device = column_integer(row, 0);
        int64_t levels[MOST_PARTS];
        if (cuts.parts < LEAST_PARTS || !read_levels(session, device, &cuts, levels) ||
            !rises_steadily(levels, cuts.parts))
            continue;
        bool is_cached = session_run(session, SQL_IS_GROWTH_CACHED,
                                     VALUES(value_integer(device), value_integer(cuts.ns[0]),
                                            value_integer(cuts.ns[cuts.parts]))) == 1;
        if (!is_cached || outlasts_warm_up(steady, levels, cuts.parts))
            add_findings(session, found, device, &cuts, rise_between(levels, 0, cuts.parts - 1),
                         is_cached);
    }
}
