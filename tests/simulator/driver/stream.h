/* Streams, and the order of work on them. */
#pragma once

#include "tests/simulator/driver/context.h"
#include "tests/simulator/driver/queue.h"

/* Priorities run from 0 down to this. They change nothing, since streams overlap freely. */
#define GREATEST_PRIORITY (-5)

struct stream {
    struct handle handle;
    struct context *context;
    unsigned flags;
    int priority;
    CUstreamAttrValue hints[CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN + 1]; /* By attribute. */
    int64_t end_ns;                                                   /* Of its last work. */
    struct capture *capture;
    CUgraphNode last_captured; /* In that capture, or NULL. */
    struct queue queue;
};

/* A kernel, copy, memset, graph launch, host function or prefetch. */
struct work {
    const char *kind;
    const char *details; /* Members for its line in the log; may be NULL if there is no log. */
    int64_t duration_ns;
    bool is_collective;
    bool blocks_host;
    CUgraphNodeType node_type;             /* What a capture makes of it. */
    const CUDA_KERNEL_NODE_PARAMS *kernel; /* For a kernel node. */
    const struct kernel_code *code;
    const char *kernel_name;
    CUDA_HOST_NODE_PARAMS host_function; /* For a host node. */
    unsigned cluster[3];                 /* Zeros unless the launch gave a size. */
};

extern struct handle_table streams;

struct stream *stream_create(struct context *context, unsigned flags);

/* Also resolves the default streams, and gives the context's sticky error. */
CUresult stream_find(const struct call *call, CUstream handle, struct stream **out);

/* When work submitted now may start, which the legacy stream's rules take part in. */
int64_t stream_ready_ns(const struct stream *stream);

/* Queues an entry that takes no time, such as an event, and is reached no sooner than `least_ns`.
 * The caller has waited for room. Returns when it is reached. */
int64_t stream_mark(struct stream *stream, int64_t least_ns);

/* Runs the work, or adds it to the stream's capture. */
CUresult stream_submit(struct call *call, struct stream *stream, struct work work);

void stream_drop_context(const struct context *context);
void stream_settle(int64_t arrival_ns);
