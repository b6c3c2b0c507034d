/* The GPU time, waits and idle time of each site, over the whole selection.
 *
 * What has no row, because it was only counted or was folded, is shared out among the sites whose
 * rows have the same kernel and launch shape. So the sums are those of the session. */
#pragma once

#include "analyzer/analysis/analysis.h"

/* A zeroed one is empty. */
struct place_amounts {
    int64_t operations, gpu_ns, backward_gpu_ns;
    int64_t latency_ns; /* Of `gpu_ns`, how much may be launch latency. */
    int64_t waits, idle_ns;
    int64_t calls; /* Of its operator, where they can be told apart. */
    double flops;
    double timed_flops, running_ns; /* Of its timed rows, for a rate. */
    bool has_time, is_estimated;
};

void place_amounts_add(struct place_amounts *into, const struct place_amounts *from);

/* Calls `visit` for each site and host sample that has something, and with a NULL caller for what
 * has no place. A caller may come many times. */
void site_times_visit(struct analysis *analysis,
                      void (*visit)(const struct caller *, const struct place_amounts *, void *),
                      void *data);
