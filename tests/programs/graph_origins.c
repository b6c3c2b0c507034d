/* Graphs whose nodes come from lines that end with a mark, by which tests find them. */
#include "tests/programs/program.h"

#include <cudaProfiler.h>
#include <nvtx3/nvToolsExt.h>

static CUstream stream;
static CUfunction kernel, other;

#define LAUNCH(function) CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL))
#define NODE(function, blocks)                                                                     \
    (&(CUDA_KERNEL_NODE_PARAMS){function, blocks, 1, 1, 32, 1, .blockDimZ = 1})

static void set_up(void) {
    start(0);
    stream = new_stream(CU_STREAM_NON_BLOCKING);
    kernel = load_kernel("kernel");
    other = load_kernel("other");
}

static void begin(void) {
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end(void) {
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

/* Destroys the graph first, as PyTorch does, so that the next has its handles. */
static void replay(CUgraph graph, int times) {
    CUgraphExec executable = instantiate(graph);
    CHECK(cuGraphDestroy(graph));
    while (times--)
        CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuGraphExecDestroy(executable));
}

static __attribute__((noinline)) CUgraph capture_layers(int layers, const char *range) {
    begin();
    nvtxRangePushA(range);
    for (volatile int i = 0; i < layers; i++)
        LAUNCH(kernel); // LAYER
    nvtxRangePop();
    return end();
}

static __attribute__((noinline)) CUgraph capture_twin(void) {
    begin();
    LAUNCH(kernel); // TWIN_A
    LAUNCH(kernel); // TWIN_B
    return end();
}

static void twins(void) {
    set_up();
    CUgraph first = capture_layers(2, "decode"), second = capture_twin();
    CHECK(cuProfilerStart());
    replay(first, 30);
    replay(second, 4);
}

static void copies(void) {
    set_up();
    CUgraph original = capture_twin(), clone, inner, outer, last;
    CUgraphNode node;
    CHECK(cuGraphClone(&clone, original));
    CHECK(cuGraphDestroy(original));
    CHECK(cuGraphCreate(&inner, 0));
    CHECK(cuGraphAddChildGraphNode(&node, inner, NULL, 0, clone));
    CHECK(cuGraphDestroy(clone));
    CHECK(cuGraphAddKernelNode(&node, inner, NULL, 0, NODE(other, 1))); // ADDED
    CHECK(cuGraphCreate(&outer, 0));
    CUgraphNodeParams child = {CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = inner};
    CUgraphNodeParams any = {CU_GRAPH_NODE_TYPE_KERNEL,
                             .kernel = {other, 1, 1, 1, 32, 1, .blockDimZ = 1}};
    CHECK(cuGraphAddNode_v2(&node, outer, NULL, NULL, 0, &child));
    CHECK(cuGraphAddNode_v2(&node, outer, NULL, NULL, 0, &any)); // ANY
    CHECK(cuGraphDestroy(inner));
    CHECK(cuGraphClone(&last, outer));
    CHECK(cuGraphDestroy(outer));
    replay(last, 1);
}

static void updates(void) {
    set_up();
    CUgraph graph = capture_twin();
    CUgraphNode nodes[2];
    CHECK(cuGraphGetNodes(graph, nodes, &(size_t){2}));
    CHECK(cuGraphKernelNodeSetParams(nodes[0], NODE(kernel, 2)));
    CHECK(cuGraphKernelNodeSetParams(nodes[1], NODE(other, 1))); // SET
    CUgraphExec executable = instantiate(graph);
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuGraphExecKernelNodeSetParams(executable, nodes[0], NODE(kernel, 3)));
    CHECK(cuGraphExecKernelNodeSetParams(executable, nodes[1], NODE(kernel, 1))); // REPLACED
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuGraphExecUpdate(executable, capture_layers(2, "update"),
                            &(CUgraphExecUpdateResultInfo){0}));
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuGraphNodeSetEnabled(executable, nodes[1], false));
    CHECK(cuGraphLaunch(executable, stream));
}

static void captures_at_each_step(void) {
    set_up();
    for (volatile int step = 0; step < 100; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        replay(capture_layers(1, name), 1);
    }
}

/* Enough other ranges come between the capture and the replay that the recorder frees old ones. */
static void late_replay(void) {
    set_up();
    CUgraphExec executable = instantiate(capture_layers(1, "early"));
    for (int i = 0; i < 10000; i++) {
        char name[32];
        snprintf(name, sizeof name, "request %d", i);
        nvtxRangePushA(name);
        nvtxRangePop();
    }
    meet_test();
    CHECK(cuGraphLaunch(executable, stream));
}

/* GRAPHS NODES: each graph has a launch shape of its own. */
static void server(void) {
    set_up();
    for (volatile int size = 1; size <= atoi(arguments[0]); size++) {
        begin();
        for (volatile int i = 0; i < atoi(arguments[1]); i++)
            CHECK(cuLaunchKernel(kernel, size, 1 + i % 10, 1, 32, 1, 1, 0, stream, NULL, NULL));
        CUgraph graph = end();
        CHECK(cuGraphLaunch(instantiate(graph), stream));
        CHECK(cuGraphDestroy(graph));
    }
}

static const char STRIDED[] = ".version 8.0\n.target sm_80\n.address_size 64\n"
                              ".visible .entry strided(.param .u64 data, .param .u32 stride)\n{\n"
                              ".reg .b32 %r<4>;\n.reg .b64 %d<4>;\n"
                              "ld.param.u64 %d1, [data];\nld.param.u32 %r1, [stride];\n"
                              "mov.u32 %r2, %tid.x;\nmul.lo.u32 %r3, %r1, %r2;\n"
                              "mul.wide.u32 %d2, %r3, 4;\nadd.s64 %d3, %d1, %d2;\n"
                              "st.global.u32 [%d3], %r2;\nret;\n}\n";

/* With any argument, one node's stride changes between replays. */
static void strides(void) {
    set_up();
    CUmodule module;
    CHECK(cuModuleLoadData(&module, STRIDED));
    CHECK(cuModuleGetFunction(&kernel, module, "strided"));
    CUdeviceptr data = device_memory(1 << 20);
    unsigned stride = 0;
    void *parameters[] = {&data, &stride};
    begin();
    for (int i = 0; i < 3; i++) {
        stride = i ? 8 : 1;
        CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, parameters, NULL));
    }
    CUgraph graph = end();
    CUgraphNode node;
    CHECK(cuGraphGetNodes(graph, &node, &(size_t){1}));
    CUgraphExec executable = instantiate(graph);
    for (stride = 1; stride <= 5; stride++) {
        CUDA_KERNEL_NODE_PARAMS changed = {kernel, 1, 1, 1, 32, 1, 1, .kernelParams = parameters};
        if (arguments[0])
            CHECK(cuGraphExecKernelNodeSetParams(executable, node, &changed));
        CHECK(cuGraphLaunch(executable, stream));
    }
}

SCENARIOS(SCENARIO(twins), SCENARIO(copies), SCENARIO(updates), SCENARIO(captures_at_each_step),
          SCENARIO(late_replay), SCENARIO(server), SCENARIO(strides))
