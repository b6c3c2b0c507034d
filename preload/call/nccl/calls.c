#include "preload/call/nccl/calls.h"

#include "preload/base/clock.h"
#include "preload/base/settings.h"
#include "preload/call/call.h"
#include "preload/call/nccl/calls.sql.h"
#include "preload/call/nccl/communicators.h"
#include "preload/origin/library_calls.h"
#include "preload/origin/range_paths.h"
#include "preload/queue/messages.h"

#include <string.h>

enum range_meaning {
    MOVES_DATA,
    STARTS_GROUP,
    ENDS_GROUP,
    SIMULATES_GROUP,
    CREATES,
    DERIVES, /* Its payload has the size of the communicator that it starts from. */
    DESTROYS,
    MEANS_NOTHING,
};

static const struct nccl_function {
    const char *range; /* Without "nccl". */
    enum range_meaning meaning;
    const char *name;
    enum call_series series;
} FUNCTIONS[] = {
    {"GroupStart", .meaning = STARTS_GROUP},
    {"GroupEnd", .meaning = ENDS_GROUP},
    {"AllReduce", MOVES_DATA, "all_reduce", SERIES_COLLECTIVES},
    {"AllGather", MOVES_DATA, "all_gather", SERIES_COLLECTIVES},
    {"ReduceScatter", MOVES_DATA, "reduce_scatter", SERIES_COLLECTIVES},
    {"Broadcast", MOVES_DATA, "broadcast", SERIES_COLLECTIVES},
    {"Reduce", MOVES_DATA, "reduce", SERIES_COLLECTIVES},
    {"AlltoAll", MOVES_DATA, "all_to_all", SERIES_COLLECTIVES},
    {"Gather", MOVES_DATA, "gather", SERIES_COLLECTIVES},
    {"Scatter", MOVES_DATA, "scatter", SERIES_COLLECTIVES},
    {"Send", MOVES_DATA, "send", SERIES_SENDS},
    {"Recv", MOVES_DATA, "recv", SERIES_RECEIVES},
    {"GroupSimulateEnd", .meaning = SIMULATES_GROUP},
    {"CommInitRank", .meaning = CREATES},
    {"CommInitRankConfig", .meaning = CREATES},
    {"CommInitRankScalable", .meaning = CREATES},
    {"CommInitAll", .meaning = CREATES},
    {"CommSplit", .meaning = DERIVES},
    {"CommShrink", .meaning = DERIVES},
    {"CommGrow", .meaning = DERIVES},
    {"CommDestroy", .meaning = DESTROYS},
    {"CommAbort", .meaning = DESTROYS},
    {NULL, .meaning = MEANS_NOTHING},
};

/* Calls that share their operations: those of a group, or one alone. */
struct batch {
    int64_t library_call_id; /* 0 while it has no call. */
    int64_t first_row_id;
    const char *function; /* "group" for different ones. */
    struct communicator communicator;
    int64_t bytes, sequence;
};

struct call_message {
    struct collective_call_row row;
    uint32_t range;
};

static _Thread_local struct {
    int range_depth, group_depth;
    const struct nccl_function *outermost; /* Whose range is open, if `range_depth` is not 0. */
    bool has_payload;                      /* That range had one when it was pushed. */
    struct batch group, running;
    struct library_call library_call; /* Of `running`. */
} own;

static _Atomic int64_t last_row_id;

static const struct nccl_function *function_named(const char *range) {
    const struct nccl_function *function = FUNCTIONS;
    bool is_call = range && strncmp(range, "nccl", strlen("nccl")) == 0;
    while (function->range && !(is_call && strcmp(function->range, range + strlen("nccl")) == 0))
        function++;
    return function;
}

static void store_call(const void *body, struct session *session) {
    const struct call_message *message = body;
    struct collective_call_row row = message->row;
    row.range_id = range_paths_store_if_room(message->range, session);
    INSERT_ROW(session, collective_call_row, &row);
}

static void amend(const char *sql, const struct batch *batch, struct session *session) {
    session_run(session, sql,
                VALUES(value_integer(batch->first_row_id), value_id(batch->library_call_id)));
}

static void store_capture(const void *batch, struct session *session) {
    amend(SQL_MARK_CAPTURED_COLLECTIVES, batch, session);
}

static void store_simulation(const void *batch, struct session *session) {
    amend(SQL_DROP_SIMULATED_COLLECTIVES, batch, session);
}

static bool describe(const void *arguments, struct library_signature *signature) {
    const struct batch *batch = arguments;
    signature->library = "nccl";
    signature->function = batch->function;
    signature->bytes = batch->bytes;
    signature->ranks = batch->communicator.ranks;
    _Static_assert(sizeof signature->communicator >= COMMUNICATOR_NAME_SIZE, "a name must fit");
    communicators_name(batch->communicator.hash, signature->communicator);
    return true;
}

static void run(struct batch batch) {
    own.running = batch;
    own.library_call = (struct library_call){
        .describe = describe,
        .arguments = &own.running,
        .link = {.sequence = batch.sequence == UNKNOWN ? 0 : (uint32_t)batch.sequence},
        .reserved_id = batch.library_call_id};
    library_calls_open(&own.library_call);
}

static void finish_running(void) {
    if (library_calls_current != &own.library_call)
        return;
    library_calls_close();
    if (own.library_call.has_graph_nodes)
        messages_send(store_capture, &own.running, sizeof own.running);
}

static void add_to_batch(struct batch *batch, const struct collective_call_row *call,
                         struct communicator communicator) {
    if (!batch->library_call_id) {
        *batch = (struct batch){library_calls_reserve_id(),
                                call->id,
                                call->function,
                                communicator,
                                call->bytes,
                                call->sequence};
        return;
    }
    if (batch->function != call->function)
        batch->function = "group";
    if (batch->communicator.hash != communicator.hash) {
        batch->communicator = (struct communicator){0, UNKNOWN, UNKNOWN};
        batch->sequence = UNKNOWN;
    }
    if (batch->bytes == UNKNOWN || call->bytes == UNKNOWN ||
        __builtin_add_overflow(batch->bytes, call->bytes, &batch->bytes))
        batch->bytes = UNKNOWN;
}

/* The row goes now, since the call may never return. */
static bool post_row(struct program_thread *thread, const struct collective_call_row *row) {
    if (!gate_decide().is_counted)
        return false;
    struct driver_call origin = {.thread = thread};
    if (settings_get()->timing != TIMING_OFF)
        call_capture_origin(&origin);
    struct call_message message = {*row, origin.range_id};
    message.row.stack_id = origin.stack_id;
    message.row.call_ns = clock_now_ns();
    return messages_send(store_call, &message, sizeof message);
}

/* NCCL drops a collective of no bytes, so other ranks need not make it. With one rank, a collective
 * runs at once even in a group. */
static void begin_call(struct program_thread *thread, const struct nccl_function *function,
                       const struct nccl_payload *payload) {
    if (!payload->communicator) /* The program passed NULL. */
        return;
    bool is_collective = function->series == SERIES_COLLECTIVES;
    struct collective_call_row row =
        ROW(collective_call_row, .id = ++last_row_id, .function = function->name,
            .bytes = payload->bytes < 0 ? UNKNOWN : payload->bytes, .peer = payload->peer);
    struct communicator communicator = communicators_note_call(
        payload, is_collective && !payload->bytes ? SERIES_NONE : function->series, &row.sequence);
    bool is_grouped = own.group_depth && !(is_collective && communicator.ranks == 1);
    struct batch alone = {0}, *batch = is_grouped ? &own.group : &alone;
    add_to_batch(batch, &row, communicator);
    row.communicator_id = communicator.id;
    row.library_call_id = batch->library_call_id;
    if (!post_row(thread, &row))
        communicators_note_gap(communicator.hash);
    if (!is_grouped)
        run(alone);
}

static void end_group(bool is_simulated) {
    if (!own.group_depth || --own.group_depth || !own.group.library_call_id)
        return;
    if (is_simulated)
        messages_send(store_simulation, &own.group, sizeof own.group);
    else
        run(own.group);
    own.group = (struct batch){0};
}

/* Releases differ in whether a communicator's payload comes with the push or the pop. */
static void note_communicator(enum range_meaning meaning, const struct nccl_payload *payload) {
    if (meaning == CREATES || meaning == DERIVES)
        communicators_note_creation(meaning == CREATES ? payload : &NCCL_NO_PAYLOAD);
    else if (meaning == DESTROYS)
        communicators_note_end(payload);
}

void nccl_calls_push(struct program_thread *thread, const char *name,
                     const struct nccl_payload *payload) {
    if (own.range_depth++)
        return;
    const struct nccl_function *function = own.outermost = function_named(name);
    own.has_payload = payload->ranks != UNKNOWN || payload->devices != UNKNOWN;
    if (function->meaning == MOVES_DATA)
        begin_call(thread, function, payload);
    else if (function->meaning == STARTS_GROUP)
        own.group_depth++;
    else if (function->meaning == ENDS_GROUP || function->meaning == SIMULATES_GROUP)
        end_group(function->meaning == SIMULATES_GROUP);
    else if (own.has_payload)
        note_communicator(function->meaning, payload);
}

void nccl_calls_pop(const struct nccl_payload *payload) {
    if (!own.range_depth || --own.range_depth)
        return;
    finish_running();
    if (!own.has_payload)
        note_communicator(own.outermost->meaning, payload);
}
