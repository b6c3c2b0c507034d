#include "analyzer/kernel/peaks.h"

#include <math.h>

/* NVIDIA rates an H100's narrow tensor products at a lower clock than the one that the driver
 * reports: 1830 MHz for 1980 on the SXM5 card, and 1620 for 1755 on the PCIe one. */
#define HOPPER_DERATING (1830.0 / 1980)

/* Dense FLOPs for each multiprocessor and clock, in the order of `enum ptx_unit`, of the fastest
 * product with each compute capability. 0 where there is no such unit, or no published rate.
 * docs/peaks.md gives the source of each. */
static const struct {
    int major, minor;
    double flops[PTX_UNITS];
} PEAKS[] = {
    {6, 0, {256, 128, 64, 0, 0, 0, 0}},
    {6, 1, {4, 256, 8, 0, 0, 0, 0}},
    {7, 0, {256, 128, 64, 0, 1024, 0, 0}},
    {7, 5, {256, 128, 4, 0, 1024, 0, 0}},
    {8, 0, {512, 128, 64, 0, 2048, 1024, 128}},
    {8, 6, {256, 256, 4, 0, 1024, 512, 0}},
    {8, 7, {512, 256, 4, 0, 2048, 0, 0}},
    {8, 9, {256, 256, 4, 2048, 1024, 512, 0}},
    {9,
     0,
     {512, 256, 128, 8192 * HOPPER_DERATING, 4096 * HOPPER_DERATING, 2048 * HOPPER_DERATING, 256}},
    {10, 0, {256, 256, 128, 16384, 8192, 4096, 128}},
    {10, 3, {256, 256, 4, 16384, 8192, 4096, 4}},
    {11, 0, {0, 256, 4, 16384, 8192, 0, 0}},
    {12, 0, {256, 256, 4, 2048, 1024, 512, 0}},
    {12, 1, {256, 256, 4, 0, 0, 0, 0}},
};

double peaks_compute_ns(const struct device_limits *device, const double flops[PTX_UNITS]) {
    size_t i = 0;
    while (i < COUNT_OF(PEAKS) &&
           (PEAKS[i].major != device->compute_major || PEAKS[i].minor != device->compute_minor))
        i++;
    if (i == COUNT_OF(PEAKS) || device->multiprocessors <= 0 || device->clock_khz <= 0)
        return NAN;
    double clocks = 0;
    for (int unit = 0; unit < PTX_UNITS; unit++) {
        if (flops[unit] && !PEAKS[i].flops[unit])
            return NAN;
        if (flops[unit])
            clocks = fmax(clocks, flops[unit] / PEAKS[i].flops[unit]);
    }
    return clocks / (double)device->multiprocessors / (double)device->clock_khz * NS_PER_MS;
}

double peaks_memory_ns(const struct device_limits *device, double bytes) {
    return device->memory_bytes_per_second > 0
               ? bytes / (double)device->memory_bytes_per_second * NS_PER_S
               : NAN;
}

const char *peaks_unit_name(enum ptx_unit unit) {
    static const char *const NAMES[PTX_UNITS] = {
        "fp16", "fp32", "fp64", "tensor fp8", "tensor fp16", "tensor tf32", "tensor fp64"};
    return NAMES[unit];
}
