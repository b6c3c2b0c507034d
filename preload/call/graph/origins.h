/* Remembers where in the program each kernel node was captured or added, until its graph is
 * destroyed. On the program's threads.
 *
 * During a capture the driver is asked only for the stream's capture info. Memory is bounded: with
 * too many nodes in live graphs, the oldest are forgotten. */
#pragma once

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct driver_call;

/* Each is 0 if unknown. It is compared and hashed as bytes. */
struct node_origin {
    uint32_t stack_id;
    uint32_t range;        /* A handle of origin/range_paths.h. */
    uint32_t signature_id; /* Of the library call that made it. */
    uint32_t opens_library_call;
};

/* False under --timing off, which takes no stacks. */
bool origins_are_wanted(void);

/* Captures that are under way, for which PyTorch's operators are observed whatever the gate says.
 */
extern atomic_int origins_open_captures;
void origins_note_capture_start(void);
void origins_note_capture_end(void);

static inline bool origins_need_operators(void) {
    return atomic_load_explicit(&origins_open_captures, memory_order_relaxed) > 0;
}

/* Of a node that this call makes. Never under our lock. */
struct node_origin origins_of_call(struct driver_call *call);

struct node_origin origins_find(CUgraphNode handle);

/* These follow a call that succeeded. */
void origins_note_capture(struct driver_call *call, CUstream stream);
void origins_note_kernel(struct driver_call *call, CUgraph graph, CUgraphNode node);
void origins_note_clone(CUgraph clone, CUgraph original);

/* `graph` is NULL for a node that it had already. */
void origins_note_child(CUgraph graph, CUgraphNode node, CUgraph original);

/* A node that is given another kernel comes from that call. Ask before it, and tell after it. */
struct node_kernel {
    CUfunction handles[2];
};
struct node_kernel origins_kernel_of(CUgraphNode handle);
void origins_note_change(struct driver_call *call, CUgraphNode node, struct node_kernel before,
                         CUfunction after);

/* Before the driver lets go of the handle. */
void origins_forget_graph(CUgraph graph);
void origins_forget_node(CUgraphNode handle);
