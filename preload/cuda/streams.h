/* The streams that the program has used, and the order in which its threads submit to each.
 *
 * Each gets a row in the session at its first use, unless timing is off. On the program's threads.
 * A stream object lasts while anyone holds a reference, which may be longer than the driver's
 * stream does. */
#pragma once

#include "preload/cuda/contexts.h"

#include "schema/codes.h"

enum { STREAM_ACTIVE_BITS = 20 };
#define STREAM_ONE_SUBMISSION (UINT64_C(1) << STREAM_ACTIVE_BITS)

/* What a higher layer keeps for a stream. It is destroyed with the stream object, under the lock.
 */
struct stream_attachment {
    void (*destroy)(struct stream_attachment *attachment);
};

/* Any thread may read it. Only the functions below change it. */
struct cuda_stream {
    struct cuda_context *context;
    struct cuda_stream *legacy; /* The legacy default stream of its context, which may be itself. */
    int number;       /* 0 is a legacy stream; the others count from 1, in order of first use. */
    bool is_blocking; /* It and the legacy stream wait for each other. False for that one itself. */
    atomic_bool has_blocking_peer; /* Of a legacy stream: its context has used a blocking stream. */
    atomic_bool is_destroyed;

    /* Under the lock. */
    int references;
    struct stream_attachment *attachment; /* The timing source sets it, once. */
    enum stream_kind kind;
    int64_t priority;   /* At its first use, or UNKNOWN. */
    uint64_t name_hash; /* Of the name in its row, or 0. */

    /* High 44 bits: submissions so far. Low 20 bits: those still inside the driver call. */
    _Atomic uint64_t submissions;
};

/* Takes a reference. `handle` is not 0. NULL if the driver does not know the stream. Each call for
 * the per-thread default stream makes a new object, so the caller keeps it for its thread. */
struct cuda_stream *streams_acquire(CUstream handle);
void streams_release(struct cuda_stream *stream);

/* For NVTX, which may name a stream before its first use. `handle` may be invalid, so the driver is
 * asked nothing about it. 0 stands for the legacy stream of the current context. */
void streams_set_name(CUstream handle, const char *name);

/* When any context ends: forgets the names of streams that are not in use yet, since there is no
 * telling which of them went with it. */
void streams_forget_unused_names(void);

/* The driver may now reuse the handle, or all of the context's, for other streams. Any thread. */
void streams_forget(CUstream handle);
void streams_forget_context(const struct cuda_context *context);

/* Such a handle means another stream in each context. */
static inline bool streams_is_default(CUstream handle) {
    return handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

static inline bool streams_is_gone(const struct cuda_stream *stream) {
    return stream->is_destroyed || stream->context->has_ended;
}

/* Whether work sent to the stream now would go into a graph, and not run. It asks the driver only
 * once `streams_expect_captures` has been called. */
bool streams_is_capturing(CUstream handle);
void streams_expect_captures(void);

extern atomic_bool streams_captures_expected; /* For the next. */

static inline bool streams_may_capture(void) {
    return streams_captures_expected;
}

struct stream_submission {
    uint64_t ordinal;    /* Among the stream's submissions, from 1. */
    bool is_interleaved; /* Another overlapped it on the host, so their order is not known. */
};

/* These two go around the driver call that submits an operation. */
static inline struct stream_submission streams_begin_submission(struct cuda_stream *stream) {
    uint64_t before = atomic_fetch_add(&stream->submissions, STREAM_ONE_SUBMISSION + 1);
    return (struct stream_submission){(before >> STREAM_ACTIVE_BITS) + 1,
                                      before % STREAM_ONE_SUBMISSION != 0};
}

static inline void streams_end_submission(struct cuda_stream *stream,
                                          struct stream_submission *submission) {
    submission->is_interleaved |=
        atomic_fetch_sub(&stream->submissions, 1) >> STREAM_ACTIVE_BITS != submission->ordinal;
}

/* Counts a submission that is no operation, such as a wait or a host function. */
static inline void streams_count_submission(struct cuda_stream *stream) {
    stream->submissions += STREAM_ONE_SUBMISSION;
}
