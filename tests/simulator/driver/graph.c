#include "tests/simulator/driver/graph.h"

#include "support/array.h"
#include "tests/simulator/driver/clock.h"
#include "tests/simulator/driver/launch.h"

struct node {
    struct handle handle;
    CUgraphNodeType type;
    int64_t duration_ns;
    CUDA_KERNEL_NODE_PARAMS kernel;
    char *kernel_name;
    struct graph *child;
};

struct graph {
    struct handle handle;
    ARRAY(struct node *) nodes;
    bool is_child; /* Owned by a node. */
};

/* What a graph was when it was instantiated or last updated. */
struct executable {
    struct handle handle;
    size_t node_count;
    int64_t duration_ns;
    char *details;
};

static struct handle_table nodes = HANDLE_TABLE(node), graphs = HANDLE_TABLE(graph),
                           executables = HANDLE_TABLE(executable);

struct graph *graph_create(void) {
    return handle_create(&graphs);
}

static struct node *add_node(struct graph *graph, struct node model) {
    struct node *node = handle_create(&nodes);
    model.handle = node->handle;
    model.kernel_name = memory_copy_text(model.kernel_name);
    model.kernel.kernelParams = model.kernel.extra = NULL;
    *node = model;
    ARRAY_PUSH(graph->nodes, node);
    return node;
}

struct node *graph_add(struct graph *graph, const struct work *work) {
    return add_node(
        graph, (struct node){.type = work->node_type,
                             .duration_ns = work->duration_ns,
                             .kernel = work->kernel ? *work->kernel : (CUDA_KERNEL_NODE_PARAMS){0},
                             .kernel_name = (char *)work->kernel_name});
}

static struct graph *clone_as_child(const struct graph *original) {
    struct graph *clone = graph_create();
    clone->is_child = true;
    ARRAY_EACH (node, original->nodes)
        add_node(clone, **node)->child = (*node)->child ? clone_as_child((*node)->child) : NULL;
    return clone;
}

static void free_graph(struct graph *graph) {
    ARRAY_EACH (node, graph->nodes) {
        if ((*node)->child)
            free_graph((*node)->child);
        free((*node)->kernel_name);
        handle_destroy(&nodes, &(*node)->handle);
    }
    ARRAY_FREE(graph->nodes);
    handle_destroy(&graphs, &graph->handle);
}

static CUresult destroy(const struct call *call, CUgraph handle) {
    FIND(graph, graph, &graphs, handle);
    if (graph->is_child)
        return call_breach(call, CUDA_ERROR_INVALID_VALUE, "a child graph belongs to its node");
    free_graph(graph);
    return CUDA_SUCCESS;
}

static CUresult add_kernel(const struct call *call, CUgraphNode *out, CUgraph handle,
                           const CUDA_KERNEL_NODE_PARAMS *kernel) {
    FIND(graph, graph, &graphs, handle);
    struct work work;
    TRY(kernel ? launch_describe(call, kernel, &work) : CUDA_ERROR_INVALID_VALUE);
    return GIVE(out, (CUgraphNode)graph_add(graph, &work));
}

static CUresult add_child(const struct call *call, CUgraphNode *out, CUgraph handle,
                          CUgraph child_handle) {
    FIND(graph, graph, &graphs, handle);
    FIND(graph, child, &graphs, child_handle);
    struct node node = {.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = clone_as_child(child)};
    return GIVE(out, (CUgraphNode)add_node(graph, node));
}

static CUresult get_nodes(const struct call *call, CUgraph handle, CUgraphNode *out,
                          size_t *count) {
    FIND(graph, graph, &graphs, handle);
    if (!count)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; out && i < *count; i++)
        out[i] = i < graph->nodes.count ? (CUgraphNode)graph->nodes.items[i] : NULL;
    return GIVE(count, out ? MIN(*count, graph->nodes.count) : graph->nodes.count);
}

static CUresult get_type(const struct call *call, CUgraphNode handle, CUgraphNodeType *out) {
    FIND(node, node, &nodes, handle);
    return GIVE(out, node->type);
}

static CUresult get_kernel(const struct call *call, CUgraphNode handle,
                           CUDA_KERNEL_NODE_PARAMS *out) {
    FIND(node, node, &nodes, handle);
    return node->kernel_name ? GIVE(out, node->kernel) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_child(const struct call *call, CUgraphNode handle, CUgraph *out) {
    FIND(node, node, &nodes, handle);
    return node->child ? GIVE(out, (CUgraph)node->child) : CUDA_ERROR_INVALID_VALUE;
}

/* Adds up the nodes, and lists the kernels' names in `details`. */
static void flatten(const struct graph *graph, struct executable *sum) {
    ARRAY_EACH (node, graph->nodes) {
        sum->node_count++;
        sum->duration_ns = clock_add(sum->duration_ns, (*node)->duration_ns);
        if ((*node)->child)
            flatten((*node)->child, sum);
        if (!(*node)->kernel_name)
            continue;
        char *before = sum->details;
        sum->details =
            memory_format("%s%s\"%s\"", before ?: "", before ? "," : "", (*node)->kernel_name);
        free(before);
    }
}

static struct executable compile(const struct graph *graph) {
    struct executable sum = {0};
    flatten(graph, &sum);
    char *names = sum.details;
    sum.details = memory_format("\"nodes\":%zu,\"kernels\":[%s]", sum.node_count, names ?: "");
    free(names);
    return sum;
}

static void replace(struct executable *executable, struct executable compiled) {
    free(executable->details);
    compiled.handle = executable->handle;
    *executable = compiled;
}

static CUresult instantiate(const struct call *call, CUgraphExec *out, CUgraph handle) {
    FIND(graph, graph, &graphs, handle);
    TRY(GIVE(out, handle_create(&executables)));
    replace((struct executable *)*out, compile(graph));
    return CUDA_SUCCESS;
}

static CUresult update(const struct call *call, CUgraphExec handle, CUgraph graph_handle,
                       CUgraphExecUpdateResult *out) {
    FIND(executable, executable, &executables, handle);
    FIND(graph, graph, &graphs, graph_handle);
    TRY(GIVE(out, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED));
    struct executable compiled = compile(graph);
    if (compiled.node_count != executable->node_count) {
        free(compiled.details);
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    }
    replace(executable, compiled);
    return GIVE(out, CU_GRAPH_EXEC_UPDATE_SUCCESS);
}

static CUresult destroy_executable(const struct call *call, CUgraphExec handle) {
    FIND(executable, executable, &executables, handle);
    free(executable->details);
    handle_destroy(&executables, &executable->handle);
    return CUDA_SUCCESS;
}

static CUresult launch(struct call *call, CUgraphExec handle, CUstream stream_handle) {
    FIND(executable, executable, &executables, handle);
    struct stream *stream;
    TRY(stream_find(call, stream_handle, &stream));
    return stream_submit(call, stream,
                         (struct work){.kind = "graph",
                                       .details = executable->details,
                                       .duration_ns = executable->duration_ns,
                                       .node_type = CU_GRAPH_NODE_TYPE_GRAPH});
}

#define NEW_NODE                                                                                   \
    CUgraphNode *out, CUgraph graph, UNUSED const CUgraphNode *after, UNUSED size_t count
#define ERROR_LOG UNUSED CUgraphNode *error_node, UNUSED char *log, UNUSED size_t log_size

ENTRY(cuGraphCreate, 10000, 0, (CUgraph * out, UNUSED unsigned flags),
      GIVE(out, (CUgraph)graph_create()))
ENTRY(cuGraphDestroy, 10000, 0, (CUgraph graph), destroy(call, graph))
ENTRY(cuGraphAddKernelNode_v2, 12000, 0, (NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *kernel),
      add_kernel(call, out, graph, kernel))
ENTRY(cuGraphAddChildGraphNode, 10000, 0, (NEW_NODE, CUgraph child),
      add_child(call, out, graph, child))
ENTRY(cuGraphGetNodes, 10000, 0, (CUgraph graph, CUgraphNode *out, size_t *count),
      get_nodes(call, graph, out, count))
ENTRY(cuGraphNodeGetType, 10000, 0, (CUgraphNode node, CUgraphNodeType *out),
      get_type(call, node, out))
ENTRY(cuGraphKernelNodeGetParams_v2, 12000, 0, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out),
      get_kernel(call, node, out))
ENTRY(cuGraphChildGraphNodeGetGraph, 10000, 0, (CUgraphNode node, CUgraph *out),
      get_child(call, node, out))
ENTRY(cuGraphInstantiate, 10000, NEEDS_CONTEXT, (CUgraphExec * out, CUgraph graph, ERROR_LOG),
      instantiate(call, out, graph))
ENTRY(cuGraphInstantiate_v2, 11000, NEEDS_CONTEXT, (CUgraphExec * out, CUgraph graph, ERROR_LOG),
      instantiate(call, out, graph))
ENTRY(cuGraphInstantiateWithFlags, 11040, NEEDS_CONTEXT,
      (CUgraphExec * out, CUgraph graph, UNUSED unsigned long long flags),
      instantiate(call, out, graph))
ENTRY_PTSZ(cuGraphInstantiateWithParams, 12000, NEEDS_CONTEXT,
           (CUgraphExec * out, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters),
           parameters ? instantiate(call, out, graph) : CUDA_ERROR_INVALID_VALUE)
ENTRY(cuGraphExecUpdate, 10020, 0,
      (CUgraphExec executable, CUgraph graph, UNUSED CUgraphNode *error_node,
       CUgraphExecUpdateResult *out),
      update(call, executable, graph, out))
ENTRY(cuGraphExecUpdate_v2, 12000, 0,
      (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *out),
      update(call, executable, graph, out ? &out->result : NULL))
ENTRY(cuGraphExecDestroy, 10000, 0, (CUgraphExec executable), destroy_executable(call, executable))
ENTRY_PTSZ(cuGraphLaunch, 10000, COST_LAUNCH, (CUgraphExec executable, CUstream stream),
           launch(call, executable, stream))
