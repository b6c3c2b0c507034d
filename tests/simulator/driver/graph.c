#include "tests/simulator/driver/graph.h"

#include "tests/simulator/driver/copy.h"
#include "tests/simulator/driver/fill.h"
#include "tests/simulator/driver/host_function.h"
#include "tests/simulator/driver/image.h"
#include "tests/simulator/driver/launch.h"

#include <string.h>

static struct handle_table nodes = HANDLE_TABLE(node);
struct handle_table graphs = HANDLE_TABLE(graph);

/* A node and its copies share one, which never changes. */
struct node_arguments {
    size_t users, size;
    char *bytes;
    void *pointers[]; /* To each parameter, or what a launch takes as `extra`. */
};

enum { EXTRA_LENGTH = 5 };

static void release_arguments(struct node *node) {
    if (node->arguments && !--node->arguments->users) {
        free(node->arguments->bytes);
        free(node->arguments);
    }
    node->arguments = NULL;
}

static void pack_extra(struct node_arguments *own, void **extra) {
    const void *buffer = NULL;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            own->size = *(const size_t *)extra[1];
    own->bytes = memory_zeroed(own->size + 1, 1);
    if (buffer)
        memcpy(own->bytes, buffer, own->size);
    void *pointers[EXTRA_LENGTH] = {CU_LAUNCH_PARAM_BUFFER_POINTER, own->bytes,
                                    CU_LAUNCH_PARAM_BUFFER_SIZE, &own->size, CU_LAUNCH_PARAM_END};
    memcpy(own->pointers, pointers, sizeof pointers);
}

static void pack_parameters(struct node_arguments *own, const struct kernel_code *code,
                            void **parameters) {
    ARRAY_EACH (parameter, code->parameters)
        own->size = MAX(own->size, parameter->offset + parameter->size);
    own->bytes = memory_zeroed(own->size + 1, 1);
    for (size_t i = 0; parameters && i < code->parameters.count; i++) {
        struct parameter parameter = code->parameters.items[i];
        own->pointers[i] = memcpy(own->bytes + parameter.offset, parameters[i], parameter.size);
    }
}

/* The new arguments may be the node's own. */
static void keep_kernel(struct node *node, const struct work *work) {
    CUDA_KERNEL_NODE_PARAMS kernel = *work->kernel;
    size_t count = MAX(work->code->parameters.count, EXTRA_LENGTH);
    struct node_arguments *own = memory_zeroed(1, sizeof *own + count * sizeof *own->pointers);
    own->users = 1;
    if (kernel.extra)
        pack_extra(own, kernel.extra);
    else
        pack_parameters(own, work->code, kernel.kernelParams);
    kernel.kernelParams = kernel.extra ? NULL : own->pointers;
    kernel.extra = kernel.extra ? own->pointers : NULL;
    release_arguments(node);
    node->arguments = own;
    node->kernel = kernel;
}

struct graph *graph_create(void) {
    return handle_create(&graphs);
}

static struct node *add_node(struct graph *graph, struct node model) {
    struct node *node = handle_create(&nodes);
    model.source_id = model.handle.id;
    model.place = graph->nodes.count;
    model.handle = node->handle;
    model.kernel_name = memory_copy_text(model.kernel_name);
    if (model.arguments)
        model.arguments->users++;
    *node = model;
    ARRAY_PUSH(graph->nodes, node);
    return node;
}

CUresult graph_set_work(struct node *node, const struct work *work) {
    if (node->type != work->node_type)
        return CUDA_ERROR_INVALID_VALUE;
    free(node->kernel_name);
    node->kernel_name = memory_copy_text(work->kernel_name);
    node->duration_ns = work->duration_ns;
    node->host_function = work->host_function;
    if (work->kernel)
        keep_kernel(node, work);
    return CUDA_SUCCESS;
}

struct node *graph_add(struct graph *graph, const struct work *work) {
    struct node *node = add_node(graph, (struct node){.type = work->node_type});
    memcpy(node->cluster, work->cluster, sizeof node->cluster);
    graph_set_work(node, work);
    return node;
}

CUresult graph_describe(const struct call *call, CUgraphNodeType type, const void *parameters,
                        struct work *out) {
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return parameters ? launch_describe(call, parameters, out) : CUDA_ERROR_INVALID_VALUE;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return copy_describe(call, parameters, out);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return fill_describe(parameters, out);
    case CU_GRAPH_NODE_TYPE_HOST:
        return host_function_describe(parameters, out);
    default:
        return GIVE(out, (struct work){.node_type = type});
    }
}

struct graph *graph_copy_as_child(const struct graph *original) {
    struct graph *clone = graph_create();
    clone->is_child = true;
    ARRAY_EACH (node, original->nodes)
        add_node(clone, **node)->child =
            (*node)->child ? graph_copy_as_child((*node)->child) : NULL;
    return clone;
}

void graph_free(struct graph *graph) {
    ARRAY_EACH (node, graph->nodes) {
        if ((*node)->child)
            graph_free((*node)->child);
        free((*node)->kernel_name);
        release_arguments(*node);
        handle_destroy(&nodes, &(*node)->handle);
    }
    ARRAY_FREE(graph->nodes);
    handle_destroy(&graphs, &graph->handle);
}

CUresult graph_find_copy(const struct call *call, const struct graph *graph, CUgraphNode original,
                         struct node **out) {
    FIND(node, node, &nodes, original);
    if (node->place >= graph->nodes.count)
        return CUDA_ERROR_INVALID_VALUE;
    *out = graph->nodes.items[node->place];
    return (*out)->source_id == node->handle.id ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult destroy(const struct call *call, CUgraph handle) {
    FIND(graph, graph, &graphs, handle);
    if (graph->is_child)
        return call_breach(call, CUDA_ERROR_INVALID_VALUE, "a child graph belongs to its node");
    graph_free(graph);
    return CUDA_SUCCESS;
}

static CUresult clone_graph(const struct call *call, CUgraph *out, CUgraph handle) {
    FIND(graph, graph, &graphs, handle);
    TRY(GIVE(out, (CUgraph)graph_copy_as_child(graph)));
    ((struct graph *)*out)->is_child = false;
    return CUDA_SUCCESS;
}

static CUresult find_in_clone(const struct call *call, CUgraphNode *out, CUgraphNode original,
                              CUgraph handle) {
    FIND(graph, graph, &graphs, handle);
    struct node *copy;
    return graph_find_copy(call, graph, original, &copy) ?: GIVE(out, (CUgraphNode)copy);
}

static CUresult check_nodes(const struct call *call, const CUgraphNode *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!list || handle_check(call, &nodes, list[i]))
            return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

static CUresult add_work(const struct call *call, CUgraphNode *out, CUgraph handle,
                         CUgraphNodeType type, const void *parameters) {
    FIND(graph, graph, &graphs, handle);
    struct work work;
    return graph_describe(call, type, parameters, &work)
               ?: GIVE(out, (CUgraphNode)graph_add(graph, &work));
}

static CUresult set_kernel(const struct call *call, CUgraphNode handle,
                           const CUDA_KERNEL_NODE_PARAMS *kernel) {
    FIND(node, node, &nodes, handle);
    struct work work;
    return graph_describe(call, CU_GRAPH_NODE_TYPE_KERNEL, kernel, &work)
               ?: graph_set_work(node, &work);
}

static CUresult add_child(const struct call *call, CUgraphNode *out, CUgraph handle,
                          CUgraph child_handle) {
    FIND(graph, graph, &graphs, handle);
    FIND(graph, child, &graphs, child_handle);
    struct node node = {.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = graph_copy_as_child(child)};
    return GIVE(out, (CUgraphNode)add_node(graph, node));
}

static CUresult add_any(const struct call *call, CUgraphNode *out, CUgraph handle,
                        const CUgraphNodeParams *parameters) {
    if (!parameters)
        return CUDA_ERROR_INVALID_VALUE;
    if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return add_child(call, out, handle, parameters->graph.graph);
    if (parameters->type != CU_GRAPH_NODE_TYPE_KERNEL)
        return CUDA_ERROR_NOT_SUPPORTED;
    CUDA_KERNEL_NODE_PARAMS kernel; /* Its third version has the same members. */
    memcpy(&kernel, &parameters->kernel, sizeof kernel);
    return add_work(call, out, handle, CU_GRAPH_NODE_TYPE_KERNEL, &kernel);
}

static CUresult add_event_record(const struct call *call, CUgraphNode *out, CUgraph handle,
                                 CUevent event) {
    FIND(graph, graph, &graphs, handle);
    struct node node = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event};
    return event ? GIVE(out, (CUgraphNode)add_node(graph, node)) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_event(const struct call *call, CUgraphNode handle, CUevent *out) {
    FIND(node, node, &nodes, handle);
    return node->event ? GIVE(out, node->event) : CUDA_ERROR_INVALID_VALUE;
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

static CUresult get_kernel_attribute(const struct call *call, CUgraphNode handle,
                                     CUkernelNodeAttrID attribute, CUkernelNodeAttrValue *out) {
    FIND(node, node, &nodes, handle);
    TRY(node->kernel_name ? GIVE(out, (CUkernelNodeAttrValue){0}) : CUDA_ERROR_INVALID_VALUE);
    if (attribute == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(&out->clusterDim, node->cluster, sizeof node->cluster);
    return CUDA_SUCCESS;
}

static CUresult get_child(const struct call *call, CUgraphNode handle, CUgraph *out) {
    FIND(node, node, &nodes, handle);
    return node->child ? GIVE(out, (CUgraph)node->child) : CUDA_ERROR_INVALID_VALUE;
}

#define NEW_NODE CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count
#define ADD(type, parameters)                                                                      \
    (check_nodes(call, after, count)                                                               \
         ?: add_work(call, out, graph, CU_GRAPH_NODE_TYPE_##type, parameters))

ENTRY(cuGraphCreate, 10000, 0, (CUgraph * out, UNUSED unsigned flags),
      GIVE(out, (CUgraph)graph_create()))
ENTRY(cuGraphDestroy, 10000, 0, (CUgraph graph), destroy(call, graph))
ENTRY(cuGraphAddKernelNode_v2, 12000, 0, (NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *kernel),
      ADD(KERNEL, kernel))
ENTRY(cuGraphAddMemcpyNode, 10000, 0,
      (NEW_NODE, const CUDA_MEMCPY3D *box, UNUSED CUcontext context), ADD(MEMCPY, box))
ENTRY(cuGraphAddMemsetNode, 10000, 0,
      (NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *fill, UNUSED CUcontext context), ADD(MEMSET, fill))
ENTRY(cuGraphAddHostNode, 10000, 0, (NEW_NODE, const CUDA_HOST_NODE_PARAMS *function),
      ADD(HOST, function))
ENTRY(cuGraphAddEmptyNode, 10000, 0, (NEW_NODE), ADD(EMPTY, NULL))
ENTRY(cuGraphAddChildGraphNode, 10000, 0, (NEW_NODE, CUgraph child),
      check_nodes(call, after, count) ?: add_child(call, out, graph, child))
ENTRY(cuGraphAddNode_v2, 12030, 0,
      (CUgraphNode * out, CUgraph graph, const CUgraphNode *after,
       UNUSED const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *parameters),
      check_nodes(call, after, count) ?: add_any(call, out, graph, parameters))
ENTRY(cuGraphAddEventRecordNode, 11010, 0, (NEW_NODE, CUevent event),
      check_nodes(call, after, count) ?: add_event_record(call, out, graph, event))
ENTRY(cuGraphEventRecordNodeGetEvent, 11010, 0, (CUgraphNode node, CUevent *out),
      get_event(call, node, out))
ENTRY(cuGraphAddDependencies_v2, 12030, 0, (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, UNUSED const CUgraphEdgeData *edges, size_t count), handle_check(call, &graphs, graph) ?: check_nodes(call, from, count) ?: check_nodes(call, to, count))
ENTRY(cuGraphClone, 10000, 0, (CUgraph * out, CUgraph graph), clone_graph(call, out, graph))
ENTRY(cuGraphNodeFindInClone, 10000, 0, (CUgraphNode * out, CUgraphNode original, CUgraph clone),
      find_in_clone(call, out, original, clone))
ENTRY(cuGraphKernelNodeSetParams_v2, 12000, 0,
      (CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel), set_kernel(call, node, kernel))
ENTRY(cuGraphGetNodes, 10000, 0, (CUgraph graph, CUgraphNode *out, size_t *count),
      get_nodes(call, graph, out, count))
ENTRY(cuGraphNodeGetType, 10000, 0, (CUgraphNode node, CUgraphNodeType *out),
      get_type(call, node, out))
ENTRY(cuGraphKernelNodeGetParams_v2, 12000, 0, (CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out),
      get_kernel(call, node, out))
ENTRY(cuGraphKernelNodeGetAttribute, 11000, 0,
      (CUgraphNode node, CUkernelNodeAttrID attribute, CUkernelNodeAttrValue *out),
      get_kernel_attribute(call, node, attribute, out))
ENTRY(cuGraphChildGraphNodeGetGraph, 10000, 0, (CUgraphNode node, CUgraph *out),
      get_child(call, node, out))
