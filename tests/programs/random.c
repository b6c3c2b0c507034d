/* A random program, from the seed in its argument: sixteen threads on four devices, with captures
 * and forks, and resets between rounds. It keeps the driver's contract, whatever the schedule. */
#include "tests/programs/program.h"

#include <sys/wait.h>

enum { THREADS = 16, DEVICES = 4, ROUNDS = 4, STEPS = 80, KERNELS = 3, BUFFER_BYTES = 1 << 16 };

static struct device {
    CUcontext context;
    CUfunction kernels[KERNELS];
    CUstream common_stream;
    CUdeviceptr memory;
} devices[DEVICES];

static unsigned round_seed;
static __thread unsigned seed;
static __thread const struct device *device;
static __thread CUstream own_stream; /* Non-blocking, so that it can capture at any time. */
static __thread char host[BUFFER_BYTES];

static unsigned below(unsigned limit) {
    return (unsigned)rand_r(&seed) / 7 % limit;
}

static CUstream any_stream(void) {
    CUstream choices[] = {own_stream, own_stream, NULL, CU_STREAM_PER_THREAD,
                          device->common_stream};
    return choices[below(COUNT_OF(choices))];
}

static void launch_on(CUstream stream) {
    warpsim_next_duration(1000 + below(below(6) ? 60000 : 8000000)); /* Some build a backlog. */
    CHECK(cuLaunchKernel(device->kernels[below(KERNELS)], 1 + below(4), 1, 1, 32 << below(3), 1, 1,
                         256 * below(2), stream, NULL, NULL));
}

static void change_device(void) {
    if (own_stream)
        CHECK(cuStreamDestroy(own_stream));
    device = &devices[below(DEVICES)];
    CHECK(cuCtxSetCurrent(device->context));
    own_stream = new_stream(CU_STREAM_NON_BLOCKING);
}

static void capture_and_replay(void) {
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(own_stream, (CUstreamCaptureMode)below(3)));
    for (unsigned i = below(4); i < 4; i++)
        launch_on(own_stream);
    CHECK(cuStreamEndCapture(own_stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
    for (unsigned i = below(3); i < 3; i++)
        CHECK(cuGraphLaunch(executable, any_stream()));
    CHECK(cuGraphExecDestroy(executable));
}

static void fork_and_wait(void) {
    int status;
    bool runs_handlers = below(2);
    pid_t child = fork();
    if (child == 0)
        (runs_handlers ? exit : _exit)(0);
    EXPECT(waitpid(child, &status, 0), child);
    EXPECT(status, 0);
}

static void step(void) {
    unsigned choice = below(200), size = 1 + below(BUFFER_BYTES);
    if (choice < 110)
        launch_on(any_stream());
    else if (choice < 125)
        CHECK(cuMemcpyHtoDAsync(device->memory, host, size, any_stream()));
    else if (choice < 130)
        CHECK(cuMemcpyDtoH(host, device->memory, size));
    else if (choice < 145)
        CHECK(cuMemcpyAsync(devices[below(DEVICES)].memory, device->memory, size, any_stream()));
    else if (choice < 165)
        CHECK(cuMemsetD8Async(device->memory, 0, size, any_stream()));
    else if (choice < 175)
        CHECK(cuStreamSynchronize(any_stream()));
    else if (choice < 187)
        capture_and_replay();
    else if (choice < 199)
        change_device();
    else
        fork_and_wait();
}

static void *work(void *number) {
    seed = round_seed + 7919 * (unsigned)(size_t)number;
    change_device();
    for (int i = 0; i < STEPS; i++)
        step();
    return NULL;
}

static void set_up(int ordinal, int round) {
    struct device *fresh = &devices[ordinal];
    fresh->context = start(ordinal);
    fresh->common_stream = new_stream(0);
    fresh->memory = device_memory(BUFFER_BYTES);
    for (int i = 0; i < KERNELS; i++) {
        char name[64];
        snprintf(name, sizeof name, "device%d_round%d_kernel%d", ordinal, round, i);
        fresh->kernels[i] = i ? load_kernel(name) : load_library_kernel(name);
    }
}

static void seeded(void) {
    seed = (unsigned)strtoul(arguments[0], NULL, 10);
    for (int round = 0; round < ROUNDS; round++) {
        for (int ordinal = 0; ordinal < DEVICES; ordinal++) {
            if (round > 0 && below(2))
                continue;
            if (round > 0)
                CHECK(cuDevicePrimaryCtxReset(ordinal));
            set_up(ordinal, round);
        }
        round_seed = (unsigned)rand_r(&seed);
        run_threads(THREADS, work);
    }
}

SCENARIOS(SCENARIO(seeded))
