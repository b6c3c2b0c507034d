#include "tests/simulator/driver/device.h"

#include "tests/simulator/driver/clock.h"

#include <stdio.h>

struct device devices[MAX_DEVICES];

#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(MAX_THREADS_PER_BLOCK) = BLOCK_THREADS,
    ATTRIBUTE(MAX_BLOCK_DIM_X) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Y) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Z) = 64,
    ATTRIBUTE(MAX_GRID_DIM_X) = INT32_MAX,
    ATTRIBUTE(MAX_GRID_DIM_Y) = 65535,
    ATTRIBUTE(MAX_GRID_DIM_Z) = 65535,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = 49152,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = SM_SHARED_BYTES - BLOCK_RESERVED_SHARED_BYTES,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = SM_SHARED_BYTES,
    ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK) = BLOCK_RESERVED_SHARED_BYTES,
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = 65536,
    ATTRIBUTE(WARP_SIZE) = 32,
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = SM_REGISTERS,
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = SM_REGISTERS,
    ATTRIBUTE(MULTIPROCESSOR_COUNT) = DEVICE_SMS,
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = SM_THREADS,
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = SM_BLOCKS,
    ATTRIBUTE(CLOCK_RATE) = 1410000,
    ATTRIBUTE(MEMORY_CLOCK_RATE) = 1593000,
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 5120,
    ATTRIBUTE(L2_CACHE_SIZE) = 41943040,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = 3,
    ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) = 8,
    ATTRIBUTE(CONCURRENT_KERNELS) = 1,
    ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
    ATTRIBUTE(MANAGED_MEMORY) = 1,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = 1,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = 1,
};

CUresult device_check(CUdevice device) {
    return device >= 0 && device < config.device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

void device_add_work(CUdevice device, int64_t start_ns, int64_t end_ns) {
    struct device *state = &devices[device];
    if (end_ns >= AFTER_COLLECTIVE || end_ns <= state->busy_until_ns)
        return;
    state->busy_ns += end_ns - MAX(start_ns, state->busy_until_ns);
    state->busy_until_ns = end_ns;
}

int warpsim_device_status(int device, struct warpsim_device_status *status) {
    call_lock();
    bool exists = device_check(device) == CUDA_SUCCESS;
    if (exists) {
        const struct device *state = &devices[device];
        int64_t now_ns = clock_now_ns(), ahead_ns = MAX(state->busy_until_ns - now_ns, 0);
        *status = (struct warpsim_device_status){now_ns, state->busy_ns - ahead_ns,
                                                 state->used_bytes, DEVICE_MEMORY_BYTES};
    }
    call_unlock();
    return exists;
}

static CUresult get_attribute(int *out, CUdevice_attribute attribute, CUdevice device) {
    TRY(device_check(device));
    if (attribute < 1 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    return GIVE(out,
                attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? device + 1 : attributes[attribute]);
}

static CUresult get_name(char *out, int size, CUdevice device) {
    TRY(device_check(device));
    if (!out || size <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(out, (size_t)size, "NVIDIA A100-SXM4-80GB (simulated)");
    return CUDA_SUCCESS;
}

/* The last byte is the ordinal, which is how the management library finds the device. */
static CUresult get_uuid(CUuuid *out, CUdevice device) {
    TRY(device_check(device));
    CUuuid uuid = {"simulated A100 "};
    uuid.bytes[15] = (char)device;
    return GIVE(out, uuid);
}

ENTRY(cuDeviceGetCount, 2000, 0, (int *out), GIVE(out, config.device_count))
ENTRY(cuDeviceGet, 2000, 0, (CUdevice * out, int ordinal),
      device_check(ordinal) ?: GIVE(out, ordinal))
ENTRY(cuDeviceGetName, 2000, 0, (char *out, int size, CUdevice device), get_name(out, size, device))
ENTRY(cuDeviceGetAttribute, 2000, 0, (int *out, CUdevice_attribute attribute, CUdevice device),
      get_attribute(out, attribute, device))
ENTRY(cuDeviceGetUuid, 9020, 0, (CUuuid * out, CUdevice device), get_uuid(out, device))
ENTRY(cuDeviceGetUuid_v2, 11040, 0, (CUuuid * out, CUdevice device), get_uuid(out, device))
ENTRY(cuDeviceTotalMem_v2, 3020, 0, (size_t * out, CUdevice device),
      device_check(device) ?: GIVE(out, DEVICE_MEMORY_BYTES))
