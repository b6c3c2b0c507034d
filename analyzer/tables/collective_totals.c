#include "analyzer/tables/collective_totals.h"

#include "analyzer/tables/collective_totals.sql.h"
#include "analyzer/text/text.h"
#include "support/hash.h"

#include <math.h>
#include <string.h>

enum { MOST_TIMED = 4096 };

/* Of both queries, and then of the first alone. */
enum { CALL_ID, FUNCTION, COMMUNICATOR, RANKS, BYTES, SEQUENCE, TIME, RANK, PEER, IS_WHOLE };
enum { REPLAYED_CALLS = SEQUENCE, REPLAYED_IS_WHOLE };

enum direction { COLLECTIVE, SEND, RECEIVE, DIRECTIONS };

struct batched_call {
    size_t kind;
    enum direction direction;
    double bytes;
    uint64_t match; /* Or 0. */
    bool is_numbered;
};

struct numbered_time {
    struct timed_collective timed;
    bool is_numbered; /* By its source, and not by its place among its kind. */
};

struct summation {
    struct collective_totals totals;
    struct map places;                /* A hash of the kind -> its index */
    ARRAY(struct batched_call) batch; /* The calls that share the current operations. */
    double batch_ns;                  /* Or NAN. */
    ARRAY(struct numbered_time) times;
};

static uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash + 1, text ? text : "", text ? strlen(text) : 0);
}

static uint64_t hash_number(uint64_t hash, int64_t number) {
    return hash_bytes(hash, &number, sizeof number);
}

static size_t kind_of(struct summation *sum, sqlite3_stmt *row) {
    const char *function = column_text(row, FUNCTION), *name = column_text(row, COMMUNICATOR);
    int64_t ranks = column_integer(row, RANKS), bytes = column_integer(row, BYTES);
    ranks = ranks > 0 ? ranks : UNKNOWN;
    bytes = bytes >= 0 ? bytes : UNKNOWN;
    uint64_t key = hash_number(hash_number(hash_text(hash_text(0, function), name), ranks), bytes);
    bool is_new = false;
    size_t *place = memory_check(map_put(&sum->places, &key, sizeof key, sizeof *place, &is_new));
    if (is_new) {
        *place = sum->totals.kinds.count;
        ARRAY_PUSH(sum->totals.kinds,
                   (struct collective_kind){memory_copy_text(function ? function : ""),
                                            memory_copy_text(name), ranks, bytes,
                                            .least_transfer_ns = NAN});
    }
    return *place;
}

/* A call with no number is matched by its place among its kind. A send is matched with its recv. */
static uint64_t match_of(const struct collective_kind *kind, enum direction direction,
                         sqlite3_stmt *row) {
    int64_t sequence = column_integer(row, SEQUENCE);
    uint64_t hash = hash_number(hash_text(0, kind->communicator), kind->bytes);
    if (direction == COLLECTIVE)
        return hash_number(hash_text(hash, kind->function),
                           sequence == UNKNOWN ? kind->calls : sequence);
    int64_t rank = column_integer(row, RANK), peer = column_integer(row, PEER);
    if (rank == UNKNOWN || peer == UNKNOWN || sequence == UNKNOWN)
        return 0;
    const int64_t route[] = {direction == SEND ? rank : peer, direction == SEND ? peer : rank,
                             sequence};
    return hash_bytes(hash, route, sizeof route);
}

static double share_of(double bytes, double all_bytes, double calls) {
    return all_bytes > 0 ? bytes / all_bytes : 1 / calls;
}

static void finish_batch(struct summation *sum) {
    double bytes[DIRECTIONS] = {0}, all_bytes = 0, calls = (double)sum->batch.count;
    ARRAY_EACH (call, sum->batch) {
        bytes[call->direction] += call->bytes;
        all_bytes += call->bytes;
    }
    for (size_t i = 0; !isnan(sum->batch_ns) && i < sum->batch.count; i++) {
        const struct batched_call *call = &sum->batch.items[i];
        struct collective_kind *kind = &sum->totals.kinds.items[call->kind];
        double opposite_bytes = call->direction == SEND      ? bytes[RECEIVE]
                                : call->direction == RECEIVE ? bytes[SEND]
                                                             : 0;
        double ns = sum->batch_ns * share_of(call->bytes, all_bytes - opposite_bytes, calls);
        kind->timed_calls++;
        kind->gpu_ns += sum->batch_ns * share_of(call->bytes, all_bytes, calls);
        kind->transfer_ns += ns;
        kind->least_transfer_ns = fmin(kind->least_transfer_ns, ns);
        if (call->match)
            ARRAY_PUSH(sum->times, (struct numbered_time){{call->match, (int64_t)call->kind, ns},
                                                          call->is_numbered});
    }
    sum->batch.count = 0;
}

static void add_call(struct summation *sum, sqlite3_stmt *row) {
    size_t place = kind_of(sum, row);
    struct collective_kind *kind = &sum->totals.kinds.items[place];
    enum direction direction = texts_equal(kind->function, "send")   ? SEND
                               : texts_equal(kind->function, "recv") ? RECEIVE
                                                                     : COLLECTIVE;
    kind->calls++;
    kind->is_one_rank |= column_integer(row, IS_WHOLE) == 1;
    ARRAY_PUSH(sum->batch, (struct batched_call){place, direction, (double)MAX(kind->bytes, 0),
                                                 match_of(kind, direction, row),
                                                 column_integer(row, SEQUENCE) != UNKNOWN});
    double ns = sqlite3_column_double(row, TIME);
    sum->batch_ns = ns > 0 ? ns : NAN;
}

/* Places among a kind agree only between ranks that have as many calls of it. */
static void keep_last_times(struct summation *sum) {
    for (size_t i = sum->times.count - MIN(sum->times.count, MOST_TIMED); i < sum->times.count;
         i++) {
        struct timed_collective timed = sum->times.items[i].timed;
        if (!sum->times.items[i].is_numbered)
            timed.match = hash_number(timed.match, sum->totals.kinds.items[timed.kind].calls);
        ARRAY_PUSH(sum->totals.timed, timed);
    }
}

static void add_replays(struct summation *sum, struct session *session) {
    sqlite3_stmt *row = session_query(session, SQL_REPLAYED_COLLECTIVES, NO_VALUES);
    while (session_step(session, row)) {
        size_t place = kind_of(sum, row);
        struct collective_kind *kind = &sum->totals.kinds.items[place];
        kind->replayed_calls = MIN(MAX(column_integer(row, REPLAYED_CALLS), 0), INT64_MAX / 4);
        kind->calls += kind->replayed_calls;
        kind->is_one_rank |= column_integer(row, REPLAYED_IS_WHOLE) == 1;
    }
}

struct collective_totals collective_totals_of(const struct trace *trace) {
    struct session *session = trace->session;
    struct summation sum = {0};
    if (session_run(session, SQL_HAS_COLLECTIVES, NO_VALUES) != 1)
        return sum.totals;
    sqlite3_stmt *row = session_query(session, SQL_COLLECTIVE_CALLS,
                                      VALUES(value_integer(filter_narrows(trace->filter))));
    for (int64_t id = UNKNOWN; session_step(session, row); add_call(&sum, row)) {
        if (column_integer(row, CALL_ID) != id)
            finish_batch(&sum);
        id = column_integer(row, CALL_ID);
    }
    finish_batch(&sum);
    keep_last_times(&sum);
    add_replays(&sum, session);
    map_clear(&sum.places);
    ARRAY_FREE(sum.batch);
    ARRAY_FREE(sum.times);
    return sum.totals;
}

void collective_totals_clear(struct collective_totals *totals) {
    ARRAY_EACH (kind, totals->kinds) {
        free(kind->function);
        free(kind->communicator);
    }
    ARRAY_FREE(totals->kinds);
    ARRAY_FREE(totals->timed);
}
