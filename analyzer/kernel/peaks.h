/* The most that a device can compute. */
#pragma once

#include "analyzer/ptx/estimate.h"
#include "schema/rows.h"

/* The least time in which the device could do these FLOPs, which is that of the busiest unit. NAN
 * for a device, or a unit in use, whose peak is not known. */
double peaks_compute_ns(const struct device_limits *device, const double flops[PTX_UNITS]);

/* The least time in which its DRAM could move these bytes, or NAN. */
double peaks_memory_ns(const struct device_limits *device, double bytes);

/* "fp32", "tensor fp16" and so on. */
const char *peaks_unit_name(enum ptx_unit unit);
