/* Wrappers for capture, and for the calls that decide which kernels a graph holds. */
#include "preload/call/graph/origins.h"
#include "preload/call/graph/reading.h"
#include "preload/call/graphs.h"
#include "preload/cuda/program_events.h"
#include "preload/cuda/streams.h"
#include "preload/intercept/wrappers.h"
#include "preload/queue/activity_key.h"
#include "preload/timing/timing.h"

/* From any version of a kernel node's parameters. */
#define SETTING(function, kernel)                                                                  \
    (&(struct kernel_setting){function, DIMENSIONS_OF(kernel), (kernel)->kernelParams,             \
                              (kernel)->extra})

static void set_node(struct driver_call *call, CUgraphExec graph, CUgraphNode node,
                     const CUgraphNodeParams *parameters) {
    const CUDA_KERNEL_NODE_PARAMS_v3 *kernel = &parameters->kernel;
    if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL)
        graphs_set_kernel(call, graph, node, SETTING(NODE_FUNCTION(kernel), kernel));
    else if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graphs_update(call, graph, node, parameters->graph.graph);
    else if (parameters->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD)
        program_events_note_unseen_records(parameters->eventRecord.event);
}

/* The graph may also be uploaded, on a stream. */
static void instantiated(struct driver_call *call, CUgraphExec graph, CUgraph source) {
    timing_stream_disturbed(NULL);
    graphs_instantiate(call, graph, source);
}

/* `child` is the graph that the parameters had before the call, which may write to them. */
static void added(struct driver_call *call, CUgraph graph, CUgraphNode node,
                  const CUgraphNodeParams *parameters, CUgraph child) {
    if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL)
        origins_note_kernel(call, graph, node);
    else if (child)
        origins_note_child(graph, node, child);
}

static CUgraph child_in(const CUgraphNodeParams *parameters) {
    return parameters && parameters->type == CU_GRAPH_NODE_TYPE_GRAPH ? parameters->graph.graph
                                                                      : NULL;
}

static struct node_kernel kernel_before(CUgraphNode node, const CUgraphNodeParams *parameters) {
    return parameters && parameters->type == CU_GRAPH_NODE_TYPE_KERNEL ? origins_kernel_of(node)
                                                                       : (struct node_kernel){0};
}

static void changed(struct driver_call *call, CUgraphNode node, const CUgraphNodeParams *parameters,
                    struct node_kernel before) {
    if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL)
        origins_note_change(call, node, before, NODE_FUNCTION(&parameters->kernel));
    else if (child_in(parameters))
        origins_note_child(NULL, node, child_in(parameters));
}

#define NEW_NODE CUgraphNode *out, CUgraph graph, const CUgraphNode *after

// clang-format off
WRAP_CALL(capture, (CUstream stream), (stream),
    streams_expect_captures(), origins_note_capture_start())

WRAP_CALL(capture_v2, (CUstream stream, CUstreamCaptureMode mode), (stream, mode),
    streams_expect_captures(), origins_note_capture_start())

WRAP_CALL(capture_to_graph,
    (CUstream stream, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
     size_t count, CUstreamCaptureMode mode),
    (stream, graph, after, edges, count, mode),
    streams_expect_captures(), origins_note_capture_start())

WRAP_CALL(capture_to_graphics, (CUstream stream, struct CUstreamCigCaptureParams_st *parameters),
    (stream, parameters), streams_expect_captures(), origins_note_capture_start())

/* A capture that was invalidated or left unjoined ends too, with an error. */
WRAP_FINALLY(capture_end, (CUstream stream, CUgraph *out), (stream, out), ,
    if (succeeded || call.result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
        call.result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED) origins_note_capture_end())

WRAP_CALL(node_add_kernel, (NEW_NODE, size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel),
    (out, graph, after, count, kernel), , origins_note_kernel(&call, graph, *out))

WRAP_CALL(node_add_kernel_v2, (NEW_NODE, size_t count, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel),
    (out, graph, after, count, kernel), , origins_note_kernel(&call, graph, *out))

WRAP_CALL(node_add_child, (NEW_NODE, size_t count, CUgraph child),
    (out, graph, after, count, child), , origins_note_child(graph, *out, child))

WRAP_CALL(node_add, (NEW_NODE, size_t count, CUgraphNodeParams *parameters),
    (out, graph, after, count, parameters), CUgraph child = child_in(parameters),
    added(&call, graph, *out, parameters, child))

WRAP_CALL(node_add_v2,
    (NEW_NODE, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *parameters),
    (out, graph, after, edges, count, parameters), CUgraph child = child_in(parameters),
    added(&call, graph, *out, parameters, child))

WRAP_CALL(node_set_kernel, (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel),
    (node, kernel), struct node_kernel before = origins_kernel_of(node),
    origins_note_change(&call, node, before, kernel->func))

WRAP_CALL(node_set_kernel_v2, (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel),
    (node, kernel), struct node_kernel before = origins_kernel_of(node),
    origins_note_change(&call, node, before, NODE_FUNCTION(kernel)))

WRAP_CALL(node_set, (CUgraphNode node, CUgraphNodeParams *parameters), (node, parameters),
    struct node_kernel before = kernel_before(node, parameters),
    changed(&call, node, parameters, before))

WRAP_CALL(node_destroy, (CUgraphNode node), (node), origins_forget_node(node), )

WRAP_CALL(source_clone, (CUgraph *out, CUgraph original), (out, original), ,
    origins_note_clone(*out, original))

WRAP_CALL(source_destroy, (CUgraph graph), (graph), origins_forget_graph(graph), )

WRAP_CALL(instantiate_with_log,
    (CUgraphExec *out, CUgraph source, CUgraphNode *failed, char *log, size_t log_size),
    (out, source, failed, log, log_size), , graphs_instantiate(&call, *out, source))

WRAP_CALL(instantiate_with_flags, (CUgraphExec *out, CUgraph source, unsigned long long flags),
    (out, source, flags), , graphs_instantiate(&call, *out, source))

WRAP_CALL(instantiate_with_parameters,
    (CUgraphExec *out, CUgraph source, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters),
    (out, source, parameters), , instantiated(&call, *out, source))

WRAP_CALL(graph_update,
    (CUgraphExec graph, CUgraph source, CUgraphNode *failed, CUgraphExecUpdateResult *outcome),
    (graph, source, failed, outcome), , graphs_update(&call, graph, NULL, source))

WRAP_CALL(graph_update_v2,
    (CUgraphExec graph, CUgraph source, CUgraphExecUpdateResultInfo *outcome),
    (graph, source, outcome), , graphs_update(&call, graph, NULL, source))

WRAP_CALL(graph_set_kernel,
    (CUgraphExec graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel),
    (graph, node, kernel), ,
    graphs_set_kernel(&call, graph, node, SETTING(kernel->func, kernel)))

WRAP_CALL(graph_set_kernel_v2,
    (CUgraphExec graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel),
    (graph, node, kernel), ,
    graphs_set_kernel(&call, graph, node, SETTING(NODE_FUNCTION(kernel), kernel)))

WRAP_CALL(graph_set_child, (CUgraphExec graph, CUgraphNode node, CUgraph child),
    (graph, node, child), , graphs_update(&call, graph, node, child))

WRAP_CALL(graph_set_node, (CUgraphExec graph, CUgraphNode node, CUgraphNodeParams *parameters),
    (graph, node, parameters), , set_node(&call, graph, node, parameters))

WRAP_CALL(graph_set_event, (CUgraphExec graph, CUgraphNode node, CUevent event),
    (graph, node, event), , program_events_note_unseen_records(event))

WRAP_CALL(graph_enable_node, (CUgraphExec graph, CUgraphNode node, unsigned enabled),
    (graph, node, enabled), , graphs_enable(graph, node, enabled))

WRAP_CALL(graph_destroy, (CUgraphExec graph), (graph), graphs_destroy(graph), )
// clang-format on
