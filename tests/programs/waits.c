/* Streams, threads and events that wait for each other, and the names that a program gives them. */
#include "tests/programs/program.h"

#include <cudaProfiler.h>
#include <nvtx3/nvToolsExtCuda.h>
#include <nvtx3/nvToolsExtCudaRt.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static CUcontext context;
static CUstream first, second;
static CUevent event;

static void run(const char *name, CUstream stream) {
    launch(load_kernel(name), stream, 10 * NS_PER_US);
}

/* Gives the streams the numbers 1 and 2. */
static void begin(void) {
    context = start(0);
    first = new_stream(CU_STREAM_NON_BLOCKING);
    second = new_stream(CU_STREAM_NON_BLOCKING);
    event = new_event(CU_EVENT_DISABLE_TIMING);
    run("a", first);
    run("b", second);
}

static void *wait_on_another_thread(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuEventSynchronize(event));
    return unused;
}

static void chain(void) {
    begin();
    CHECK(cuEventRecord(event, first));
    run("c", first);
    CHECK(cuStreamWaitEvent(second, event, 0));
    run("d", second);
    CHECK(cuEventRecordWithFlags(event, second, 0));
    run("e", second);
    CHECK(cuStreamWaitEvent(NULL, event, 0));
    run_threads(1, wait_on_another_thread);
    CHECK(cuStreamSynchronize(first));
    CHECK(cuEventQuery(event));
    CHECK(cuStreamQuery(first));
    CHECK(cuCtxSynchronize());
    EXPECT(cuStreamWaitEvent(second, NULL, 0), CUDA_ERROR_INVALID_HANDLE);
}

static void devices(void) {
    begin();
    CHECK(cuEventRecord(event, first));
    start(1);
    CHECK(cuStreamWaitEvent(new_stream(0), event, 0));
}

static void captured(void) {
    begin();
    CUevent back = new_event(CU_EVENT_DISABLE_TIMING);
    CUgraph graph;
    CHECK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuEventRecord(event, first));
    CHECK(cuStreamWaitEvent(second, event, 0));
    CHECK(cuEventRecord(back, second));
    CHECK(cuStreamWaitEvent(first, back, 0));
    CHECK(cuStreamEndCapture(first, &graph));
    CHECK(cuEventRecord(event, second));
    CHECK(cuStreamWaitEvent(first, event, 0));
}

/* Makes events until the driver hands out the handle of one that is gone. */
static void reuse_handle(void) {
    for (int tries = 0; new_event(CU_EVENT_DISABLE_TIMING) != event; tries++)
        EXPECT(tries < 100000, true);
}

static void record_by_graph(void) {
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddEventRecordNode(&node, graph, NULL, 0, event));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    CHECK(cuEventRecord(event, first));
    CHECK(cuGraphLaunch(executable, second));
}

static void record_by_launch(void) {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT,
                                   .value.launchCompletionEvent.event = event};
    CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, second, &attribute, 1};
    CHECK(cuLaunchKernelEx(&config, load_kernel("c"), NULL, NULL));
}

/* Argument: what happens to the event between its record and the wait. */
static void superseded(void) {
    begin();
    CHECK(cuEventRecord(event, first));
    if (strcmp(arguments[0], "destroyed") == 0) {
        CHECK(cuEventDestroy(event));
        reuse_handle();
    } else if (strcmp(arguments[0], "reset") == 0) {
        CHECK(cuDevicePrimaryCtxReset(0));
        start(0);
        reuse_handle();
    } else if (strcmp(arguments[0], "context") == 0) {
        CHECK(cuCtxRecordEvent(context, event));
    } else if (strcmp(arguments[0], "graph") == 0) {
        record_by_graph();
    } else {
        record_by_launch();
    }
    CHECK(cuEventSynchronize(event));
}

static void profiled(void) {
    begin();
    CHECK(cuEventRecord(event, first));
    CHECK(cuStreamWaitEvent(NULL, event, 0));
    CHECK(cuProfilerStart());
    CHECK(cuStreamWaitEvent(second, event, 0));
    CHECK(cuProfilerStop());
    CHECK(cuEventSynchronize(event));
    CHECK(cuStreamSynchronize(second));
}

/* Argument: how many rounds. It meets the test after each tenth of them. */
static void rounds(void) {
    begin();
    CUfunction kernel = load_kernel("work");
    for (long i = 1; i <= atol(arguments[0]); i++) {
        launch(kernel, first, NS_PER_US);
        for (int waits = 0; waits < 4; waits++) {
            CHECK(cuEventRecord(event, first));
            CHECK(cuStreamWaitEvent(second, event, 0));
        }
        if (i % (atol(arguments[0]) / 10) == 0)
            meet_test();
    }
}

static void streams(void) {
    start(0);
    CUstream urgent, blocking = new_stream(0), unused = new_stream(0);
    CHECK(cuStreamCreateWithPriority(&urgent, CU_STREAM_NON_BLOCKING, -3));
    nvtxNameCuStreamA(urgent, "named early");
    nvtxNameCuStreamA(unused, "never used");
    nvtxNameCudaStreamA((cudaStream_t)(uintptr_t)0xbad0, "no such stream");
    nvtxNameCudaStreamA(NULL, "default");
    nvtxNameCuStreamA(blocking, NULL);
    run("a", urgent);
    run("b", blocking);
    run("c", CU_STREAM_PER_THREAD);
    run("d", NULL);
    nvtxNameCuStreamA(blocking, "first name");
    nvtxNameCudaStreamW(blocking, L"copies \u4e16");
    CHECK(cuStreamDestroy(unused));
    CUstream reused = NULL;
    for (int tries = 0; (reused = new_stream(CU_STREAM_NON_BLOCKING)) != unused; tries++)
        EXPECT(tries < 100000, true);
    run("e", reused);
    start(1);
    run("f", NULL);
}

static void *use_new_stream(void *number) {
    CHECK(cuCtxSetCurrent(context));
    CHECK(pthread_setname_np(pthread_self(), "short-lived"));
    CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return number;
}

/* Argument: how many threads come and go, each with a stream of its own. */
static void churn(void) {
    context = start(0);
    for (long i = 0; i < atol(arguments[0]); i++)
        run_threads(1, use_new_stream);
}

static uint32_t own_id(void) {
    return (uint32_t)syscall(SYS_gettid);
}

static void *name_self(void *number) {
    CHECK(cuCtxSetCurrent(context));
    if ((size_t)number == 1)
        nvtxNameOsThreadW(own_id(), L"loader \u4e16, longer than the system allows");
    run((size_t)number ? "by_nvtx" : "by_system", NULL);
    CHECK(pthread_setname_np(pthread_self(), "worker"));
    return NULL;
}

static void threads(void) {
    context = start(0);
    run("by_main", NULL);
    nvtxNameOsThreadA((uint32_t)getppid(), "another process");
    nvtxNameOsThreadA(own_id(), NULL);
    run_threads(2, name_self);
    CHECK(pthread_setname_np(pthread_self(), "renamed"));
    if (arguments[0])
        meet_test();
}

static void named_before_cuda(void) {
    nvtxNameOsThreadA(own_id(), "early");
    start(0);
    run("a", NULL);
}

/* Forty waits for each kernel, in ten parts. */
static void flood(void) {
    begin();
    CUfunction kernel = load_kernel("a");
    for (int part = 0; part < 10; part++) {
        for (int i = 0; i < 20000; i++) {
            CHECK(cuEventRecord(event, first));
            CHECK(cuStreamWaitEvent(second, event, 0));
            if (i % 40 == 0)
                launch(kernel, second, NS_PER_US);
        }
        meet_test();
    }
}

static void long_names(void) {
    char name[3000] = "a";
    for (size_t i = 1; i + sizeof "线" < sizeof name; i += strlen("线"))
        memcpy(name + i, "线", sizeof "线");
    prctl(PR_SET_NAME, name);
    begin();
    nvtxNameCuStreamA(first, name);
    nvtxMarkA(name);
    nvtxMarkA(name + 1);
}

SCENARIOS(SCENARIO(flood), SCENARIO(long_names), SCENARIO(chain), SCENARIO(devices),
          SCENARIO(captured), SCENARIO(superseded), SCENARIO(profiled), SCENARIO(rounds),
          SCENARIO(streams), SCENARIO(churn), SCENARIO(threads), SCENARIO(named_before_cuda))
