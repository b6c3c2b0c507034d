/* Follows the Python frames of one thread through a trace, and samples them into `host_samples`
 * while the thread makes no CUDA call. The moments given for a thread must never go back. */
#pragma once

#include "analyzer/import/write/conversion.h"

struct open_frame {
    int64_t end_ns, name_id;
    uint64_t hash; /* Of it and the frames outside it. */
};

typedef ARRAY(struct open_frame) open_frames;

/* A zeroed one has no frames, and is not sampled. */
struct python_thread {
    open_frames functions;
    open_frames listed; /* Operators that list their whole stacks, which are the names here. */
    bool is_sampled;
    int64_t calls_end_ns;
    int64_t next_sample_ns;        /* The start of the period that the next sample stands for. */
    struct host_sample_row sample; /* Not stored yet, if it has a stack. On the trace's clock. */
};

/* Has the thread with this id sampled, from the start of the trace. */
void python_thread_sample(struct conversion *conversion, struct python_thread *thread, int64_t id);

/* Takes a function's event, or an operator's that has `frames`. */
void python_thread_open(struct conversion *conversion, struct python_thread *thread,
                        const struct host_event_row *event);

void python_thread_see_call(struct conversion *conversion, struct python_thread *thread,
                            const struct host_event_row *call);

bool python_thread_has_frames(struct conversion *conversion, struct python_thread *thread,
                              int64_t now_ns);

/* The id of its stack in `python_frames`, or 0. `waiting` is NULL, or another thread that waits for
 * this one, and whose frames then lie outside this one's. */
int64_t python_thread_stack(struct conversion *conversion, struct python_thread *thread,
                            struct python_thread *waiting, int64_t now_ns);

/* Stores the last samples, and frees what it holds. */
void python_thread_end(struct conversion *conversion, struct python_thread *thread);
