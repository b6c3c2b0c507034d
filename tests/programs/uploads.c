/* Uploads old and new data, and prints which each copy is: "-" where that is not looked at. */
#include "tests/programs/program.h"

enum { SIZE = 2 << 20 };

static CUdeviceptr target;

static void upload(const void *source, size_t size, const char *data) {
    CHECK(cuMemcpyHtoDAsync(target, source, size, 0));
    CHECK(cuCtxSynchronize());
    puts(data);
}

static void through_one_buffer(char *buffer) {
    for (int pass = 0; pass < 2; pass++) {
        for (int batch = 1; batch <= 2; batch++) {
            memset(buffer, batch, SIZE);
            upload(buffer, SIZE, pass ? "same" : "new");
        }
    }
    buffer[SIZE - 1]++;
    upload(buffer, SIZE, "new");
    memset(buffer + SIZE / 2, 7, SIZE / 4);
    upload(buffer, SIZE, "new");
    upload(buffer, 4096, "-");
}

static void old_and_new(void) {
    start(0);
    target = device_memory(SIZE);
    char *pinned = pinned_memory(SIZE), *pageable = malloc(SIZE);
    through_one_buffer(pinned);
    through_one_buffer(pageable);
    CUDA_MEMCPY2D box = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                         .srcHost = pageable,
                         .srcPitch = 1024,
                         .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                         .dstDevice = target,
                         .dstPitch = 1024,
                         .WidthInBytes = 1024,
                         .Height = SIZE / 1024};
    CHECK(cuMemcpy2D(&box));
    puts("-");
    free(pageable);
}

SCENARIOS(SCENARIO(old_and_new))
