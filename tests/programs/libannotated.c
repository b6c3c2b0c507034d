/* A library with NVTX state of its own, as each module that includes the headers has. */
#include <nvtx3/nvToolsExt.h>

void push_in_library(void) {
    nvtxRangePushA("library");
}
