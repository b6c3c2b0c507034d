#include "analyzer/trace/load.h"

#include "analyzer/trace/interleaved.h"
#include "analyzer/trace/load.sql.h"
#include "analyzer/trace/sort.h"

#include <string.h>

#define STALL_NS NS_PER_MS

enum { OPERATION_EXCLUDED = 1 << 30, STORED_FLAGS = (1 << 24) - 1, RECENT_SITES = 1024 };

/* The first columns of each query. A host call has its entry point's name for an activity. */
struct site_key {
    int64_t activity_or_api_id, stack_id, range_id, thread, stream, arguments_id;
    int64_t call_kind; /* UNKNOWN for an operation. */
};

struct loader {
    struct analysis *analysis;
    bool excluded; /* The rows now coming fail the filter, and only tell who was busy. */
    struct map sites;
    struct site **recent[RECENT_SITES]; /* Values of `sites`, found faster. */
    struct intervals active;            /* The host's calls, with gaps too short to be stalls. */
    struct interval extent;
    int64_t total_ns, total_call_ns, total_bytes;
};

static int64_t integer_of(sqlite3_value *value) {
    int64_t integer = sqlite3_value_int64(value);
    return integer == 0 && sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : integer;
}

static struct site *new_site(struct analysis *analysis, const struct site_key *key) {
    struct site *site = memory_zeroed(1, sizeof *site);
    *site = (struct site){.index = analysis->sites.count,
                          .caller = analysis_caller(analysis, key->stack_id),
                          .range = analysis_range(analysis, key->range_id),
                          .thread = key->thread,
                          .stream = key->stream,
                          .arguments_id = key->arguments_id};
    if (key->call_kind == UNKNOWN) {
        site->activity = analysis_activity(analysis, key->activity_or_api_id);
        site->api = site->activity ? site->activity->api : NULL;
    } else {
        site->call_kind = (enum call_kind)key->call_kind;
        const char *name = load_name(analysis, key->activity_or_api_id);
        site->api = name ? name : "an unnamed call";
    }
    if (site->caller && site->caller->api)
        site->api = site->caller->api;
    ARRAY_PUSH(analysis->sites, site);
    return site;
}

static const struct site *site_of(struct loader *loader, const struct site_key *key) {
    uint64_t mix = (uint64_t)key->activity_or_api_id + 37 * (uint64_t)key->stack_id +
                   101 * (uint64_t)key->range_id + 11 * (uint64_t)key->thread;
    struct site ***recent = &loader->recent[mix % RECENT_SITES];
    if (!*recent || memcmp(map_key(*recent), key, sizeof *key) != 0) {
        *recent = memory_check(map_put(&loader->sites, key, sizeof *key, sizeof **recent, NULL));
        if (!**recent)
            **recent = new_site(loader->analysis, key);
    }
    return **recent;
}

static void extend(struct loader *loader, int64_t start_ns, int64_t end_ns) {
    loader->extent.start_ns = MIN(loader->extent.start_ns, start_ns);
    loader->extent.end_ns = MAX(loader->extent.end_ns, load_moment(loader->analysis, end_ns));
}

static void note_operation_call(struct loader *loader, const struct operation *operation) {
    struct host_activity *host = &loader->analysis->host_activity;
    extend(loader, operation->call_ns, operation->return_ns);
    intervals_add(&loader->active, operation->call_ns, operation->return_ns);
    if (operation->site->activity->kind == OPERATION_COPY)
        intervals_add(&host->blocked, operation->call_ns, operation->return_ns);
    if (operation_was_awaited(operation))
        intervals_add(&host->waiting, operation->call_ns, operation->return_ns);
}

/* Rows arrive as the arguments of a function, which costs half as much as stepping to each. */
static void take_operation(sqlite3_context *context, int count, sqlite3_value **values) {
    struct loader *loader = sqlite3_user_data(context);
    struct analysis *analysis = loader->analysis;
    int64_t n[13] = {0};
    for (int i = 0; i < count; i++)
        n[i] = integer_of(values[i]);
    int64_t call_duration_ns = load_amount(analysis, n[7], &loader->total_call_ns);
    struct operation op = {
        .site = site_of(loader, &(struct site_key){n[0], n[1], n[2], n[3], n[4], n[5], UNKNOWN}),
        .call_ns = load_moment(analysis, n[6]),
        .start_ns = load_moment(analysis, n[8]),
        .duration_ns = load_amount(analysis, n[9], &loader->total_ns),
        .bytes = load_amount(analysis, n[10], &loader->total_bytes),
        .flags = (int32_t)(n[11] & STORED_FLAGS) | (loader->excluded ? OPERATION_EXCLUDED : 0),
        .result = (int32_t)n[12],
    };
    if (!op.site->activity) {
        session_fail(analysis->session, "the file is damaged (an operation has no activity)");
        return;
    }
    op.return_ns = op.call_ns + MAX(op.call_ns == UNKNOWN ? 0 : call_duration_ns, 0);
    if (op.start_ns != UNKNOWN && op.duration_ns != UNKNOWN && !(op.flags & OPERATION_REFUSED)) {
        op.end_ns = op.start_ns + op.duration_ns;
        extend(loader, op.start_ns, op.end_ns);
        if (op.flags & OPERATION_IDLE_STREAM && !(op.flags & OPERATION_BLOCKING) &&
            !operation_was_awaited(&op))
            op.start_ns = MIN(MAX(op.start_ns, op.return_ns), op.end_ns);
        analysis->longest_trim_ns =
            MAX(analysis->longest_trim_ns, op.duration_ns - (op.end_ns - op.start_ns));
        ARRAY_PUSH(analysis->operations, op);
    } else if (!loader->excluded) {
        op.start_ns = op.end_ns = op.call_ns;
        op.duration_ns = UNKNOWN;
        ARRAY_PUSH(analysis->untimed, op);
    }
    if (op.call_ns != UNKNOWN)
        note_operation_call(loader, &op);
}

static void take_call(sqlite3_context *context, int count, sqlite3_value **values) {
    struct loader *loader = sqlite3_user_data(context);
    struct analysis *analysis = loader->analysis;
    int64_t n[8] = {0};
    for (int i = 0; i < count; i++)
        n[i] = integer_of(values[i]);
    int64_t start_ns = load_moment(analysis, n[5]);
    int64_t duration_ns = load_amount(analysis, n[6], &loader->total_call_ns);
    analysis->has_failed_calls |= n[7] != 0;
    if (start_ns == UNKNOWN || duration_ns == UNKNOWN || n[4] < CALL_SYNC || n[4] > CALL_FREE)
        return;
    struct host_call call = {
        start_ns, start_ns + duration_ns,
        site_of(loader, &(struct site_key){n[0], n[1], n[2], n[3], UNKNOWN, UNKNOWN, n[4]})};
    struct host_activity *host = &analysis->host_activity;
    extend(loader, call.start_ns, call.end_ns);
    intervals_add(&loader->active, call.start_ns, call.end_ns);
    if (n[4] != CALL_SYNC || loader->excluded)
        intervals_add(n[4] == CALL_SYNC ? &host->waiting : &host->allocating, start_ns,
                      call.end_ns);
    if (!loader->excluded)
        ARRAY_PUSH(analysis->calls, call);
}

static void give_nothing(sqlite3_context *context) {
    sqlite3_result_null(context);
}

static void scan(struct loader *loader) {
    struct session *session = loader->analysis->session;
    sqlite3 *database = session_database(session);
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    sqlite3_create_function(database, "take_operation", 13, flags, loader, NULL, take_operation,
                            give_nothing);
    sqlite3_create_function(database, "take_call", 8, flags, loader, NULL, take_call, give_nothing);
    session_run(session, SQL_LOAD_OPERATIONS, NO_VALUES);
    session_run(session, SQL_LOAD_CALLS, NO_VALUES);
    if (filter_narrows(loader->analysis->filter)) {
        loader->excluded = true;
        session_run(session, SQL_LOAD_EXCLUDED_OPERATIONS, NO_VALUES);
        session_run(session, SQL_LOAD_EXCLUDED_CALLS, NO_VALUES);
    }
}

static void settle_lifetime(struct analysis *analysis, struct interval extent) {
    struct interval *life = &analysis->lifetime;
    if (life->start_ns == UNKNOWN)
        life->start_ns = extent.start_ns <= extent.end_ns ? extent.start_ns : 0;
    analysis->selection = filter_interval(analysis->filter, life->start_ns);
    life->start_ns = MIN(life->start_ns, extent.start_ns);
    life->end_ns = MAX(MAX(life->end_ns, extent.end_ns), life->start_ns);
    struct interval *part = &analysis->selection;
    part->start_ns = MIN(MAX(part->start_ns, life->start_ns), life->end_ns);
    part->end_ns = MAX(MIN(part->end_ns, life->end_ns), part->start_ns);
    ARRAY_EACH (operation, analysis->untimed)
        if (operation->call_ns == UNKNOWN)
            operation->start_ns = operation->end_ns = part->start_ns;
}

static void settle_host_activity(struct analysis *analysis, struct intervals *active) {
    struct host_activity *host = &analysis->host_activity;
    intervals_add(active, analysis->lifetime.start_ns, analysis->lifetime.start_ns);
    intervals_settle(active);
    for (size_t i = 1; i < active->list.count; i++)
        ARRAY_PUSH(host->stalled.list, (struct interval){active->list.items[i - 1].end_ns,
                                                         active->list.items[i].start_ns});
    intervals_settle(&host->allocating);
    ARRAY_EACH (call, host->allocating.list)
        intervals_add(&host->blocked, call->start_ns, call->end_ns);
    intervals_settle(&host->blocked);
    intervals_settle(&host->waiting);
}

/* Drops the excluded operations, and flags those before which something unseen may have run. */
static void mark_hidden_work(struct analysis *analysis) {
    struct state {
        int64_t shown_until_ns, excluded_until_ns;
        bool after_untimed, after_pending;
    } *states = memory_zeroed(analysis->devices.count, sizeof *states);
    for (size_t i = 0; i < analysis->devices.count; i++)
        states[i].shown_until_ns = states[i].excluded_until_ns = INT64_MIN;
    size_t kept = 0, next_untimed = 0;
    ARRAY_EACH (op, analysis->operations) {
        for (; next_untimed < analysis->untimed.count; next_untimed++) {
            const struct operation *untimed = &analysis->untimed.items[next_untimed];
            if (untimed->start_ns > op->start_ns)
                break;
            struct state *state = &states[untimed->site->activity->device->index];
            state->after_untimed |= !(untimed->flags & OPERATION_REFUSED);
            state->after_pending |= (untimed->flags & OPERATION_PENDING) != 0;
        }
        struct state *state = &states[op->site->activity->device->index];
        if (op->flags & OPERATION_EXCLUDED) {
            state->excluded_until_ns = MAX(state->excluded_until_ns, op->end_ns);
            continue;
        }
        if (state->excluded_until_ns > state->shown_until_ns)
            op->flags |= OPERATION_AFTER_EXCLUDED;
        if (state->after_untimed || state->after_pending)
            op->flags |= OPERATION_AFTER_UNTIMED;
        state->after_untimed = false;
        state->shown_until_ns = MAX(state->shown_until_ns, op->end_ns);
        analysis->operations.items[kept++] = *op;
    }
    analysis->operations.count = kept;
    free(states);
}

static void load_windows(struct analysis *analysis) {
    sqlite3_stmt *row = session_query(analysis->session, SQL_LOAD_WINDOWS, NO_VALUES);
    while (session_step(analysis->session, row)) {
        int64_t start_ns = load_moment(analysis, column_integer(row, 0));
        int64_t end_ns = load_moment(analysis, column_integer(row, 1));
        if (start_ns != UNKNOWN && end_ns >= start_ns)
            intervals_add(&analysis->windows, start_ns, end_ns);
    }
    intervals_settle(&analysis->windows);
    const struct intervals *windows = &analysis->windows;
    size_t hint = 0;
    for (size_t i = 0; windows->list.count && i < analysis->operations.count; i++) {
        struct operation *op = &analysis->operations.items[i];
        if (op->call_ns == UNKNOWN)
            continue;
        size_t at = intervals_seek(windows, &hint, op->call_ns);
        if (at == windows->list.count || windows->list.items[at].start_ns > op->call_ns)
            op->flags |= OPERATION_SPOT_CHECK;
        analysis->has_spot_checks |= (op->flags & OPERATION_SPOT_CHECK) != 0;
    }
}

void load_timeline(struct analysis *analysis) {
    struct loader loader = {.analysis = analysis,
                            .active = {.slack_ns = STALL_NS - 1},
                            .extent = {INT64_MAX, INT64_MIN}};
    struct error ignored;
    if (!analysis_check(analysis, &ignored))
        return;
    scan(&loader);
    map_clear(&loader.sites);
    settle_lifetime(analysis, loader.extent);
    settle_host_activity(analysis, &loader.active);
    ARRAY_FREE(loader.active.list);
    SORT_BY_KEY(analysis->operations);
    SORT_BY_KEY(analysis->untimed);
    SORT_BY_KEY(analysis->calls);
    interleaved_divide(analysis);
    if (loader.excluded || analysis->untimed.count)
        mark_hidden_work(analysis);
    load_windows(analysis);
    interleaved_cut_spot_checks(analysis);
}
