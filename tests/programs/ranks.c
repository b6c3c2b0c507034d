/* One rank of a data-parallel job. The arguments are the slow rank and the number of steps. */
#include "tests/programs/program.h"

enum { FORWARD_MS = 10, BACKWARD_MS = 20, EXTRA_MS = 100 };

static bool is_slow_rank(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return rank && strcmp(rank, arguments[0]) == 0;
}

static void train(int64_t extra_kernel_ms, int64_t stall_ms) {
    start(0);
    CUfunction forward = load_kernel("forward"), backward = load_kernel("backward");
    CUfunction reduce = load_kernel("ncclDevKernel_AllReduce");
    for (long step = strtol(arguments[1], NULL, 10); step > 0; step--) {
        sleep_ms(stall_ms);
        launch(forward, NULL, FORWARD_MS * NS_PER_MS);
        launch(backward, NULL, (BACKWARD_MS + extra_kernel_ms) * NS_PER_MS);
        launch(reduce, NULL, NS_PER_MS);
        CHECK(cuCtxSynchronize());
    }
}

static void slow_kernel(void) {
    train(is_slow_rank() ? EXTRA_MS : 0, 0);
}

static void host_stall(void) {
    train(0, is_slow_rank() ? EXTRA_MS : 0);
}

SCENARIOS(SCENARIO(slow_kernel), SCENARIO(host_stall))
