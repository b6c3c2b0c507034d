/* A program for each rule, which has that fault unless its argument is "repaired". */
#include "tests/programs/program.h"

#include <stdbool.h>

enum { ROUNDS = 60, MULTIPROCESSORS = 108, MB = 1000 * 1000 };

static bool is_repaired(void) {
    return arguments[0] && strcmp(arguments[0], "repaired") == 0;
}

static CUfunction begin(void) {
    start(0);
    return load_kernel("work");
}

static void work_on_host(int64_t duration_ns) {
    for (int64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;)
        ;
}

static void host_stall(void) {
    CUfunction kernel = begin();
    for (int i = 0; i < ROUNDS / 2; i++) {
        launch(kernel, 0, 6 * NS_PER_MS);
        if (!is_repaired())
            CHECK(cuCtxSynchronize());
        sleep_ms(4);
    }
    CHECK(cuCtxSynchronize());
}

static void launch_bound(void) {
    CUfunction kernel = begin();
    int fused = is_repaired() ? 200 : 1;
    for (int i = 0; i < 2000; i += fused) {
        launch(kernel, 0, 8 * NS_PER_US * fused);
        work_on_host(50 * NS_PER_US);
    }
    CHECK(cuCtxSynchronize());
}

static void needless_wait(void) {
    CUfunction kernel = begin();
    for (int i = 0; i < 200; i++) {
        launch(kernel, 0, 500 * NS_PER_US);
        if (!is_repaired())
            CHECK(cuStreamSynchronize(0));
        work_on_host(200 * NS_PER_US);
    }
    CHECK(cuCtxSynchronize());
}

static void allocation(void) {
    CUfunction kernel = begin();
    CUdeviceptr scratch = device_memory(MB);
    for (int i = 0; i < ROUNDS; i++) {
        launch(kernel, 0, NS_PER_MS);
        if (!is_repaired()) {
            CHECK(cuMemFree(scratch));
            scratch = device_memory(MB);
        }
    }
    CHECK(cuCtxSynchronize());
}

/* Two devices take turns, although neither needs the other's result. */
static void queued(void) {
    CUcontext contexts[2];
    CUfunction kernels[2];
    CUevent done[2];
    for (int device = 0; device < 2; device++) {
        contexts[device] = start(device);
        kernels[device] = load_kernel("work");
        done[device] = new_event(CU_EVENT_DISABLE_TIMING);
    }
    for (int i = 0; i < 2 * ROUNDS; i++) {
        CHECK(cuCtxSetCurrent(contexts[i % 2]));
        if (i > 0 && !is_repaired())
            CHECK(cuStreamWaitEvent(0, done[1 - i % 2], 0));
        launch(kernels[i % 2], 0, (i % 2 ? 700 : 1000) * NS_PER_US);
        CHECK(cuEventRecord(done[i % 2], 0));
    }
    for (int device = 0; device < 2; device++)
        CHECK(cuEventSynchronize(done[device]));
}

static void pageable_copy(void) {
    CUfunction kernel = begin();
    size_t size = (size_t)16 * MB;
    void *input = is_repaired() ? pinned_memory(size) : calloc(1, size);
    CUdeviceptr target = device_memory(size);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(cuMemcpyHtoDAsync(target, input, size, 0));
        launch(kernel, 0, NS_PER_MS);
    }
    CHECK(cuCtxSynchronize());
    if (!is_repaired())
        free(input);
}

static void small_copies(void) {
    enum { PIECES = 64, PIECE = 1024 };
    CUfunction kernel = begin();
    char *input = pinned_memory((size_t)PIECES * PIECE);
    CUdeviceptr target = device_memory((size_t)PIECES * PIECE);
    size_t size = is_repaired() ? PIECES * PIECE : PIECE;
    for (int i = 0; i < ROUNDS; i++) {
        for (size_t at = 0; at < (size_t)PIECES * PIECE; at += size)
            CHECK(cuMemcpyHtoD(target + at, input + at, size));
        launch(kernel, 0, 500 * NS_PER_US);
    }
    CHECK(cuCtxSynchronize());
}

static void exposed_copy(void) {
    CUfunction kernel = begin();
    size_t size = (size_t)25 * MB;
    void *input = pinned_memory(size);
    CUdeviceptr target = device_memory(size);
    CUstream compute = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream copies = is_repaired() ? new_stream(CU_STREAM_NON_BLOCKING) : compute;
    for (int i = 0; i < ROUNDS; i++) {
        launch(kernel, compute, 1500 * NS_PER_US);
        if (i + 1 < ROUNDS)
            CHECK(cuMemcpyHtoDAsync(target, input, size, copies));
    }
    CHECK(cuCtxSynchronize());
}

static void repeated_upload(void) {
    CUfunction kernel = begin();
    size_t size = (size_t)25 * MB;
    void *weights = pinned_memory(size);
    CUdeviceptr target = device_memory(size);
    for (int i = 0; i < ROUNDS; i++) {
        if (i == 0 || !is_repaired())
            CHECK(cuMemcpyHtoDAsync(target, weights, size, 0));
        launch(kernel, 0, 300 * NS_PER_US);
    }
    CHECK(cuCtxSynchronize());
}

static void unfused_attention(void) {
    CUfunction kernel = begin(), scores = load_kernel("gemm_scores"),
               softmax = load_kernel("softmax_rows"), values = load_kernel("gemm_values"),
               fused = load_kernel("fused_attention");
    for (int i = 0; i < ROUNDS / 2; i++) {
        launch(kernel, 0, 500 * NS_PER_US);
        if (is_repaired()) {
            launch(fused, 0, 600 * NS_PER_US);
            continue;
        }
        launch(scores, 0, 400 * NS_PER_US);
        launch(softmax, 0, 400 * NS_PER_US);
        launch(values, 0, 400 * NS_PER_US);
    }
    CHECK(cuCtxSynchronize());
}

static void fusible_elementwise(void) {
    CUfunction kernel = begin(), bias = load_kernel("add_bias"), relu = load_kernel("relu"),
               fused = load_kernel("fused_add_bias_relu");
    for (int i = 0; i < ROUNDS / 2; i++) {
        launch(kernel, 0, 500 * NS_PER_US);
        if (!is_repaired())
            launch(bias, 0, 400 * NS_PER_US);
        launch(is_repaired() ? fused : relu, 0, (is_repaired() ? 450 : 400) * NS_PER_US);
    }
    CHECK(cuCtxSynchronize());
}

static void exposed_communication(void) {
    CUfunction kernel = begin(), collective = load_kernel("ncclDevKernel_AllReduce");
    CUstream compute = new_stream(CU_STREAM_NON_BLOCKING);
    CUstream network = is_repaired() ? new_stream(CU_STREAM_NON_BLOCKING) : compute;
    for (int i = 0; i < ROUNDS; i++) {
        launch(kernel, compute, 1500 * NS_PER_US);
        if (i + 1 < ROUNDS)
            launch(collective, network, NS_PER_MS);
    }
    CHECK(cuCtxSynchronize());
}

/* With a duration of 0 the simulator charges for each wave of blocks. */
static void run_shape(unsigned blocks, unsigned threads, unsigned shared_bytes,
                      int64_t duration_ns) {
    CUfunction kernel = begin();
    for (int i = 0; i < ROUNDS; i++) {
        warpsim_next_duration(duration_ns);
        CHECK(cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, 0, NULL, NULL));
    }
    CHECK(cuCtxSynchronize());
}

static void small_grid(void) {
    run_shape(is_repaired() ? 8 * MULTIPROCESSORS : 8, 256, 0, NS_PER_MS);
}

static void tail_wave(void) {
    run_shape(8 * MULTIPROCESSORS + (is_repaired() ? 0 : 36), 256, 0, NS_PER_MS);
}

static void low_occupancy(void) {
    unsigned threads = is_repaired() ? 512 : 64;
    run_shape(MULTIPROCESSORS * 3 * 800 * 64 / threads, threads, 48 * 1024, 0);
}

static void partial_warp(void) {
    unsigned threads = is_repaired() ? 120 : 40;
    run_shape(MULTIPROCESSORS * 32 * 600 * 40 / threads, threads, 0, 0);
}

static void unstable_kernel(void) {
    CUfunction kernel = begin();
    int64_t slow_ns = (is_repaired() ? 1300 : 5000) * NS_PER_US;
    for (int i = 0; i < ROUNDS; i++)
        launch(kernel, 0, i % 11 == 7 ? slow_ns : NS_PER_MS);
    CHECK(cuCtxSynchronize());
}

static void slowdown(void) {
    CUfunction kernel = begin();
    for (int i = 0; i < ROUNDS; i++)
        launch(kernel, 0, (1000 + 20 * (is_repaired() ? 10 : i)) * NS_PER_US);
    CHECK(cuCtxSynchronize());
}

static void memory_growth(void) {
    CUfunction kernel = begin();
    for (int i = 0; i < ROUNDS; i++) {
        CUdeviceptr result = device_memory(MB);
        launch(kernel, 0, 200 * NS_PER_US);
        if (is_repaired())
            CHECK(cuMemFree(result));
    }
    CHECK(cuCtxSynchronize());
}

static void refused_launch(void) {
    CUfunction kernel = begin();
    launch(kernel, 0, NS_PER_MS);
    cuLaunchKernel(kernel, 864, 1, 1, is_repaired() ? 256 : 2048, 1, 1, 0, 0, NULL, NULL);
    CHECK(cuCtxSynchronize());
}

static void sticky_error(void) {
    CUfunction kernel = begin(), stray = load_kernel("stray_write");
    launch(kernel, 0, NS_PER_MS);
    CHECK(cuCtxSynchronize());
    sleep_ms(200);
    if (!is_repaired())
        warpsim_next_fault(CUDA_ERROR_ILLEGAL_ADDRESS);
    launch(stray, 0, NS_PER_MS);
    cuCtxSynchronize();
}

static void hang(void) {
    CUfunction kernel = begin(), stuck = load_kernel("spin_forever");
    launch(kernel, 0, NS_PER_MS);
    CHECK(cuCtxSynchronize());
    sleep_ms(200);
    launch(stuck, 0, is_repaired() ? NS_PER_MS : WARPSIM_FOREVER);
    launch(kernel, 0, NS_PER_MS);
}

SCENARIOS(SCENARIO(host_stall), SCENARIO(launch_bound), SCENARIO(needless_wait),
          SCENARIO(allocation), SCENARIO(queued), SCENARIO(pageable_copy), SCENARIO(small_copies),
          SCENARIO(exposed_copy), SCENARIO(repeated_upload), SCENARIO(unfused_attention),
          SCENARIO(fusible_elementwise), SCENARIO(exposed_communication), SCENARIO(small_grid),
          SCENARIO(tail_wave), SCENARIO(low_occupancy), SCENARIO(partial_warp),
          SCENARIO(unstable_kernel), SCENARIO(slowdown), SCENARIO(memory_growth),
          SCENARIO(refused_launch), SCENARIO(sticky_error), SCENARIO(hang))
