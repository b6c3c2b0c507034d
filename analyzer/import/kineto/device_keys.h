/* The keys of a Kineto trace's deviceProperties, for the importer and the Perfetto export. */
#pragma once

/* X(key, field of struct device_limits). Only warpline writes the last four. */
#define KINETO_DEVICE_KEYS(X)                                                                      \
    X("totalGlobalMem", memory_bytes)                                                              \
    X("computeMajor", compute_major)                                                               \
    X("computeMinor", compute_minor)                                                               \
    X("maxThreadsPerBlock", max_threads_per_block)                                                 \
    X("maxThreadsPerMultiprocessor", max_threads_per_multiprocessor)                               \
    X("regsPerBlock", registers_per_block)                                                         \
    X("regsPerMultiprocessor", registers_per_multiprocessor)                                       \
    X("warpSize", warp_size)                                                                       \
    X("sharedMemPerBlock", shared_bytes_per_block)                                                 \
    X("sharedMemPerMultiprocessor", shared_bytes_per_multiprocessor)                               \
    X("numSms", multiprocessors)                                                                   \
    X("sharedMemPerBlockOptin", shared_bytes_per_block_optin)                                      \
    X("reservedSharedMemPerBlock", reserved_shared_bytes_per_block)                                \
    X("l2CacheSize", l2_bytes)                                                                     \
    X("clockRate", clock_khz)                                                                      \
    X("memoryBandwidth", memory_bytes_per_second)
