#include "analyzer/import/write/host_sweep.h"

#include "analyzer/import/vocabulary/pytorch.h"
#include "analyzer/import/write/call_origins.h"
#include "analyzer/import/write/host_sweep.sql.h"
#include "analyzer/import/write/stall_rows.h"
#include "analyzer/symbols/python_code.h"

#include <inttypes.h>
#include <string.h>

/* Ranges that are never closed would nest without end. Past these limits, inner ones are ignored.
 */
enum { MOST_DEPTH = 512, MOST_PATH_BYTES = 4096 };
enum { CALL_BATCH = 256 };

struct open_scope {
    int64_t end_ns;
    int64_t id; /* The session's id of its path. */
    char *path;
};

typedef ARRAY(struct open_scope) scope_stack;

/* Each kind of scope has its own stack, since kinds need not nest in each other: a Python function
 * can return inside an annotation that it opened. */
struct thread_scopes {
    scope_stack ranges, spans;
    struct thread_origin origin;
    bool runs_backward;
    int64_t submitter, submitter_end_ns; /* The correlation of its last runtime call to submit. */
};

struct host_sweep {
    struct conversion *conversion;
    struct map threads, paths, failing;
    ARRAY(struct attributed_call_row) calls;
    struct thread_scopes *main_thread;
    struct call_origins origins;
    struct stall_rows stalls;
    int64_t open_captures;
    bool has_seen_capture;
};

/* The innermost scope that is still open at this moment, or NULL. */
static const struct open_scope *innermost(scope_stack *stack, int64_t now_ns) {
    while (stack->count && stack->items[stack->count - 1].end_ns <= now_ns)
        free(stack->items[--stack->count].path);
    return stack->count ? &stack->items[stack->count - 1] : NULL;
}

/* PyTorch runs a backward pass on its own thread while the main thread waits. So where that thread
 * has no range open, it takes the main thread's. */
static const struct open_scope *enclosing_range(struct host_sweep *sweep,
                                                struct thread_scopes *thread, int64_t now_ns) {
    const struct open_scope *own = innermost(&thread->ranges, now_ns);
    if (!own && thread->runs_backward)
        return innermost(&sweep->main_thread->ranges, now_ns);
    return own;
}

static void push_scope(scope_stack *stack, const struct host_event_row *event,
                       struct open_scope scope) {
    innermost(stack, event->start_ns);
    scope.end_ns = conversion_end_ns(event);
    if (stack->count < MOST_DEPTH)
        ARRAY_PUSH(*stack, scope);
    else
        free(scope.path);
}

/* Stores the range, and returns the scope that it would open. */
static struct open_scope store_range_event(struct host_sweep *sweep,
                                           const struct host_event_row *event, enum range_kind kind,
                                           const struct open_scope *parent) {
    struct conversion *conversion = sweep->conversion;
    const char *name = staging_text(conversion->staging, event->name_id);
    struct open_scope scope = {0};
    if (!parent)
        scope.path = memory_copy_text(name);
    else if (strlen(parent->path) < MOST_PATH_BYTES)
        scope.path = memory_format("%s/%s", parent->path, name);
    else
        scope.path = memory_format("%.*s/%s", MOST_PATH_BYTES, parent->path, name);
    int64_t *id = conversion_remembered(&sweep->paths, parent ? parent->id : 0, event->name_id, 0);
    if (!*id)
        *id = STORE_ROW(conversion->session, range_path_row, .name = name, .path = scope.path);
    scope.id = *id;
    STORE_ROW(conversion->session, range_row, .kind = kind, .range_id = scope.id,
              .thread = event->thread, .start_ns = event->start_ns - conversion->origin_ns,
              .duration_ns = event->duration_ns);
    return scope;
}

/* Long calls of functions outside the framework show the passes and layers of a model. */
static void store_long_function(struct host_sweep *sweep, const struct host_event_row *event) {
    if (event->duration_ns < NS_PER_MS)
        return;
    struct conversion *conversion = sweep->conversion;
    int64_t *id = conversion_remembered(&sweep->paths, 0, event->name_id, RANGE_FUNCTION);
    const char *name = *id ? "" : staging_text(conversion->staging, event->name_id);
    struct pytorch_frame frame;
    if (pytorch_split_frame(name, &frame) && frame.line != UNKNOWN) {
        char *file = memory_check(strndup(name, frame.file_length));
        char *place =
            memory_format("%s:%" PRId64 " (%s)", basename(file), frame.line, frame.function);
        *id = python_code_owner(file) >= PYTHON_PACKAGE
                  ? STORE_ROW(conversion->session, range_path_row, .name = name, .path = place)
                  : UNKNOWN;
        free(place);
        free(file);
    }
    if (*id > 0)
        STORE_ROW(conversion->session, range_row, .kind = RANGE_FUNCTION, .range_id = *id,
                  .thread = event->thread, .start_ns = event->start_ns - conversion->origin_ns,
                  .duration_ns = event->duration_ns);
}

static void store_operator(struct host_sweep *sweep, struct thread_scopes *thread,
                           const struct host_event_row *event) {
    free(store_range_event(sweep, event, RANGE_OPERATOR, NULL).path);
    thread->runs_backward =
        thread->runs_backward ||
        pytorch_is_backward(staging_text(sweep->conversion->staging, event->name_id));
}

/* Whether this is the thread's first success at an entry point since it failed there. */
static bool follows_failure(struct host_sweep *sweep, const struct host_event_row *call) {
    if (!call->result && !map_count(&sweep->failing))
        return false;
    int64_t *failing = conversion_remembered(&sweep->failing, call->thread, call->name_id, 0);
    bool recovered = *failing && !call->result;
    *failing = call->result;
    return recovered;
}

static void flush_calls(struct host_sweep *sweep) {
    INSERT_ROWS(sweep->conversion->staging->database, attributed_call_row, sweep->calls.items,
                sweep->calls.count);
    sweep->calls.count = 0;
}

/* A call does not name its stream, and other threads, such as that of a backward pass, join in a
 * capture. So while one is open, no call of the process is sure to run. */
static void follow_captures(struct host_sweep *sweep, const struct host_event_row *call,
                            int change) {
    if (!change || (change > 0 && call->result))
        return;
    if (change < 0 && !sweep->has_seen_capture) {
        flush_calls(sweep);
        session_run(sweep->conversion->staging->database, SQL_BEGIN_INSIDE_CAPTURE,
                    VALUES(value_integer(RECORD_NOT_EXPECTED)));
    }
    sweep->has_seen_capture = true;
    sweep->open_captures = MAX(sweep->open_captures + change, 0);
}

/* The runtime call that this driver call is part of, if it has another correlation id; or 0. */
static int64_t outer_correlation(struct thread_scopes *thread, const struct host_event_row *call,
                                 struct api_traits traits) {
    int64_t end_ns = call->start_ns + call->duration_ns;
    if (!traits.submission)
        return 0;
    if (!traits.is_driver) {
        thread->submitter = call->correlation;
        thread->submitter_end_ns = end_ns;
    }
    bool is_inside =
        call->start_ns < thread->submitter_end_ns && end_ns <= thread->submitter_end_ns;
    return is_inside && thread->submitter != call->correlation ? thread->submitter : 0;
}

static void attribute_call(struct host_sweep *sweep, struct thread_scopes *thread,
                           const struct host_event_row *call) {
    const struct open_scope *range = enclosing_range(sweep, thread, call->start_ns);
    if (!range)
        range = innermost(&thread->spans, call->start_ns);
    int64_t range_id = range ? range->id : 0;
    struct api_traits traits = conversion_api_traits(sweep->conversion, call->name_id);
    follow_captures(sweep, call, traits.capture_change);
    stall_rows_see_call(&sweep->stalls, call);
    bool is_captured = sweep->open_captures && call->expectation == RECORD_EXPECTED;
    ARRAY_PUSH(sweep->calls,
               ROW(attributed_call_row, .correlation = call->correlation,
                   .start_ns = call->start_ns, .duration_ns = call->duration_ns,
                   .name_id = call->name_id, .thread = call->thread, .result = call->result,
                   .range_id = range_id,
                   .expectation = is_captured ? RECORD_NOT_EXPECTED : call->expectation,
                   .outer_correlation = outer_correlation(thread, call, traits),
                   .follows_failure = follows_failure(sweep, call)));
    call_origins_attribute(&sweep->origins, &thread->origin, call,
                           &sweep->calls.items[sweep->calls.count - 1]);
    if (sweep->calls.count >= CALL_BATCH)
        flush_calls(sweep);
}

static void visit(struct host_sweep *sweep, struct thread_scopes *thread,
                  const struct host_event_row *event) {
    const struct open_scope *range = NULL;
    switch ((enum host_kind)event->kind) {
    case HOST_FUNCTION:
        store_long_function(sweep, event);
        call_origins_open(&sweep->origins, &thread->origin, event);
        break;
    case HOST_RANGE:
        range = enclosing_range(sweep, thread, event->start_ns);
        push_scope(&thread->ranges, event, store_range_event(sweep, event, RANGE_NESTED, range));
        break;
    case HOST_SPAN:
        push_scope(&thread->spans, event, store_range_event(sweep, event, RANGE_SPAN, NULL));
        break;
    case HOST_OPERATOR:
        store_operator(sweep, thread, event);
        call_origins_open(&sweep->origins, &thread->origin, event);
        break;
    case HOST_LIBRARY_CALL:
    case HOST_FORWARD_LINK:
    case HOST_BACKWARD_LINK:
        call_origins_open(&sweep->origins, &thread->origin, event);
        break;
    case HOST_MARK:
        range = enclosing_range(sweep, thread, event->start_ns);
        free(store_range_event(sweep, event, RANGE_MARK, range).path);
        break;
    case HOST_CALL:
        attribute_call(sweep, thread, event);
        break;
    case HOST_STALL:
        stall_rows_add(&sweep->stalls, event);
        break;
    }
}

static void clear_sweep(struct host_sweep *sweep) {
    MAP_EACH (struct thread_scopes, thread, &sweep->threads) {
        innermost(&thread->ranges, INT64_MAX);
        innermost(&thread->spans, INT64_MAX);
        ARRAY_FREE(thread->ranges);
        ARRAY_FREE(thread->spans);
        call_origins_end_thread(&sweep->origins, &thread->origin);
    }
    call_origins_clear(&sweep->origins);
    map_clear(&sweep->threads);
    map_clear(&sweep->paths);
    map_clear(&sweep->failing);
    ARRAY_FREE(sweep->calls);
}

static struct thread_scopes *thread_of(struct host_sweep *sweep, int64_t id) {
    return memory_check(
        map_put(&sweep->threads, &id, sizeof id, sizeof(struct thread_scopes), NULL));
}

static void sample_calling_threads(struct host_sweep *sweep) {
    struct conversion *conversion = sweep->conversion;
    struct session *database = conversion->staging->database;
    if (!conversion->staging->has_frames)
        return;
    sqlite3_stmt *row = session_query(database, SQL_LIST_CALLING_THREADS,
                                      VALUES(value_integer(conversion->process)));
    while (session_step(database, row)) {
        int64_t id = column_integer(row, 0);
        python_thread_sample(conversion, &thread_of(sweep, id)->origin.python, id);
    }
}

void host_sweep_run(struct conversion *conversion) {
    struct session *database = conversion->staging->database;
    struct host_sweep sweep = {.conversion = conversion,
                               .origins.conversion = conversion,
                               .stalls.conversion = conversion};
    sweep.main_thread =
        thread_of(&sweep, staging_process(conversion->staging, conversion->process)->pid);
    sweep.origins.main_thread = &sweep.main_thread->origin;
    sample_calling_threads(&sweep);
    session_run(database, SQL_CLEAR_ATTRIBUTED_CALLS, NO_VALUES);
    FOR_EACH_ROW (database, host_event_row, event, SQL_WHERE_HOST_EVENTS,
                  VALUES(value_integer(conversion->process))) {
        visit(&sweep, thread_of(&sweep, event.thread), &event);
        conversion_count_row(conversion);
    }
    flush_calls(&sweep);
    stall_rows_finish(&sweep.stalls);
    clear_sweep(&sweep);
}
