/* The call of a library, such as cuBLAS or NCCL, that a thread is inside. Operations that the
 * thread submits meanwhile belong to it.
 *
 * Opening one costs a few stores. It is described, and gets an id, only when an operation needs it.
 * Each thread has its own, and only the outermost call counts. */
#pragma once

#include "preload/queue/records.h"
#include "schema/session.h"

/* As a row of `library_signatures`. Texts are static or NULL, and numbers may be UNKNOWN. */
struct library_signature {
    const char *library, *function, *data_type;
    int64_t m, n, k, batch, flops, bytes, ranks;
    char communicator[24]; /* Empty for NULL. */
};

/* Fills in what it knows, over unknowns. False if the call is not to be stored. It runs inside the
 * library, in the wrapper of one of its driver calls, and at most once for each call. */
typedef bool library_describer(const void *arguments, struct library_signature *signature);

/* Set the first two fields and `link.sequence`, and leave the rest zero. */
struct library_call {
    library_describer *describe;
    const void *arguments;
    struct library_link link;
    int64_t reserved_id; /* Optional: the id that it is to get. */
    bool is_described, has_operations, has_rows, has_graph_nodes;
};

extern _Thread_local struct library_call *library_calls_current;

/* False if the thread has one open. Otherwise `call` must last until `library_calls_close`. */
static inline bool library_calls_open(struct library_call *call) {
    if (library_calls_current)
        return false;
    library_calls_current = call;
    return true;
}

static inline void library_calls_close(void) {
    library_calls_current = NULL;
}

/* For each operation, given whether it would get a row. Returns whether it gets one as a part of
 * the open call. The call's first operation decides for all, so that no call is stored in part. */
static inline bool library_calls_note_operation(bool has_row) {
    struct library_call *call = library_calls_current;
    if (call && !call->has_operations) {
        call->has_operations = true;
        call->has_rows = has_row;
    }
    return call && call->has_rows;
}

/* An id that no other call will get. */
int64_t library_calls_reserve_id(void);

/* The link to the open call, if there is one and it can be stored. A new signature is posted as a
 * message. Never under our lock. */
struct library_link library_calls_link(void);

/* On the writer: stores the call's row, unless it has just done so, and returns its id or 0. */
int64_t library_calls_store(struct library_link link, struct session *session);

/* On the writer, when stored rows may be gone: after each commit or failure to commit. */
void library_calls_forget_stored(void);
