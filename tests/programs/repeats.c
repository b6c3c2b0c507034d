/* Launches that repeat earlier ones while they are only counted, and what may change between two.
 */
#include "tests/programs/program.h"

#include <errno.h>

enum { REPEATS = 20, UNTIMED_IN_A_ROW = 50 };

static void repeat(CUfunction kernel, CUstream stream) {
    for (int i = 0; i < REPEATS; i++)
        launch(kernel, stream, NS_PER_US);
}

/* Under sampled timing, this outlasts the first window. */
static CUcontext start_counting(void) {
    CUcontext context = start(0);
    CUfunction filler = load_kernel("filler");
    for (int untimed = 0; untimed < UNTIMED_IN_A_ROW;) {
        int64_t records = warpsim_call_count("cuEventRecord");
        launch(filler, NULL, NS_PER_US);
        untimed = warpsim_call_count("cuEventRecord") == records ? untimed + 1 : 0;
        sleep_ms(1);
    }
    return context;
}

static void launch_ex(CUfunction kernel, unsigned cluster_blocks) {
    CUlaunchAttribute size = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                              .value.clusterDim = {cluster_blocks, 1, 1}};
    CUlaunchConfig config = {8, 1, 1, 64, 1, 1, .attrs = &size, .numAttrs = 1};
    CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
}

static void shapes(void) {
    start_counting();
    CUfunction kernel = load_kernel("shaped");
    CUdeviceptr memory = device_memory(1 << 12);
    for (unsigned i = 0; i < 12 * REPEATS; i++) {
        CHECK(cuLaunchKernel(kernel, 2, 1 + i % 2, 1, 64, 1, 1 + i % 3, 0, NULL, NULL, NULL));
        launch_ex(kernel, i % 4 ? 1 : 2);
        CHECK(cuMemsetD8Async(memory, 0, 1 + i, NULL));
        CHECK(cuMemsetD32Async(memory, 0, 1 + i, NULL));
    }
}

/* Prints how often the driver was asked for the context. */
static void questions(void) {
    start_counting();
    CUfunction kernel = load_kernel("steady");
    repeat(kernel, NULL);
    int64_t before = warpsim_call_count("cuCtxGetCurrent");
    repeat(kernel, NULL);
    printf("%ld\n", warpsim_call_count("cuCtxGetCurrent") - before);
}

static void refused(void) {
    CUcontext context = start_counting();
    CUfunction kernel = load_library_kernel("refused");
    for (int round = 0; round < 2; round++) {
        repeat(kernel, NULL);
        CHECK(cuCtxSetCurrent(NULL));
        errno = EDOM;
        EXPECT(try_launch(kernel, NULL, 0), CUDA_ERROR_INVALID_CONTEXT);
        EXPECT(errno, EDOM);
        CHECK(cuCtxSetCurrent(context));
        EXPECT(cuFuncSetAttribute(NULL, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0) != 0,
               1);
    }
    repeat(kernel, NULL);
}

static void captured(void) {
    start_counting();
    CUfunction kernel = load_kernel("captured");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    repeat(kernel, stream);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    repeat(kernel, stream);
    CHECK(cuStreamEndCapture(stream, &graph));
    repeat(kernel, stream);
}

/* The other context is on the last device. */
static void contexts(void) {
    CUcontext both[2] = {start_counting()};
    CUfunction kernel = load_library_kernel("roaming");
    int devices;
    CHECK(cuDeviceGetCount(&devices));
    repeat(kernel, NULL);
    CHECK(cuCtxCreate(&both[1], NULL, 0, devices - 1));
    for (int i = 1; i < 4; i++) {
        CHECK(cuCtxSetCurrent(both[i % 2]));
        repeat(kernel, NULL);
    }
}

static void reloaded(void) {
    start_counting();
    for (const char *const *name = (const char *[]){"first", "second", NULL}; *name; name++) {
        CUfunction kernel = load_kernel(*name);
        CUmodule module;
        repeat(kernel, NULL);
        CHECK(cuCtxSynchronize());
        CHECK(cuFuncGetModule(&module, kernel));
        CHECK(cuModuleUnload(module));
    }
}

/* New kernels are timed, and the stream is busy, so their events would be shared. */
static void between_timed(void) {
    start_counting();
    CUfunction counted = load_kernel("counted"), timed = load_kernel("timed");
    repeat(counted, NULL);
    for (int i = 0; i < 3; i++) {
        launch(timed, NULL, 2 * NS_PER_MS);
        launch(counted, NULL, 5 * NS_PER_MS);
    }
    CHECK(cuCtxSynchronize());
}

SCENARIOS(SCENARIO(shapes), SCENARIO(questions), SCENARIO(refused), SCENARIO(captured),
          SCENARIO(contexts), SCENARIO(reloaded), SCENARIO(between_timed))
