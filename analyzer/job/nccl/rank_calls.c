#include "analyzer/job/nccl/rank_calls.h"

#include "analyzer/job/nccl/rank_calls.sql.h"
#include "analyzer/rules/unfinished.h"
#include "schema/layout.h"

struct stored_kind {
    int64_t owner, position;
    struct collective_kind own;
};

struct stored_time {
    int64_t owner, position;
    struct timed_collective own;
};

struct stored_call {
    int64_t owner, position;
    struct numbered_call own;
};

struct stored_state {
    int64_t owner, position;
    struct rank_state own;
};

// clang-format off
#define OWN(name) MEMBER_AS(name, own.name)
#define RANK_TABLE(table, row_type, ...) \
    MAP_TABLE(table, row_type, "owner, position", MEMBER(owner), MEMBER(position), __VA_ARGS__)

RANK_TABLE(summary_nccl_kinds, stored_kind,
    OWN(function), OWN(communicator), OWN(ranks), OWN(bytes), OWN(calls), OWN(timed_calls),
    OWN(replayed_calls), OWN(gpu_ns), OWN(transfer_ns), OWN(least_transfer_ns), OWN(is_one_rank))

RANK_TABLE(summary_nccl_times, stored_time,
    MEMBER_AS(match_hash, own.match), OWN(kind), OWN(transfer_ns))

RANK_TABLE(summary_nccl_calls, stored_call,
    OWN(communicator), OWN(function), OWN(location), OWN(ranks), OWN(rank), OWN(captured_calls),
    OWN(bytes), OWN(peer), OWN(sequence), OWN(age_ns), OWN(is_whole), OWN(is_pending))

RANK_TABLE(summary_nccl_state, stored_state,
    OWN(last_place), OWN(blocker), OWN(blocker_place), OWN(is_recorded), OWN(is_live),
    OWN(is_overdue))
// clang-format on

static char *copy_column(sqlite3_stmt *row, int column) {
    return memory_copy_text(column_text(row, column));
}

static void add_calls(struct rank_calls *rank, struct session *session, const char *sql) {
    for (sqlite3_stmt *row = session_query(session, sql, NO_VALUES); session_step(session, row);)
        ARRAY_PUSH(rank->calls,
                   (struct numbered_call){
                       copy_column(row, 0), copy_column(row, 1), copy_column(row, 2),
                       column_integer(row, 3), column_integer(row, 4), column_integer(row, 5),
                       column_integer(row, 6), column_integer(row, 7), column_integer(row, 8),
                       column_integer(row, 9), column_integer(row, 10) == 1,
                       column_integer(row, 11) == 1});
}

static struct rank_state state_of(const struct trace *trace, const report_finding_list *findings) {
    struct session *session = trace->session;
    struct rank_state state = {.is_recorded = true, .is_live = unfinished_is_live(trace)};
    ARRAY_EACH (finding, *findings)
        state.is_overdue |= finding->severity == SEVERITY_CRITICAL &&
                            (finding->rule == RULE_hang || finding->rule == RULE_still_running);
    for (sqlite3_stmt *row = session_query(session, SQL_RANK_LAST_PLACE, NO_VALUES);
         session_step(session, row);)
        state.last_place = copy_column(row, 0);
    for (sqlite3_stmt *row = state.is_overdue ? session_query(session, SQL_RANK_BLOCKER, NO_VALUES)
                                              : NULL;
         row && session_step(session, row);) {
        state.blocker = copy_column(row, 0);
        state.blocker_place = copy_column(row, 1);
    }
    return state;
}

struct rank_calls rank_calls_of(const struct trace *trace, const report_finding_list *findings) {
    struct rank_calls rank = {.totals = collective_totals_of(trace)};
    if (!trace->info.is_recorded)
        return rank;
    rank.state = state_of(trace, findings);
    add_calls(&rank, trace->session, SQL_RANK_COMMUNICATORS);
    if (rank.calls.count)
        add_calls(&rank, trace->session, SQL_RANK_RECENT_CALLS);
    return rank;
}

#define EACH_KIND_TEXT(X) X(function) X(communicator)
#define EACH_CALL_TEXT(X) X(function) X(communicator) X(location)
#define EACH_STATE_TEXT(X) X(last_place) X(blocker) X(blocker_place)

void rank_calls_clear(struct rank_calls *calls) {
    collective_totals_clear(&calls->totals);
#define FREE_CALL_TEXT(field) free(call->field);
#define FREE_STATE_TEXT(field) free(calls->state.field);
    ARRAY_EACH (call, calls->calls) {
        EACH_CALL_TEXT(FREE_CALL_TEXT)
    }
    EACH_STATE_TEXT(FREE_STATE_TEXT)
    ARRAY_FREE(calls->calls);
    *calls = (struct rank_calls){0};
}

void rank_calls_create_tables(struct session *session) {
    layout_replace(session, LAYOUT_OF(stored_kind));
    layout_replace(session, LAYOUT_OF(stored_time));
    layout_replace(session, LAYOUT_OF(stored_call));
    layout_replace(session, LAYOUT_OF(stored_state));
}

#define WRITE_ALL(row_type, list)                                                                  \
    ARRAY_EACH (item, list)                                                                        \
    INSERT_ROW(session, row_type, (&(struct row_type){owner, item - (list).items, *item}))

void rank_calls_write(struct session *session, int64_t owner, const struct rank_calls *calls) {
    WRITE_ALL(stored_kind, calls->totals.kinds);
    WRITE_ALL(stored_time, calls->totals.timed);
    WRITE_ALL(stored_call, calls->calls);
    INSERT_ROW(session, stored_state, (&(struct stored_state){owner, 0, calls->state}));
}

#define READ_EACH(row_type)                                                                        \
    FOR_EACH_ROW (session, row_type, row, "WHERE owner = ? ORDER BY position",                     \
                  VALUES(value_integer(owner)))
#define KEEP_TEXT(field) row.own.field = memory_copy_text(row.own.field);

struct rank_calls rank_calls_read(struct session *session, int64_t owner) {
    struct rank_calls rank = {0};
    READ_EACH(stored_kind) {
        EACH_KIND_TEXT(KEEP_TEXT)
        ARRAY_PUSH(rank.totals.kinds, row.own);
    }
    READ_EACH(stored_time) {
        if ((uint64_t)row.own.kind < rank.totals.kinds.count)
            ARRAY_PUSH(rank.totals.timed, row.own);
    }
    READ_EACH(stored_call) {
        if (!row.own.communicator)
            continue;
        EACH_CALL_TEXT(KEEP_TEXT)
        ARRAY_PUSH(rank.calls, row.own);
    }
    READ_EACH(stored_state) {
        if (row.position)
            continue;
        EACH_STATE_TEXT(KEEP_TEXT)
        rank.state = row.own;
    }
    return rank;
}
