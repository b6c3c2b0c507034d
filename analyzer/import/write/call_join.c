#include "analyzer/import/write/call_join.h"

#include "analyzer/import/vocabulary/cuda_api.h"
#include "analyzer/import/write/call_join.sql.h"
#include "analyzer/import/write/false_times.h"
#include "analyzer/import/write/library_rows.h"
#include "analyzer/import/write/stack_rows.h"

#include <fnmatch.h>

enum { OPERATION_BATCH = 256, MOST_APIS = 1 << 14 };

struct known_api {
    int64_t id; /* Its name in the session. */
    struct api_traits traits;
};

struct joined_call {
    bool present;
    struct call_row row; /* On the trace's clock. */
    struct api_traits traits;
    int64_t correlation, outer_correlation;
    int64_t staged_api_id, operator_call;
    struct library_call_origin library;
    enum expectation expectation;
    bool follows_failure, submitted;
};

struct call_join {
    struct conversion *conversion;
    struct map apis; /* staged name -> struct api */
    struct map opened_operators;
    struct library_rows libraries;
    sqlite3_stmt *calls;
    struct joined_call current, next, unread; /* `unread` may yet turn out to be part of `next`. */
    struct operation_row batch[OPERATION_BATCH];
    size_t batched;
    bool has_cupti_ids;  /* The correlation ids of warpline's own export are made up. */
    int64_t answered[2]; /* The correlations of this operation and of the last with another. */
    int64_t answered_calls;
    struct join_counts counts;
};

static struct known_api api_named(struct call_join *join, int64_t staged_id) {
    if (map_count(&join->apis) >= MOST_APIS)
        map_clear(&join->apis);
    bool added = false;
    struct known_api *api =
        memory_check(map_put(&join->apis, &staged_id, sizeof staged_id, sizeof *api, &added));
    if (added) {
        const char *name = staging_text(join->conversion->staging, staged_id);
        *api =
            (struct known_api){store_name(join->conversion->session, name), cuda_api_traits(name)};
    }
    return *api;
}

static struct joined_call read_call(struct call_join *join) {
    struct attributed_call_row staged;
    if (!layout_next(join->conversion->staging->database, LAYOUT_OF(attributed_call_row),
                     join->calls, &staged)) {
        join->calls = NULL;
        return (struct joined_call){0};
    }
    conversion_count_row(join->conversion);
    struct known_api api = api_named(join, staged.name_id);
    return (struct joined_call){
        .present = true,
        .row = ROW(call_row, .kind = api.traits.kind, .api_id = api.id, .thread = staged.thread,
                   .stack_id = staged.stack_id, .range_id = staged.range_id,
                   .start_ns = staged.start_ns, .duration_ns = staged.duration_ns,
                   .result = staged.result,
                   .correlation_id = join->has_cupti_ids ? staged.correlation : 0),
        .traits = api.traits,
        .correlation = staged.correlation,
        .outer_correlation = staged.outer_correlation,
        .staged_api_id = staged.name_id,
        .operator_call = staged.operator_call,
        .library = {staged.library_call, staged.signature_id, staged.sequence},
        .expectation = (enum expectation)staged.expectation,
        .follows_failure = staged.follows_failure,
    };
}

/* A driver call inside a runtime call is not counted apart. */
static bool is_unanswered(const struct call_join *join, const struct joined_call *call) {
    return call->traits.submission && !call->submitted && !call->row.result &&
           call->expectation == RECORD_EXPECTED && join->has_cupti_ids && call->correlation &&
           !call->outer_correlation && call->correlation != join->answered[0] &&
           call->correlation != join->answered[1];
}

/* Stores a call that no later operation can claim, unless its operations' rows stand for it. */
static void retire(struct call_join *join, struct joined_call call) {
    struct conversion *conversion = join->conversion;
    join->answered_calls += call.submitted;
    if (call.submitted && call.outer_correlation)
        session_run(conversion->staging->database, SQL_ANSWER_OUTER_CALL,
                    VALUES(value_integer(call.outer_correlation)));
    if (!call.present || (call.submitted && !call.row.result && !call.follows_failure))
        return;
    if (call.traits.sync_role && call.correlation && !call.row.result)
        STORE_ROW(conversion->staging->database, sync_call_row, .correlation = call.correlation,
                  .start_ns = call.row.start_ns, .role = call.traits.sync_role,
                  .thread = call.row.thread);
    call.row.start_ns -= conversion->origin_ns;
    if (call.expectation == RECORD_LOST && !call.submitted) {
        call.row.kind = CALL_LOST;
        join->counts.lost_operations++;
    }
    int64_t id = INSERT_ROW(conversion->session, call_row, &call.row);
    if (is_unanswered(join, &call))
        STORE_ROW(conversion->staging->database, unanswered_call_row, .call_id = id,
                  .correlation = call.correlation, .start_ns = call.row.start_ns,
                  .submission = call.traits.submission, .run = join->answered_calls);
    if (call.row.result)
        cuda_api_store_result(conversion->session, call.row.result);
}

static bool is_part_of(const struct joined_call *inner, const struct joined_call *outer) {
    return inner->present && inner->correlation && inner->correlation == outer->correlation &&
           inner->row.thread == outer->row.thread &&
           inner->row.start_ns < outer->row.start_ns + MAX(outer->row.duration_ns, 1);
}

/* Moves on by one call. A runtime call may be traced twice, or together with the driver call that
 * carries it out, and those count as one. A lazy module load inside it keeps a row of its own. */
static void advance(struct call_join *join) {
    retire(join, join->current);
    join->current = join->next;
    join->next = join->unread;
    while (join->unread = read_call(join), is_part_of(&join->unread, &join->next)) {
        const struct joined_call *part = &join->unread;
        if (part->row.api_id == join->next.row.api_id && part->row.result)
            join->next.row.result = part->row.result;
        else if (part->row.kind == CALL_LOAD && join->next.row.kind != CALL_LOAD)
            retire(join, *part);
    }
}

/* Of the calls with this correlation id, the last that started before the operation. If none did,
 * the first: a device's clock can run a little behind the host's. */
static struct joined_call *find_call(struct call_join *join, int64_t correlation,
                                     int64_t start_ns) {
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

static int64_t infer_flags(const struct activity_row *activity, const struct joined_call *call) {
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

static void flush_operations(struct call_join *join) {
    INSERT_ROWS(join->conversion->session, operation_row, join->batch, join->batched);
    join->batched = 0;
}

/* An operation that names its own operator may share its call with others, as in a graph. */
static void set_origin(struct call_join *join, struct operation_row *operation,
                       const struct device_event_row *event, const struct joined_call *call) {
    struct conversion *conversion = join->conversion;
    int64_t operator_call = call ? call->operator_call : 0;
    if (event->operator_id || event->is_backward) {
        struct stack_parts parts = {
            .api_id = call ? call->staged_api_id : 0,
            .python_stack_id = stack_rows_listed_frames(conversion, event->frames_id),
            .operator_id = event->operator_id,
            .shapes_id = event->shapes_id,
            .is_backward = event->is_backward,
        };
        operation->stack_id = stack_rows_store(conversion, &parts);
        if (!operator_call && !event->flags_complete)
            operation->flags |= OPERATION_OPENS_OPERATOR;
    }
    if (operator_call && !event->flags_complete &&
        !(*conversion_remembered(&join->opened_operators, operator_call, event->operator_id, 0))++)
        operation->flags |= OPERATION_OPENS_OPERATOR;
    operation->library_call_id =
        library_rows_call_of(&join->libraries, event,
                             call ? call->library : (struct library_call_origin){0, 0, UNKNOWN});
}

static void add_operation(struct call_join *join, const struct device_event_row *event) {
    struct conversion *conversion = join->conversion;
    if (event->correlation != join->answered[0]) {
        join->answered[1] = join->answered[0];
        join->answered[0] = event->correlation;
    }
    struct joined_call *call = find_call(join, event->correlation, event->start_ns);
    bool is_timed = event->start_ns != UNKNOWN;
    if (is_timed && call &&
        false_times_precedes_call(conversion, event->start_ns, call->row.start_ns)) {
        is_timed = false;
        join->counts.early_operations++;
    }
    struct operation_row *operation = &join->batch[join->batched++];
    *operation =
        ROW(operation_row,
            .activity_id =
                conversion_activity(conversion, event->activity_id, call ? call->row.api_id : 0),
            .stream = event->stream,
            .start_ns = is_timed ? event->start_ns - conversion->origin_ns : UNKNOWN,
            .duration_ns = is_timed ? event->duration_ns : UNKNOWN, .bytes = event->bytes,
            .flags = event->flags, .result = event->result, .graph_node_id = event->graph_node_id,
            .correlation_id = join->has_cupti_ids ? event->correlation : 0);
    if (call) {
        call->submitted = true;
        operation->thread = call->row.thread;
        operation->stack_id = call->row.stack_id;
        operation->range_id = call->row.range_id;
        operation->call_ns = call->row.start_ns - conversion->origin_ns;
        operation->call_duration_ns = call->row.duration_ns;
    }
    set_origin(join, operation, event, call);
    const struct activity_row *activity = staging_activity(conversion->staging, event->activity_id);
    if (!event->flags_complete)
        operation->flags |= infer_flags(activity, call);
    conversion_stream(conversion, activity->device, event->stream);
    if (operation->result)
        cuda_api_store_result(conversion->session, operation->result);
    join->counts.operations++;
    join->counts.timed_operations += is_timed;
    join->counts.operations_without_call += !call;
    if (join->batched == OPERATION_BATCH)
        flush_operations(join);
}

struct join_counts call_join_run(struct conversion *conversion) {
    struct session *staged = conversion->staging->database;
    session_script(staged, SQL_BEGIN_JOIN);
    struct call_join join = {
        .conversion = conversion,
        .libraries.conversion = conversion,
        .calls = layout_select(staged, LAYOUT_OF(attributed_call_row), SQL_ORDER_ATTRIBUTED_CALLS,
                               NO_VALUES),
        .has_cupti_ids = !staging_process(conversion->staging, conversion->process)->exported,
    };
    join.unread = read_call(&join);
    advance(&join);
    FOR_EACH_ROW (staged, device_event_row, event, SQL_WHERE_DEVICE_EVENTS,
                  VALUES(value_integer(conversion->process))) {
        add_operation(&join, &event);
        conversion_count_row(conversion);
    }
    flush_operations(&join);
    while (join.current.present || join.next.present)
        advance(&join);
    session_run(staged, SQL_DROP_ANSWERED_CALLS, NO_VALUES);
    map_clear(&join.apis);
    map_clear(&join.opened_operators);
    library_rows_finish(&join.libraries);
    return join.counts;
}
