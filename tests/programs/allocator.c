/* Allocates and frees memory of every kind. */
#include "tests/programs/program.h"

#define MIB ((size_t)1 << 20)

static const CUmemAllocationProp ON_DEVICE = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
static CUcontext context;

static void every_kind(void) {
    static char own[7000];
    CUdeviceptr pitched, managed, pooled;
    CUmemGenericAllocationHandle physical;
    size_t pitch;
    void *mapped;
    start(1);
    device_memory(9000);
    start(0);
    CUdeviceptr plain = device_memory(1000);
    void *pinned = pinned_memory(5000);
    CHECK(cuMemAllocPitch(&pitched, &pitch, 500, 4, 4));
    CHECK(cuMemAllocManaged(&managed, 3000, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuMemAllocAsync(&pooled, 4000, NULL));
    CHECK(cuMemHostAlloc(&mapped, 6000, CU_MEMHOSTALLOC_PORTABLE));
    CHECK(cuMemHostRegister(own, sizeof own, 0));
    CHECK(cuMemCreate(&physical, 2 * MIB, &ON_DEVICE, 0));
    launch(load_kernel("at_peak"), NULL, 0);
    CHECK(cuMemRelease(physical));
    CHECK(cuMemFreeAsync(plain, NULL));
    CHECK(cuMemFree(pooled));
    CHECK(cuMemFree(managed));
    CHECK(cuMemFreeHost(pinned));
    CHECK(cuMemFreeHost(mapped));
    CHECK(cuMemHostUnregister(own));
    launch(load_kernel("afterwards"), NULL, 0);
}

/* The pool grows for the first request and for the large one. */
static void pool(void) {
    start(0);
    CUmemoryPool other;
    CUdeviceptr address;
    for (int i = 0; i < 8; i++) {
        CHECK(cuMemAllocAsync(&address, i == 5 ? 100 * MIB : MIB, NULL));
        CHECK(cuMemFreeAsync(address, NULL));
    }
    CHECK(cuMemPoolCreate(&other, &(CUmemPoolProps){.location = {CU_MEM_LOCATION_TYPE_DEVICE, 1}}));
    for (int i = 0; i < 2; i++)
        CHECK(cuMemAllocFromPoolAsync(&address, MIB, other, NULL));
}

/* A kernel after each step shows what was live then. */
static void mapping(void) {
    start(0);
    CUfunction probe = load_kernel("probe");
    CUmemGenericAllocationHandle handle;
    CUdeviceptr base;
    CHECK(cuMemAddressReserve(&base, 4 * MIB, 0, 0, 0));
    for (size_t offset = 0; offset < 4 * MIB; offset += 2 * MIB) {
        CHECK(cuMemCreate(&handle, 2 * MIB, &ON_DEVICE, 0));
        CHECK(cuMemMap(base + offset, 2 * MIB, 0, handle, 0));
        CHECK(cuMemRelease(handle));
    }
    launch(probe, NULL, 0);
    CHECK(cuMemRetainAllocationHandle(&handle, (void *)(base + 3 * MIB)));
    CHECK(cuMemUnmap(base, 4 * MIB));
    launch(probe, NULL, 0);
    CHECK(cuMemRelease(handle));
    launch(probe, NULL, 0);
}

static void leaks(void) {
    CUdeviceptr address;
    start(0);
    for (int i = 0; i < 10; i++) {
        CHECK(cuMemAlloc(&address, 100)); /* Leaks ten times. */
        CHECK(cuMemAlloc(&address, 200));
        CHECK(cuMemFree(address));
    }
    CHECK(cuMemAlloc(&address, 5000)); /* Leaks once. */
    EXPECT(cuMemFreeHost((void *)address), CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuMemAlloc(&address, MIB * MIB), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(cuMemFree(0));
}

static void reset(void) {
    start(1);
    device_memory(300);
    start(0);
    device_memory(100);
    pinned_memory(200);
    CHECK(cuDevicePrimaryCtxReset(0));
    start(0);
    device_memory(50);
}

static void *churn(void *number) {
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; i < 300; i++)
        CHECK(cuMemFree(device_memory(1 + (size_t)number)));
    return NULL;
}

/* Each thread is given addresses that another has only just freed. */
static void threads(void) {
    context = start(0);
    run_threads(4, churn);
}

SCENARIOS(SCENARIO(every_kind), SCENARIO(pool), SCENARIO(mapping), SCENARIO(leaks), SCENARIO(reset),
          SCENARIO(threads))
