/* Stream capture and graph replays. */
#include "tests/programs/program.h"

static void begin(CUstream stream) {
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end(CUstream stream) {
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static void print_node_types(CUgraph graph) {
    CUgraphNode nodes[32];
    size_t count = COUNT_OF(nodes);
    CHECK(cuGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        CHECK(cuGraphNodeGetType(nodes[i], &type));
        printf("%d ", type);
    }
    puts("nodes");
}

static void joined_capture(void) {
    start(0);
    CUfunction kernel = load_kernel("captured"), outside = load_kernel("outside");
    CUstream origin = new_stream(0), joined = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event(CU_EVENT_DISABLE_TIMING);
    CUdeviceptr device = device_memory(64);
    void *host = pinned_memory(64);
    launch(outside, origin, 5 * NS_PER_MS);
    launch(outside, joined, 5 * NS_PER_MS);
    begin(origin);
    launch(kernel, origin, 0);
    CHECK(cuEventRecord(event, origin));
    CHECK(cuStreamWaitEvent(joined, event, 0));
    launch(kernel, joined, 0);
    CHECK(cuMemcpyHtoDAsync(device, host, 64, joined));
    CHECK(cuMemsetD8Async(device, 0, 64, joined));
    CHECK(cuEventRecord(event, joined));
    CHECK(cuStreamWaitEvent(origin, event, 0));
    print_node_types(end(origin));
    launch(outside, joined, 0);
}

static void first_use_in_capture(void) {
    start(0);
    CUfunction kernel = load_kernel("twice");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event(CU_EVENT_DISABLE_TIMING);
    begin(stream);
    launch(kernel, stream, 0);
    CHECK(cuEventRecord(event, stream));
    EXPECT(warpsim_call_count("cuStreamGetCtx") + warpsim_call_count("cuStreamGetFlags"), 0);
    end(stream);
    launch(kernel, stream, 0);
}

static void invalidated_capture(void) {
    start(0);
    CUfunction kernel = load_kernel("captured");
    CUstream stream = new_stream(0);
    CUgraph graph;
    begin(stream);
    EXPECT(try_launch(kernel, NULL, 0), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    EXPECT(try_launch(kernel, stream, 0), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    launch(load_kernel("afterwards"), NULL, 0);
}

static CUcontext context;

/* Enough work on new streams that the recorder must create events for it. */
static void *launch_beside(void *number) {
    CHECK(cuCtxSetCurrent(context));
    CUfunction kernel = load_kernel("beside");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < 1000; i++)
        launch(kernel, stream, 20 * NS_PER_US);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    EXPECT(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    return number;
}

static void busy_capture(void) {
    context = start(0);
    CUfunction kernel = load_kernel("captured");
    CUstream stream = new_stream(0);
    launch(load_kernel("earlier"), stream, 50 * NS_PER_MS);
    begin(stream);
    launch(kernel, stream, 0);
    launch_beside(NULL);
    run_threads(2, launch_beside);
    sleep_ms(300);
    print_node_types(end(stream));
}

/* The capture outlasts a flush and is still open at exit. */
static void endless_capture(void) {
    start(0);
    CUfunction kernel = load_kernel("pending");
    CUstream stream = new_stream(0);
    launch(kernel, NULL, 10 * NS_PER_MS);
    begin(stream);
    meet_test();
    launch(kernel, new_stream(CU_STREAM_NON_BLOCKING), 50 * NS_PER_MS);
}

static CUgraph capture_pair(CUstream stream, CUfunction first, CUfunction second) {
    begin(stream);
    launch(first, stream, 300 * NS_PER_US);
    launch(second, stream, 500 * NS_PER_US);
    launch(second, stream, 700 * NS_PER_US);
    return end(stream);
}

static void replays(void) {
    start(0);
    CUstream streams[] = {new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_NON_BLOCKING)};
    CUfunction plain = load_kernel("plain"), kern_only = load_library_kernel("kern_only");
    CUgraph graph = capture_pair(streams[0], plain, kern_only), parent;
    CUgraphExec executable = instantiate(graph);
    for (int i = 0; i < 6; i++)
        CHECK(cuGraphLaunch(executable, streams[i % 2]));
    print_node_types(graph);

    CUgraphExecUpdateResultInfo outcome;
    CHECK(cuGraphExecUpdate(executable, capture_pair(streams[0], load_kernel("updated"), plain),
                            &outcome));
    CHECK(cuGraphLaunch(executable, streams[0]));
    CHECK(cuGraphExecDestroy(executable));

    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS added = {NULL, 1, 1, 1,
                                     32,   1, 1, .kern = (CUkernel)load_library_kernel("added")};
    CHECK(cuGraphCreate(&parent, 0));
    CHECK(cuGraphAddChildGraphNode(&node, parent, NULL, 0, graph));
    CHECK(cuGraphAddKernelNode(&node, parent, NULL, 0, &added));
    executable = instantiate(parent); /* It has the handle of the one destroyed. */
    CHECK(cuGraphDestroy(graph));
    CHECK(cuGraphDestroy(parent));
    CHECK(cuGraphLaunch(executable, streams[1]));
}

SCENARIOS(SCENARIO(joined_capture), SCENARIO(first_use_in_capture), SCENARIO(invalidated_capture),
          SCENARIO(busy_capture), SCENARIO(endless_capture), SCENARIO(replays))
