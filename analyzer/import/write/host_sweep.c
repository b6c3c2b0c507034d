/* The step of writer.h that sweeps a process's host events in order of time. */
#include "analyzer/import/write/writer.h"

#include "analyzer/import/vocabulary/pytorch.h"
#include "analyzer/import/write/writer.sql.h"

#include <string.h>

/* Ranges that are never closed nest without end. Past these limits, the outer ones stand in. */
enum { MOST_DEPTH = 512, MOST_PATH_BYTES = 4096 };
enum { MOST_REMEMBERED = 1 << 16, PLACED_COLUMNS = 9, PLACED_BATCH = 256 };

struct scope {
    int64_t end_ns;
    int64_t id; /* A range's path in the session; otherwise a name in the stage. */
    char *path; /* A range's. */
    bool is_aten;
};

typedef ARRAY(struct scope) scope_stack;

/* Each kind nests among its own: a Python function can end inside the annotation that it began. */
struct thread {
    scope_stack scopes[HOST_OPERATOR + 1];
    bool runs_backward;
};

struct sweep {
    struct writer *writer;
    struct map threads, paths, sites, failing;
    ARRAY(struct value) placed;
    struct thread *main_thread;
};

struct event {
    enum host_kind kind;
    int64_t name_id, thread, start_ns, duration_ns, correlation, result;
};

/* Where an id is remembered for three numbers. It holds 0 if they are new, or were forgotten. */
static int64_t *remembered(struct map *map, int64_t a, int64_t b, int64_t c) {
    const int64_t key[] = {a, b, c};
    if (map_count(map) >= MOST_REMEMBERED && !map_get(map, key, sizeof key))
        map_remove(map, map_first(map));
    return memory_check(map_put(map, key, sizeof key, sizeof(int64_t), NULL));
}

/* The innermost scope of a kind that is still open at this moment, or NULL. */
static const struct scope *innermost(struct thread *thread, enum host_kind kind, int64_t now_ns) {
    scope_stack *stack = &thread->scopes[kind];
    while (stack->count && stack->items[stack->count - 1].end_ns <= now_ns)
        free(stack->items[--stack->count].path);
    return stack->count ? &stack->items[stack->count - 1] : NULL;
}

/* A backward pass runs on its own thread, for the main one, which waits in its range and line. */
static const struct scope *enclosing(struct sweep *sweep, struct thread *thread,
                                     enum host_kind kind, int64_t now_ns) {
    const struct scope *own = innermost(thread, kind, now_ns);
    if (!own && thread->runs_backward && sweep->main_thread)
        return innermost(sweep->main_thread, kind, now_ns);
    return own;
}

static void open_scope(struct thread *thread, const struct event *event, struct scope scope) {
    innermost(thread, event->kind, event->start_ns);
    scope.end_ns = event->duration_ns == UNKNOWN ? INT64_MAX : event->start_ns + event->duration_ns;
    if (thread->scopes[event->kind].count < MOST_DEPTH)
        ARRAY_PUSH(thread->scopes[event->kind], scope);
    else
        free(scope.path);
}

/* Stores the range, and returns the scope that it would open. */
static struct scope store_event(struct sweep *sweep, const struct event *event,
                                enum range_kind kind, const struct scope *parent) {
    struct writer *writer = sweep->writer;
    const char *name = stage_text(writer->stage, event->name_id);
    struct scope scope = {0};
    if (!parent)
        scope.path = memory_copy_text(name);
    else if (strlen(parent->path) < MOST_PATH_BYTES)
        scope.path = memory_format("%s/%s", parent->path, name);
    else
        scope.path = memory_format("%.*s/%s", MOST_PATH_BYTES, parent->path, name);
    int64_t *id = remembered(&sweep->paths, parent ? parent->id : 0, event->name_id, 0);
    if (!*id)
        *id = session_insert(writer->session, "range_paths",
                             VALUES(value_id(0), value_text(name), value_text(scope.path)));
    scope.id = *id;
    store_range(writer->session, 0,
                &ROW(range_row, .kind = kind, .range_id = scope.id, .thread = event->thread,
                     .start_ns = event->start_ns - writer->origin_ns,
                     .duration_ns = event->duration_ns));
    return scope;
}

/* The operator that the user wrote is the outermost of ATen's; the others are how it works. */
static void open_operator(struct sweep *sweep, struct thread *thread, const struct event *event) {
    free(store_event(sweep, event, RANGE_OPERATOR, NULL).path);
    const char *name = stage_text(sweep->writer->stage, event->name_id);
    const struct scope *outer = innermost(thread, HOST_OPERATOR, event->start_ns);
    struct scope scope = {.id = event->name_id, .is_aten = strncmp(name, "aten::", 6) == 0};
    if (outer && outer->is_aten)
        scope = *outer;
    thread->runs_backward = thread->runs_backward || pytorch_is_backward(name);
    open_scope(thread, event, scope);
}

static int64_t store_site(struct writer *writer, int64_t api_id, int64_t operator_id,
                          int64_t line_id) {
    char *api = memory_copy_text(stage_text(writer->stage, api_id));
    char *file = line_id ? memory_copy_text(stage_text(writer->stage, line_id)) : NULL;
    const char *operation = operator_id ? stage_text(writer->stage, operator_id) : "";
    const char *function = "";
    size_t file_length = 0;
    long line = 0;
    if (file && pytorch_split_frame(file, &file_length, &line, &function))
        file[file_length] = '\0';
    char *label =
        memory_format("%s%s%s", operation, *operation && *function ? " in " : "", function);
    int64_t id =
        session_insert(writer->session, "call_sites",
                       VALUES(value_id(0), value_text(api), value_text(label), value_text(file),
                              value_id(line), value_text(NULL), value_id(0)));
    free(api);
    free(file);
    free(label);
    return id;
}

static int64_t site_of(struct sweep *sweep, struct thread *thread, const struct event *call) {
    const struct scope *line = enclosing(sweep, thread, HOST_SOURCE_LINE, call->start_ns);
    const struct scope *operation = innermost(thread, HOST_OPERATOR, call->start_ns);
    if (!line && !operation)
        return 0;
    int64_t operator_id = operation ? operation->id : 0, line_id = line ? line->id : 0;
    int64_t *id = remembered(&sweep->sites, call->name_id, operator_id, line_id);
    if (!*id)
        *id = store_site(sweep->writer, call->name_id, operator_id, line_id);
    return *id;
}

/* Whether this is the thread's first success at an entry point since it failed there. */
static bool recovers(struct sweep *sweep, const struct event *call) {
    if (!call->result && !map_count(&sweep->failing))
        return false;
    int64_t *failing = remembered(&sweep->failing, call->thread, call->name_id, 0);
    bool recovered = *failing && !call->result;
    *failing = call->result;
    return recovered;
}

static void flush_calls(struct sweep *sweep) {
    session_insert_many(sweep->writer->stage->store, "placed_calls", sweep->placed.items,
                        PLACED_COLUMNS, sweep->placed.count / PLACED_COLUMNS);
    sweep->placed.count = 0;
}

static void place_call(struct sweep *sweep, struct thread *thread, const struct event *call) {
    const struct scope *range = enclosing(sweep, thread, HOST_RANGE, call->start_ns);
    if (!range)
        range = innermost(thread, HOST_SPAN, call->start_ns);
    int64_t range_id = range ? range->id : 0;
    const int64_t row[PLACED_COLUMNS] = {
        call->correlation,     call->start_ns, call->duration_ns, call->name_id,
        call->thread,          call->result,   range_id,          site_of(sweep, thread, call),
        recovers(sweep, call),
    };
    for (size_t i = 0; i < PLACED_COLUMNS; i++)
        ARRAY_PUSH(sweep->placed, value_integer(row[i]));
    if (sweep->placed.count / PLACED_COLUMNS >= PLACED_BATCH)
        flush_calls(sweep);
}

static void visit(struct sweep *sweep, struct thread *thread, const struct event *event) {
    const struct scope *range = NULL;
    switch (event->kind) {
    case HOST_SOURCE_LINE:
        open_scope(thread, event, (struct scope){.id = event->name_id});
        break;
    case HOST_RANGE:
        range = enclosing(sweep, thread, HOST_RANGE, event->start_ns);
        open_scope(thread, event, store_event(sweep, event, RANGE_NESTED, range));
        break;
    case HOST_SPAN:
        open_scope(thread, event, store_event(sweep, event, RANGE_SPAN, NULL));
        break;
    case HOST_OPERATOR:
        open_operator(sweep, thread, event);
        break;
    case HOST_MARK:
        range = enclosing(sweep, thread, HOST_RANGE, event->start_ns);
        free(store_event(sweep, event, RANGE_MARK, range).path);
        break;
    case HOST_CALL:
        place_call(sweep, thread, event);
        break;
    }
}

static void clear_sweep(struct sweep *sweep) {
    MAP_EACH (struct thread, thread, &sweep->threads) {
        for (size_t kind = 0; kind < COUNT_OF(thread->scopes); kind++) {
            innermost(thread, kind, INT64_MAX);
            ARRAY_FREE(thread->scopes[kind]);
        }
    }
    map_clear(&sweep->threads);
    map_clear(&sweep->paths);
    map_clear(&sweep->sites);
    map_clear(&sweep->failing);
    ARRAY_FREE(sweep->placed);
}

void writer_place_calls(struct writer *writer) {
    struct session *store = writer->stage->store;
    struct sweep sweep = {.writer = writer};
    int64_t pid = stage_process(writer->stage, writer->process)->pid;
    session_run(store, SQL_CLEAR_PLACED_CALLS, NO_VALUES);
    sqlite3_stmt *row =
        session_query(store, SQL_LIST_HOST_EVENTS, VALUES(value_integer(writer->process)));
    while (session_step(store, row)) {
        const struct event event = {
            sqlite3_column_int(row, 0), column_integer(row, 1), column_integer(row, 2),
            column_integer(row, 3),     column_integer(row, 4), column_integer(row, 5),
            column_integer(row, 6),
        };
        struct thread *thread = memory_check(
            map_put(&sweep.threads, &event.thread, sizeof event.thread, sizeof *thread, NULL));
        if (event.thread == pid)
            sweep.main_thread = thread;
        visit(&sweep, thread, &event);
        writer_count_row(writer);
    }
    flush_calls(&sweep);
    clear_sweep(&sweep);
}
