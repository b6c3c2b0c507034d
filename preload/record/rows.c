#include "preload/record/rows.h"

#include "preload/record/bound.h"
#include "preload/record/clock.h"
#include "preload/record/record.sql.h"
#include "preload/record/tallies.h"
#include "preload/record/threads.h"

/* With the time to the next commit, this keeps a killed run within a second of complete. */
#define OVERDUE_NS (500 * NS_PER_MS)

enum { BATCH = 256 };

struct list {
    struct record *first, **end;
};

static struct list waiting = {NULL, &waiting.first}, written = {NULL, &written.first};
static struct row_counts counts, committed_counts;
static size_t uncommitted_rows;
static uint32_t commit = 1;
static int64_t collected_ns;
static bool is_behind;

static struct operation_row batch[BATCH];
static size_t batch_count;

struct call_span {
    int64_t start_ns, end_ns;
};

static struct window {
    uint32_t id;
    int64_t start_ns, end_ns;
} window;

static void append(struct list *list, struct record *first) {
    for (*list->end = first; *list->end;)
        list->end = &(*list->end)->next[INBOX_WRITER];
}

void rows_collect(void) {
    collected_ns = clock_now_ns();
    append(&waiting, records_collect(INBOX_WRITER));
}

static void flush_window(struct session *session) {
    if (window.id)
        session_run(session, SQL_WIDEN_WINDOW,
                    VALUES(value_id(window.id), value_integer(window.start_ns),
                           value_integer(window.end_ns)));
    window.id = 0;
}

/* An operation's call, with what it would have spent on loading and on a full queue without us. */
static struct call_span call_span(const struct record *record, bool finished) {
    struct call_span span = {record->call_ns - record->loading_ns,
                             record->call_ns + record->call_duration_ns};
    if (finished && record->met_empty_queue)
        return span;
    return (struct call_span){span.start_ns - record->start_delay_ns,
                              span.end_ns + record->end_delay_ns};
}

static void widen_window(struct session *session, const struct record *record,
                         struct call_span call) {
    if (record->window != window.id) {
        flush_window(session);
        window = (struct window){record->window, call.start_ns, call.end_ns};
    }
    window.start_ns = MIN(window.start_ns, call.start_ns);
    window.end_ns = MAX(window.end_ns, call.end_ns);
}

static void flush_batch(struct session *session) {
    store_operations(session, batch, batch_count);
    batch_count = 0;
}

static void write_operation(struct session *session, struct record *record, bool finished) {
    enum entry_role role = ENTRY_POINTS[record->tally->work.entry].role;
    bool has_bytes = (role == ROLE_COPY || role == ROLE_MEMSET) && !record->result;
    struct call_span call = call_span(record, finished);
    if (record->window)
        widen_window(session, record, call);
    record->row_is_pending = !record->ran;
    struct operation_row row = {
        .activity_id = record->work ? work_store_activity(record->work, session)
                                    : tallies_activity(record->tally, session),
        .stream = record->stream < 0 ? UNKNOWN : record->stream,
        .thread = record->thread,
        .stack_id = record->stack_id,
        .range_id = record->range_id,
        .arguments_id = record->arguments_id,
        .call_ns = call.start_ns,
        .call_duration_ns = call.end_ns - call.start_ns,
        .start_ns = finished ? record->start_ns : UNKNOWN,
        .duration_ns = finished ? record->duration_ns : UNKNOWN,
        .bytes = has_bytes ? record->bytes : UNKNOWN,
        .flags = record->flags | (finished                 ? record->outcome_flags
                                  : record->row_is_pending ? OPERATION_PENDING
                                                           : 0),
        .result = finished && record->failure ? record->failure : record->result,
    };
    counts.operations += !record->row_id;
    counts.timed += row.duration_ns != UNKNOWN;
    if (!finished || record->row_id) {
        record->row_id = store_operation(session, record->row_id, &row);
        return;
    }
    batch[batch_count++] = row;
    if (batch_count == BATCH)
        flush_batch(session);
}

static void write_row(struct session *session, struct record *record, bool finished) {
    if (!record->row_id)
        record->row_commit = commit;
    if (record->type == RECORD_OPERATION)
        write_operation(session, record, finished);
    else if (record->type == RECORD_RANGE)
        record->row_id =
            store_range(session, record->row_id,
                        &ROW(range_row, .kind = record->range_kind, .range_id = record->range_id,
                             .thread = record->thread, .start_ns = record->call_ns,
                             .duration_ns = finished ? record->duration_ns : UNKNOWN));
    else
        store_call(session,
                   &ROW(call_row, .kind = work_call_kind(record->entry),
                        .api_id = work_store_api(record->entry, session), .thread = record->thread,
                        .stack_id = record->stack_id, .range_id = record->range_id,
                        .start_ns = record->call_ns, .duration_ns = record->call_duration_ns,
                        .result = record->result));
    uncommitted_rows++;
}

size_t rows_store(struct session *session, bool all, size_t most_rows) {
    int64_t overdue_ns = all ? INT64_MAX : clock_now_ns() - OVERDUE_NS;
    int64_t provisional_room = bound_share(SHARE_PENDING, INT64_MAX) / BOUND_ROW_BYTES;
    struct record **link = &waiting.first;
    while (*link && uncommitted_rows < most_rows) {
        struct record *record = *link;
        bool finished = atomic_load_explicit(&record->finished, memory_order_acquire);
        if (finished || (record->row_is_pending && record->ran) ||
            (!record->row_id && record->call_ns < overdue_ns && provisional_room > 0))
            write_row(session, record, finished);
        if (!finished) {
            provisional_room -= record->row_id != 0;
            link = &record->next[INBOX_WRITER];
            continue;
        }
        *link = record->next[INBOX_WRITER];
        record->next[INBOX_WRITER] = NULL;
        append(&written, record);
    }
    is_behind = *link != NULL;
    if (!is_behind)
        waiting.end = link;
    flush_batch(session);
    flush_window(session);
    return uncommitted_rows;
}

void rows_give_up(void) {
    struct record **link = &waiting.first;
    for (struct record *record; (record = *link);) {
        if (record->row_id) {
            link = &record->next[INBOX_WRITER];
            continue;
        }
        *link = record->next[INBOX_WRITER];
        if (record->type == RECORD_OPERATION && !record->result)
            tallies_count(record->tally, record->bytes, true);
        else if (record->type == RECORD_CALL)
            tallies_count_call(threads_current(), record->entry, record->result,
                               record->call_duration_ns);
    }
    waiting.end = link;
}

void rows_store_open_calls(struct session *session) {
    int64_t overdue_ns = clock_now_ns() - OVERDUE_NS;
    session_run(session, SQL_CLEAR_OPEN_CALLS, NO_VALUES);
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        uint32_t entry = thread->open_entry, stack_id = thread->open_stack_id;
        uint32_t range_id = thread->open_range_id;
        int64_t start_ns = thread->open_start_ns; /* Read last: a newer call is not overdue. */
        if (entry && start_ns < overdue_ns)
            session_insert(session, "open_calls",
                           VALUES(value_integer(thread->id),
                                  value_id(work_store_api(entry - 1, session)), value_id(stack_id),
                                  value_id(range_id), value_integer(start_ns)));
    }
}

static void forget_uncommitted(struct record *record) {
    if (record->row_commit == commit)
        record->row_id = 0;
    record->row_is_pending = record->row_id != 0;
}

void rows_settle(bool committed) {
    if (committed) {
        for (struct record *record = written.first, *next; record; record = next) {
            next = record->next[INBOX_WRITER];
            records_free(record);
        }
        committed_counts = counts;
    } else {
        append(&written, waiting.first);
        waiting = (struct list){NULL, &waiting.first};
        append(&waiting, written.first);
        for (struct record *record = waiting.first; record; record = record->next[INBOX_WRITER])
            forget_uncommitted(record);
        counts = committed_counts;
    }
    written = (struct list){NULL, &written.first};
    uncommitted_rows = 0;
    commit++;
}

struct row_counts rows_count(bool thorough) {
    struct row_counts now = counts;
    /* Walking a long list for each commit would put the writer further behind. */
    if (is_behind && !thorough)
        return now;
    now.complete_ns = collected_ns;
    for (const struct record *record = waiting.first; record; record = record->next[INBOX_WRITER]) {
        if (record->type == RECORD_OPERATION && !record->row_id) {
            now.waiting++;
            now.complete_ns = MIN(now.complete_ns, record->call_ns);
        }
    }
    counts.complete_ns = now.complete_ns;
    return now;
}
