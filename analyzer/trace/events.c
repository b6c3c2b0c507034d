#include "analyzer/trace/events.h"

#include "analyzer/trace/checked.h"
#include "analyzer/trace/interleaved.h"
#include "analyzer/trace/invocations.h"
#include "analyzer/trace/launchers.h"
#include "analyzer/trace/load.sql.h"
#include "analyzer/trace/sort.h"
#include "analyzer/trace/unseen.h"

#include <string.h>

enum { STORED_FLAGS = (1 << 24) - 1, RECENT_SITES = 1024 };

/* What tells sites apart. For a host call, the first field is the id of the API's name. */
struct site_key {
    int64_t activity_or_api_id, stack_id, range_id, thread, stream, arguments_id;
    int64_t call_kind; /* UNKNOWN for an operation. */
    int64_t signature_id;
};

struct loader {
    struct trace *trace;
    bool excluded; /* Now reading rows that fail the filter, to know when the GPU was busy. */
    struct map sites;
    struct invocations invocations;
    struct site **recent[RECENT_SITES]; /* A direct-mapped cache in front of `sites`. */
    struct launchers launchers;
    struct interval extent;
    int64_t total_ns, total_call_ns, total_bytes;
};

static int64_t integer_of(sqlite3_value *value) {
    int64_t integer = sqlite3_value_int64(value);
    return integer == 0 && sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : integer;
}

static struct site *new_site(struct trace *trace, const struct site_key *key) {
    struct site *site = memory_zeroed(1, sizeof *site);
    *site = (struct site){.index = trace->sites.count,
                          .caller = trace_caller(trace, key->stack_id),
                          .range = trace_range(trace, key->range_id),
                          .library_call = trace_library_call(trace, key->signature_id),
                          .stack_id = key->stack_id,
                          .thread = key->thread,
                          .stream = key->stream,
                          .arguments_id = key->arguments_id};
    if (key->call_kind == UNKNOWN) {
        site->activity = trace_activity(trace, key->activity_or_api_id);
        site->api = site->activity ? site->activity->api : NULL;
    } else {
        site->call_kind = (enum call_kind)key->call_kind;
        const char *name = trace_name(trace, key->activity_or_api_id);
        site->api = name ? name : "an unnamed call";
    }
    if (site->caller && site->caller->api)
        site->api = site->caller->api;
    ARRAY_PUSH(trace->sites, site);
    return site;
}

static const struct site *site_of(struct loader *loader, const struct site_key *key) {
    uint64_t mix = (uint64_t)key->activity_or_api_id + 37 * (uint64_t)key->stack_id +
                   101 * (uint64_t)key->range_id + 11 * (uint64_t)key->thread;
    struct site ***recent = &loader->recent[mix % RECENT_SITES];
    if (!*recent || memcmp(map_key(*recent), key, sizeof *key) != 0) {
        *recent = memory_check(map_put(&loader->sites, key, sizeof *key, sizeof **recent, NULL));
        if (!**recent)
            **recent = new_site(loader->trace, key);
    }
    return **recent;
}

static void extend(struct loader *loader, int64_t start_ns, int64_t end_ns) {
    loader->extent.start_ns = MIN(loader->extent.start_ns, start_ns);
    loader->extent.end_ns = MAX(loader->extent.end_ns, checked_moment(loader->trace, end_ns));
}

static void note_operation_call(struct loader *loader, const struct operation *operation) {
    struct host_activity *host = &loader->trace->host_activity;
    extend(loader, operation->call_ns, operation->return_ns);
    launchers_note_call(&loader->launchers, operation->site->thread,
                        (struct interval){operation->call_ns, operation->return_ns});
    if (operation->site->activity->kind == OPERATION_COPY)
        intervals_add(&host->blocked, operation->call_ns, operation->return_ns);
    if (operation_was_awaited(operation))
        intervals_add(&host->waiting, operation->call_ns, operation->return_ns);
}

/* The driver passes a large pageable copy on piece by piece, and only the last outlasts the call.
 */
static bool runs_during_call(const struct operation *op) {
    return operation_was_awaited(op) ||
           (op->flags & OPERATION_PAGEABLE && op->bytes > SMALL_COPY_BYTES);
}

/* An SQL aggregate that is called with each row of `operations`. Taking rows as arguments costs
 * half as much as stepping a statement to each. */
static void take_operation(sqlite3_context *context, int count, sqlite3_value **values) {
    struct loader *loader = sqlite3_user_data(context);
    struct trace *trace = loader->trace;
    int64_t n[15] = {0};
    for (int i = 0; i < count; i++)
        n[i] = integer_of(values[i]);
    int64_t call_duration_ns = checked_amount(trace, n[7], &loader->total_call_ns);
    struct operation op = {
        .site =
            site_of(loader, &(struct site_key){n[0], n[1], n[2], n[3], n[4], n[5], UNKNOWN, n[14]}),
        .call_ns = checked_moment(trace, n[6]),
        .start_ns = checked_moment(trace, n[8]),
        .duration_ns = checked_amount(trace, n[9], &loader->total_ns),
        .bytes = checked_amount(trace, n[10], &loader->total_bytes),
        .flags = (int32_t)(n[11] & STORED_FLAGS) | (loader->excluded ? OPERATION_EXCLUDED : 0),
        .result = (int32_t)n[12],
    };
    if (!op.site->activity) {
        session_fail(trace->session, "the file is damaged (an operation has no activity)");
        return;
    }
    if (op.start_ns == UNKNOWN)
        op.duration_ns = UNKNOWN;
    if (n[13] != UNKNOWN && (op.site->library_call || loader->excluded) &&
        invocations_add(&loader->invocations, n[13], &op))
        op.flags |= OPERATION_OPENS_LIBRARY_CALL;
    op.return_ns = op.call_ns + MAX(op.call_ns == UNKNOWN ? 0 : call_duration_ns, 0);
    if (op.start_ns != UNKNOWN && op.duration_ns != UNKNOWN && !(op.flags & OPERATION_REFUSED)) {
        op.end_ns = op.start_ns + op.duration_ns;
        extend(loader, op.start_ns, op.end_ns);
        if (op.flags & OPERATION_IDLE_STREAM && !runs_during_call(&op))
            op.start_ns = MIN(MAX(op.start_ns, op.return_ns), op.end_ns);
        trace->longest_trim_ns =
            MAX(trace->longest_trim_ns, op.duration_ns - (op.end_ns - op.start_ns));
        ARRAY_PUSH(trace->operations, op);
        trace->last_end_ns = MAX(trace->last_end_ns, op.end_ns);
    } else if (!loader->excluded) {
        op.start_ns = op.end_ns = op.call_ns;
        op.duration_ns = UNKNOWN;
        ARRAY_PUSH(trace->untimed, op);
        if (op.call_ns != UNKNOWN && !(op.flags & OPERATION_REFUSED))
            ARRAY_PUSH(trace->missing, op.call_ns);
    }
    launchers_note_work(&loader->launchers, &op);
    if (op.call_ns != UNKNOWN)
        note_operation_call(loader, &op);
}

static void take_call(sqlite3_context *context, int count, sqlite3_value **values) {
    struct loader *loader = sqlite3_user_data(context);
    struct trace *trace = loader->trace;
    int64_t n[8] = {0};
    for (int i = 0; i < count; i++)
        n[i] = integer_of(values[i]);
    int64_t start_ns = checked_moment(trace, n[5]);
    int64_t duration_ns = checked_amount(trace, n[6], &loader->total_call_ns);
    trace->has_failed_calls |= n[7] != 0;
    if (start_ns == UNKNOWN || duration_ns == UNKNOWN)
        return;
    if (n[4] == CALL_PROFILER)
        intervals_add(&trace->host_activity.profiling, start_ns, start_ns + duration_ns);
    if (n[4] == CALL_LOST) {
        ARRAY_PUSH(trace->missing, start_ns);
        launchers_note_call(&loader->launchers, n[3],
                            (struct interval){start_ns, start_ns + duration_ns});
    }
    if (n[4] < CALL_SYNC || n[4] > CALL_FREE)
        return;
    struct host_call call = {start_ns, start_ns + duration_ns,
                             site_of(loader, &(struct site_key){n[0], n[1], n[2], n[3], UNKNOWN,
                                                                UNKNOWN, n[4], UNKNOWN})};
    struct host_activity *host = &trace->host_activity;
    extend(loader, call.start_ns, call.end_ns);
    launchers_note_call(&loader->launchers, n[3], (struct interval){call.start_ns, call.end_ns});
    if (n[4] != CALL_SYNC || loader->excluded)
        intervals_add(n[4] == CALL_SYNC ? &host->waiting : &host->allocating, start_ns,
                      call.end_ns);
    if (!loader->excluded)
        ARRAY_PUSH(trace->calls, call);
}

static void give_nothing(sqlite3_context *context) {
    sqlite3_result_null(context);
}

static void scan(struct loader *loader) {
    struct session *session = loader->trace->session;
    sqlite3 *database = session_database(session);
    int flags = SQLITE_UTF8 | SQLITE_DIRECTONLY;
    sqlite3_create_function(database, "take_operation", 15, flags, loader, NULL, take_operation,
                            give_nothing);
    sqlite3_create_function(database, "take_call", 8, flags, loader, NULL, take_call, give_nothing);
    session_run(session, SQL_LOAD_OPERATIONS, NO_VALUES);
    session_run(session, SQL_LOAD_CALLS, NO_VALUES);
    if (filter_narrows(loader->trace->filter)) {
        loader->excluded = true;
        session_run(session, SQL_LOAD_EXCLUDED_OPERATIONS, NO_VALUES);
        session_run(session, SQL_LOAD_EXCLUDED_CALLS, NO_VALUES);
    }
}

static void set_lifetime(struct trace *trace, struct interval extent) {
    struct interval *life = &trace->lifetime;
    if (life->start_ns == UNKNOWN)
        life->start_ns = extent.start_ns <= extent.end_ns ? extent.start_ns : 0;
    trace->selection = filter_interval(trace->filter, life->start_ns);
    life->start_ns = MIN(life->start_ns, extent.start_ns);
    life->end_ns = MAX(MAX(life->end_ns, extent.end_ns), life->start_ns);
    struct interval *part = &trace->selection;
    part->start_ns = MIN(MAX(part->start_ns, life->start_ns), life->end_ns);
    part->end_ns = MAX(MIN(part->end_ns, life->end_ns), part->start_ns);
    ARRAY_EACH (operation, trace->untimed)
        if (operation->call_ns == UNKNOWN)
            operation->start_ns = operation->end_ns = part->start_ns;
}

static void finish_host_activity(struct host_activity *host) {
    intervals_merge(&host->allocating);
    ARRAY_EACH (call, host->allocating.list)
        intervals_add(&host->blocked, call->start_ns, call->end_ns);
    intervals_merge(&host->blocked);
    intervals_merge(&host->waiting);
    intervals_merge(&host->profiling);
    intervals_remove(&host->allocating, &host->profiling);
    intervals_remove(&host->blocked, &host->profiling);
}

static void load_windows(struct trace *trace) {
    sqlite3_stmt *row = session_query(trace->session, SQL_LOAD_WINDOWS, NO_VALUES);
    while (session_step(trace->session, row)) {
        int64_t start_ns = checked_moment(trace, column_integer(row, 0));
        int64_t end_ns = checked_moment(trace, column_integer(row, 1));
        if (start_ns != UNKNOWN && end_ns >= start_ns)
            intervals_add(&trace->windows, start_ns, end_ns);
    }
    intervals_merge(&trace->windows);
    const struct intervals *windows = &trace->windows;
    size_t hint = 0;
    for (size_t i = 0; windows->list.count && i < trace->operations.count; i++) {
        struct operation *op = &trace->operations.items[i];
        if (op->call_ns == UNKNOWN)
            continue;
        size_t at = intervals_seek(windows, &hint, op->call_ns);
        if (at == windows->list.count || windows->list.items[at].start_ns > op->call_ns)
            op->flags |= OPERATION_SPOT_CHECK;
        trace->has_spot_checks |= (op->flags & OPERATION_SPOT_CHECK) != 0;
    }
}

void events_load(struct trace *trace) {
    struct loader loader = {.trace = trace, .extent = {INT64_MAX, INT64_MIN}};

    trace->last_end_ns = INT64_MIN;
    scan(&loader);
    map_clear(&loader.sites);
    invocations_finish(&loader.invocations, trace);
    set_lifetime(trace, loader.extent);
    finish_host_activity(&trace->host_activity);
    launchers_finish(&loader.launchers, trace);
    SORT_BY_KEY(trace->operations);
    SORT_BY_KEY(trace->untimed);
    SORT_BY_KEY(trace->calls);
    SORT_BY_KEY(trace->missing);
    interleaved_divide(trace);
    unseen_mark(trace, loader.excluded);
    load_windows(trace);
    interleaved_cut_spot_checks(trace);
}
