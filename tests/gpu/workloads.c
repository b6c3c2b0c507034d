/* Programs whose true behaviour is known, for gpu-check to run with and without the recorder. */
#include "tests/gpu/spin.h"

/* Kernels called idle_N and busy_N last N microseconds. */
static void bias(void) {
    enum { REPEATS = 100 };
    start(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUfunction backlog = load_spin("backlog");
    for (int duration_us = 1; duration_us <= 1000; duration_us *= 10) {
        for (int busy = 0; busy <= 1; busy++) {
            char name[32];
            snprintf(name, sizeof name, "%s_%d", busy ? "busy" : "idle", duration_us);
            CUfunction kernel = load_spin(name);
            spin(kernel, stream, duration_us * NS_PER_US);
            CHECK(cuStreamSynchronize(stream));
            if (busy)
                spin(backlog, stream, 50 * NS_PER_MS);
            for (int i = 0; i < REPEATS; i++) {
                spin(kernel, stream, duration_us * NS_PER_US);
                if (!busy)
                    CHECK(cuStreamSynchronize(stream));
            }
            CHECK(cuStreamSynchronize(stream));
        }
    }
}

/* Arguments: launches, each one's nanoseconds, and streams. */
static void stream_of_launches(void) {
    long launches = atol(arguments[0]), duration_ns = atol(arguments[1]), used = atol(arguments[2]);
    start(0);
    CUfunction kernel = load_spin("work");
    CUstream streams[] = {new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_NON_BLOCKING)};
    spin(kernel, streams[0], 0);
    CHECK(cuCtxSynchronize());
    int64_t start_ns = now_ns();
    for (long i = 0; i < launches; i++)
        spin(kernel, streams[i % used], duration_ns);
    CHECK(cuCtxSynchronize());
    observe("elapsed_ns", now_ns() - start_ns);
    observe("operations", launches + 1);
}

/* Each capture is global, and lasts while earlier kernels finish and the harvester collects them.
 */
static void capture(void) {
    enum { ROUNDS = 10, PENDING = 10, NODES = 5 };
    start(0);
    CUfunction kernel = load_spin("work");
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING), captured = new_stream(0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PENDING; i++)
            spin(kernel, other, 5 * NS_PER_MS);
        CHECK(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
        for (int i = 0; i < NODES; i++) {
            spin(kernel, captured, 10 * NS_PER_US);
            spin(kernel, other, 10 * NS_PER_US);
            sleep_ms(30);
        }
        CUgraph graph;
        CUgraphExec replay;
        size_t nodes = 0;
        CHECK(cuStreamEndCapture(captured, &graph));
        CHECK(cuGraphGetNodes(graph, NULL, &nodes));
        EXPECT(nodes, NODES);
        CHECK(cuGraphInstantiate(&replay, graph, 0));
        CHECK(cuGraphLaunch(replay, captured));
        CHECK(cuCtxSynchronize());
        CHECK(cuGraphExecDestroy(replay));
        CHECK(cuGraphDestroy(graph));
    }
    observe("operations", (int64_t)ROUNDS * (PENDING + NODES + 1));
}

static void reset(void) {
    enum { ROUNDS = 3, PENDING = 5 };
    for (int round = 0; round < ROUNDS; round++) {
        start(0);
        CUfunction kernel = load_spin("work");
        for (int i = 0; i < PENDING; i++)
            spin(kernel, NULL, 20 * NS_PER_MS);
        CHECK(cuDevicePrimaryCtxReset(0));
    }
    observe("operations", (int64_t)ROUNDS * PENDING);
}

static void exit_with_work_pending(void) {
    start(0);
    spin(load_spin("work"), NULL, 300 * NS_PER_MS);
    observe("operations", 1);
}

SCENARIOS(SCENARIO(bias), SCENARIO(stream_of_launches), SCENARIO(capture), SCENARIO(reset),
          SCENARIO(exit_with_work_pending))
