#include "tests/programs/program.h"

void launch_once(void) {
    start(0);
    launch(load_kernel("work"), NULL, 0);
    CHECK(cuCtxSynchronize());
}
