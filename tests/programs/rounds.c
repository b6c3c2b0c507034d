/* Works in rounds, as its input says, so that a watcher can be checked between them. */
#include "tests/programs/program.h"

enum { COPY_BYTES = 1000000 };

/* Each line is how many times to launch `small`. A round also has one `large` and one copy. An
 * empty line hangs the device, and the end of the input ends the program. */
static void rounds(void) {
    start(0);
    CUfunction small = load_kernel("small"), large = load_kernel("large");
    CUdeviceptr target = device_memory(50 * (size_t)COPY_BYTES);
    void *source = pinned_memory(COPY_BYTES);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        if (line[0] == '\n')
            launch(load_kernel("stuck"), NULL, WARPSIM_FOREVER);
        CHECK(cuMemcpyHtoDAsync(target, source, COPY_BYTES, NULL));
        launch(large, NULL, 100 * NS_PER_MS);
        for (long i = 0; i < atol(line); i++) {
            launch(small, NULL, 2 * NS_PER_US);
            if (i % 1000 == 999)
                CHECK(cuCtxSynchronize());
        }
        CHECK(cuCtxSynchronize());
    }
}

SCENARIOS(SCENARIO(rounds))
