/* The streams that the program has used, each with a count of what any thread has submitted to it.
 */
#pragma once

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct stream {
    struct context *context;
    int number;    /* 0 is a legacy stream; the others count from 1, in order of first use. */
    bool blocking; /* It waits for the legacy stream, and that for it. */
    atomic_bool destroyed;
    int references;
    _Atomic uint64_t traffic; /* Submissions ever, above submissions under way. */
};

/* On a program's thread, with an explicit handle. NULL if the driver does not know the stream.
 * Each call for the per-thread default stream makes a new one. */
struct stream *streams_acquire(CUstream handle);
void streams_release(struct stream *stream);

/* The handle may now come back as another stream. */
void streams_forget(CUstream handle);
void streams_forget_context(const struct context *context);
