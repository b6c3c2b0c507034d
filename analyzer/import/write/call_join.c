/* The step of writer.h that merges calls and operations, both in order of correlation and time. */
#include "analyzer/import/write/writer.h"

#include <fnmatch.h>

#include "analyzer/import/vocabulary/api.h"
#include "analyzer/import/write/writer.sql.h"

enum { OPERATION_BATCH = 256, MOST_APIS = 1 << 14 };

struct api {
    int64_t id; /* Its name in the session. */
    struct api_traits traits;
};

struct call {
    bool present;
    struct call_row row; /* On the source's clock. */
    struct api_traits traits;
    int64_t correlation;
    bool recovers, submitted;
};

struct join {
    struct writer *writer;
    sqlite3_stmt *calls;
    struct call current, next, unread; /* `unread` may yet turn out to repeat `next`. */
    struct operation_row batch[OPERATION_BATCH];
    size_t batched;
};

static struct api api_named(struct writer *writer, int64_t staged_id) {
    if (map_count(&writer->apis) >= MOST_APIS)
        map_clear(&writer->apis);
    bool added = false;
    struct api *api =
        memory_check(map_put(&writer->apis, &staged_id, sizeof staged_id, sizeof *api, &added));
    if (added) {
        const char *name = stage_text(writer->stage, staged_id);
        *api = (struct api){store_name(writer->session, name), api_traits(name)};
    }
    return *api;
}

static struct call read_call(struct join *join) {
    sqlite3_stmt *row = join->calls;
    if (!session_step(join->writer->stage->store, row)) {
        join->calls = NULL;
        return (struct call){0};
    }
    writer_count_row(join->writer);
    struct api api = api_named(join->writer, column_integer(row, 3));
    return (struct call){
        .present = true,
        .row = {.kind = api.traits.kind,
                .api_id = api.id,
                .thread = column_integer(row, 4),
                .stack_id = column_integer(row, 7),
                .range_id = column_integer(row, 6),
                .start_ns = column_integer(row, 1),
                .duration_ns = column_integer(row, 2),
                .result = column_integer(row, 5)},
        .traits = api.traits,
        .correlation = column_integer(row, 0),
        .recovers = column_integer(row, 8),
    };
}

static void retire(struct writer *writer, struct call call) {
    if (!call.present || (call.submitted && !call.row.result && !call.recovers))
        return;
    call.row.start_ns -= writer->origin_ns;
    store_call(writer->session, &call.row);
    if (call.row.result)
        api_store_result(writer->session, call.row.result);
}

static bool is_part_of(const struct call *inner, const struct call *outer) {
    return inner->present && inner->correlation && inner->correlation == outer->correlation &&
           inner->row.thread == outer->row.thread &&
           inner->row.start_ns < outer->row.start_ns + MAX(outer->row.duration_ns, 1);
}

/* One call may be traced twice, or with the driver's call that carries it out. */
static void advance(struct join *join) {
    retire(join->writer, join->current);
    join->current = join->next;
    join->next = join->unread;
    while (join->unread = read_call(join), is_part_of(&join->unread, &join->next)) {
        const struct call *part = &join->unread;
        if (part->row.api_id == join->next.row.api_id && part->row.result)
            join->next.row.result = part->row.result;
        else if (part->row.kind == CALL_LOAD && join->next.row.kind != CALL_LOAD)
            retire(join->writer, *part);
    }
}

/* Of calls with one correlation id, the last before the operation; or the first, since a device's
 * clock can run a little behind. */
static struct call *find_call(struct join *join, int64_t correlation, int64_t start_ns) {
    while (join->next.present && join->next.correlation <= correlation) {
        bool have_one = join->current.present && join->current.correlation == correlation;
        if (have_one && join->next.row.start_ns > start_ns)
            break;
        advance(join);
    }
    bool found = correlation && join->current.present && join->current.correlation == correlation;
    return found ? &join->current : NULL;
}

/* Where a trace leaves out the kinds of memory, a memset is taken to be of the device's, and a copy
 * goes by its direction. */
static bool stays_on_device(const struct activity_row *activity) {
    enum memory_kind from = activity->source_memory, to = activity->target_memory;
    if ((from && !memory_is_device_only(from)) || (to && !memory_is_device_only(to)))
        return false;
    const char *direction = activity->direction ? activity->direction : "";
    return activity->kind == OPERATION_MEMSET || (from && to) ||
           fnmatch("[ADP]to[ADP]", direction, 0) == 0;
}

static int64_t infer_flags(const struct activity_row *activity, const struct call *call) {
    bool is_copy = activity->kind == OPERATION_COPY;
    bool to_pageable = is_copy && activity->target_memory == MEMORY_PAGEABLE;
    int64_t flags = 0;
    if (to_pageable || activity->source_memory == MEMORY_PAGEABLE)
        flags |= OPERATION_PAGEABLE;
    /* Even an asynchronous call waits for a copy into pageable memory. */
    if (call && (is_copy || activity->kind == OPERATION_MEMSET) &&
        (to_pageable || (call->traits.may_wait && !stays_on_device(activity))))
        flags |= OPERATION_BLOCKING;
    if (call && call->traits.launches_graph && activity->kind != OPERATION_GRAPH)
        flags |= OPERATION_IN_GRAPH;
    return flags;
}

static void flush_operations(struct join *join) {
    store_operations(join->writer->session, join->batch, join->batched);
    join->batched = 0;
}

static void add_operation(struct join *join, sqlite3_stmt *row) {
    struct writer *writer = join->writer;
    int64_t start_ns = column_integer(row, 1), activity_id = column_integer(row, 3);
    struct call *call = find_call(join, column_integer(row, 0), start_ns);
    struct operation_row *operation = &join->batch[join->batched++];
    *operation = (struct operation_row){
        .activity_id = writer_activity(writer, activity_id, call ? call->row.api_id : 0),
        .stream = column_integer(row, 4),
        .thread = call ? call->row.thread : UNKNOWN,
        .stack_id = call ? call->row.stack_id : 0,
        .range_id = call ? call->row.range_id : 0,
        .call_ns = call ? call->row.start_ns - writer->origin_ns : UNKNOWN,
        .call_duration_ns = call ? call->row.duration_ns : UNKNOWN,
        .start_ns = start_ns == UNKNOWN ? UNKNOWN : start_ns - writer->origin_ns,
        .duration_ns = column_integer(row, 2),
        .bytes = column_integer(row, 5),
        .flags = column_integer(row, 6),
        .result = column_integer(row, 7),
    };
    if (!column_integer(row, 8))
        operation->flags |= infer_flags(stage_activity(writer->stage, activity_id), call);
    if (operation->result)
        api_store_result(writer->session, operation->result);
    if (call)
        call->submitted = true;
    writer->operations++;
    writer->timed_operations += start_ns != UNKNOWN;
    writer->operations_without_call += !call;
    if (join->batched == OPERATION_BATCH)
        flush_operations(join);
}

void writer_join_calls(struct writer *writer) {
    struct session *store = writer->stage->store;
    struct join join = {writer, .calls = session_query(store, SQL_LIST_PLACED_CALLS, NO_VALUES)};
    join.unread = read_call(&join);
    advance(&join);
    sqlite3_stmt *row =
        session_query(store, SQL_LIST_DEVICE_EVENTS, VALUES(value_integer(writer->process)));
    while (session_step(store, row)) {
        add_operation(&join, row);
        writer_count_row(writer);
    }
    flush_operations(&join);
    while (join.current.present || join.next.present)
        advance(&join);
}
