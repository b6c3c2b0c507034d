/* The devices, each like an A100 with 80 GB. */
#pragma once

#include "tests/simulator/driver/call.h"

#define DEVICE_MEMORY_BYTES (UINT64_C(80) << 30)
#define DEVICE_SMS 108
#define SM_THREADS 2048
#define SM_BLOCKS 32
#define SM_REGISTERS 65536
#define SM_SHARED_BYTES 167936
#define BLOCK_THREADS 1024
#define BLOCK_RESERVED_SHARED_BYTES 1024

struct device {
    uint64_t used_bytes;
    int64_t busy_ns, busy_until_ns; /* Of all the work submitted so far. */
};

extern struct device devices[MAX_DEVICES];

CUresult device_check(CUdevice device);
void device_add_work(CUdevice device, int64_t start_ns, int64_t end_ns);
