#include "preload/call/graph/origins.h"

#include "preload/base/hot.h"
#include "preload/base/lock.h"
#include "preload/base/settings.h"
#include "preload/call/call.h"
#include "preload/call/graph/reading.h"
#include "preload/call/pytorch/observer.h"
#include "preload/origin/library_calls.h"
#include "preload/origin/range_paths.h"
#include "preload/queue/notes.h"

#include <stdlib.h>
#include <sys/queue.h>

enum { MAX_NODES = 1 << 18 };

struct source_node {
    struct node_origin origin;
    CUgraph child; /* That it owns, or NULL. */
    struct source_graph *graph;
    LIST_ENTRY(source_node) link;
};

/* It exists while it has a node. */
struct source_graph {
    LIST_HEAD(, source_node) nodes;
};

HOT_DATA atomic_int origins_open_captures;

/* Both are under the lock. */
static struct map nodes;  /* CUgraphNode -> struct source_node, oldest first */
static struct map graphs; /* CUgraph -> struct source_graph */

/* Under the lock, like the functions down to `put_node`. */
static struct source_node *find_node(CUgraphNode handle) {
    return map_get(&nodes, &handle, sizeof handle);
}

static void remove_node(struct source_node *node) {
    LIST_REMOVE(node, link);
    if (LIST_EMPTY(&node->graph->nodes))
        map_remove(&graphs, node->graph);
    range_paths_release(node->origin.range);
    map_remove(&nodes, node);
}

static void remove_graph(CUgraph handle) {
    for (struct source_graph *graph; (graph = map_get(&graphs, &handle, sizeof handle));) {
        struct source_node *node = LIST_FIRST(&graph->nodes);
        CUgraph child = node->child;
        remove_node(node);
        if (child)
            remove_graph(child);
    }
}

/* With no graph, the node stays in the one that it is known to be in. The handle may also be that
 * of a node whose end was not seen, as in a capture that failed. */
static void put_node(CUgraph graph_handle, CUgraphNode handle, struct node_origin origin,
                     CUgraph child) {
    struct source_node *node = find_node(handle);
    if (node && !graph_handle)
        graph_handle = *(const CUgraph *)map_key(node->graph);
    if (!graph_handle)
        return;
    if (node) {
        remove_node(node);
    } else if (map_count(&nodes) >= MAX_NODES) {
        remove_node(map_first(&nodes));
        notes_post("stacks",
                   "Graphs held over %d kernels at once, so the oldest may have no source line.",
                   MAX_NODES);
    }
    node = map_put(&nodes, &handle, sizeof handle, sizeof *node, NULL);
    struct source_graph *graph =
        node ? map_put(&graphs, &graph_handle, sizeof graph_handle, sizeof *graph, NULL) : NULL;
    if (graph) {
        *node = (struct source_node){.origin = origin, .child = child, .graph = graph};
        LIST_INSERT_HEAD(&graph->nodes, node, link);
        range_paths_hold(origin.range);
    } else if (node) {
        map_remove(&nodes, node);
    }
}

static void remember(CUgraph graph, CUgraphNode node, struct node_origin origin, CUgraph child) {
    lock_acquire();
    put_node(graph, node, origin, child);
    lock_release();
}

bool origins_are_wanted(void) {
    return settings_get()->timing != TIMING_OFF;
}

void origins_note_capture_start(void) {
    if (!origins_are_wanted())
        return;
    origins_open_captures++;
    observer_follow_gate(true);
}

void origins_note_capture_end(void) {
    if (origins_are_wanted())
        origins_open_captures--;
}

struct node_origin origins_of_call(struct driver_call *call) {
    if (!origins_are_wanted())
        return (struct node_origin){0};
    call->has_origin = false;
    call_capture_origin(call);
    struct library_link link = library_calls_link();
    bool is_first = link.call_id && !library_calls_current->has_graph_nodes;
    if (library_calls_current)
        library_calls_current->has_graph_nodes = true;
    return (struct node_origin){call->stack_id, call->range_id, link.signature_id, is_first};
}

struct node_origin origins_find(CUgraphNode handle) {
    lock_acquire();
    const struct source_node *node = find_node(handle);
    struct node_origin origin = node ? node->origin : (struct node_origin){0};
    lock_release();
    return origin;
}

void origins_note_kernel(struct driver_call *call, CUgraph graph, CUgraphNode node) {
    if (origins_are_wanted())
        remember(graph, node, origins_of_call(call), NULL);
}

/* After a launch, what is captured next depends on that launch's node alone. The older query fails
 * where an edge has data, as after a programmatic launch. */
void origins_note_capture(struct driver_call *call, CUstream stream) {
    if (!origins_are_wanted())
        return;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    const CUgraphNode *last = NULL;
    const CUgraphEdgeData *edges = NULL;
    size_t count = 0;
    CUresult result =
        driver->stream_get_capture(stream, &status, NULL, &graph, &last, &edges, &count);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        result = driver->stream_get_capture_v2(stream, &status, NULL, &graph, &last, &count);
    if (result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1 && last)
        origins_note_kernel(call, graph, *last);
}

static struct node_kernel ask_kernel(CUgraphNode node) {
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};
    driver->node_get_kernel(node, &kernel);
    return (struct node_kernel){{kernel.func, (CUfunction)kernel.kern}};
}

static bool runs(struct node_kernel kernel, CUfunction function) {
    return function && (kernel.handles[0] == function || kernel.handles[1] == function);
}

static bool are_alike(CUgraphNode left, CUgraphNode right, CUgraphNodeType type) {
    if (reading_type_of(right) != type)
        return false;
    if (type != CU_GRAPH_NODE_TYPE_KERNEL)
        return true;
    struct node_kernel own = ask_kernel(left), other = ask_kernel(right);
    return runs(other, own.handles[0]) || runs(other, own.handles[1]);
}

/* The driver promises to find a node only in what cuGraphClone made. In any other copy its twin is
 * taken to be the like node in the same place. */
static void copy_origins(CUgraph copy, CUgraph original, int depth) {
    if (depth > MAX_CHILD_DEPTH)
        return;
    struct node_list from = reading_list_nodes(original), to = reading_list_nodes(copy);
    for (size_t i = 0; from.count == to.count && i < from.count; i++) {
        CUgraphNode node = from.handles[i], twin = NULL;
        CUgraphNodeType type = reading_type_of(node);
        if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_GRAPH)
            continue;
        if (driver->node_find_in_clone(&twin, node, copy) != CUDA_SUCCESS)
            twin = are_alike(node, to.handles[i], type) ? to.handles[i] : NULL;
        CUgraph child = NULL, twin_child = NULL;
        if (twin && type == CU_GRAPH_NODE_TYPE_GRAPH &&
            driver->node_get_child(node, &child) == CUDA_SUCCESS &&
            driver->node_get_child(twin, &twin_child) == CUDA_SUCCESS)
            copy_origins(twin_child, child, depth + 1);
        if (twin)
            remember(copy, twin, origins_find(node), twin_child);
    }
    free(from.handles);
    free(to.handles);
}

void origins_note_clone(CUgraph clone, CUgraph original) {
    if (!origins_are_wanted())
        return;
    origins_forget_graph(clone);
    CUstreamCaptureMode mode = driver_relax_capture_mode();
    copy_origins(clone, original, 0);
    driver_restore_capture_mode(mode);
}

void origins_note_child(CUgraph graph, CUgraphNode node, CUgraph original) {
    if (!origins_are_wanted())
        return;
    CUgraph child = NULL;
    CUstreamCaptureMode mode = driver_relax_capture_mode();
    CUresult result = driver->node_get_child(node, &child);
    driver_restore_capture_mode(mode);
    if (result != CUDA_SUCCESS)
        return;
    if (child != original) /* A node may take a graph over without copying it. */
        origins_note_clone(child, original);
    remember(graph, node, (struct node_origin){0}, child);
}

/* The driver is asked only about a node that it has accepted before. */
struct node_kernel origins_kernel_of(CUgraphNode handle) {
    lock_acquire();
    const struct source_node *node = find_node(handle);
    bool is_kernel = node && !node->child;
    lock_release();
    if (!is_kernel)
        return (struct node_kernel){0};
    CUstreamCaptureMode mode = driver_relax_capture_mode();
    struct node_kernel kernel = ask_kernel(handle);
    driver_restore_capture_mode(mode);
    return kernel;
}

void origins_note_change(struct driver_call *call, CUgraphNode node, struct node_kernel before,
                         CUfunction after) {
    if (!runs(before, after))
        origins_note_kernel(call, NULL, node);
}

void origins_forget_graph(CUgraph graph) {
    lock_acquire();
    remove_graph(graph);
    lock_release();
}

void origins_forget_node(CUgraphNode handle) {
    lock_acquire();
    struct source_node *node = find_node(handle);
    CUgraph child = node ? node->child : NULL;
    if (node)
        remove_node(node);
    remove_graph(child);
    lock_release();
}
