/* What the recorder keeps for one of the program's threads, so that threads share as little as they
 * can.
 *
 * Each part belongs to the module that declares its type, and only that module looks inside it.
 * Other threads may read the first group of fields, and none of the rest. threads.h makes and finds
 * these. */
#pragma once

#include "preload/call/call_in_progress.h"
#include "preload/call/cost_meter.h"
#include "preload/call/graphs.h"
#include "preload/call/sampling/cycles.h"
#include "preload/call/thread_streams.h"
#include "preload/cuda/clusters.h"
#include "preload/cuda/kernels.h"
#include "preload/cuda/launch_memo.h"
#include "preload/origin/python/pulse.h"
#include "preload/queue/inbox.h"
#include "preload/queue/tallies.h"
#include "schema/entry_points.h"

struct program_thread {
    struct program_thread *next;
    atomic_bool is_in_use;
    atomic_bool is_submitting; /* It is between an operation's first and last driver calls. */
    _Atomic int32_t id;        /* The operating system's; 0 while no thread has this state. */
    struct inbox records;      /* For the writer. */
    struct call_in_progress in_progress;
    struct thread_pulse pulse;
    struct cost_meter cost;

    /* Every launch needs these. */
    uint64_t sampling_random;
    struct launch_memo launches;
    struct range_stack *ranges;
    struct backward_caller *as_caller; /* NULL on a backward thread. */
    struct thread_streams streams;

    struct tally_table tallies;
    struct kernel_cache kernels;
    struct kernel_cache small_kernels; /* Those that may be latches, with their parameters. */
    struct cluster_cache clusters;
    struct graph_cache graphs;
    struct timing_thread *timing;
    struct stack_cache *stacks;
    struct pytorch_thread *pytorch; /* NULL until it is needed. */
    struct argument_buffer *arguments;
    bool last_call_failed[ENTRY_POINT_COUNT];
    struct cycle_watch cycles;
};
