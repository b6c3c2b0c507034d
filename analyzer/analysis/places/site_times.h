/* The GPU time, waits and idle time of each site, over the whole selection.
 *
 * What has no row, because it was only counted or was folded, is shared out among the sites whose
 * rows have the same kernel and launch shape. So the sums are those of the session. */
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/analysis/places/host_samples.h"

/* A zeroed one is empty. */
struct place_amounts {
    int64_t operations, gpu_ns, backward_gpu_ns;
    int64_t latency_ns; /* Of `gpu_ns`, how much may be launch latency. */
    int64_t waits, idle_ns, steady_idle_ns;
    int64_t calls; /* Of its operator, where they can be told apart. */
    double flops;
    double timed_flops, running_ns; /* Of its timed rows, for a rate. */
    bool has_time, is_estimated;
};

void place_amounts_add(struct place_amounts *into, const struct place_amounts *from);

/* The index of a site that is not the trace's. It is a host sample, operations of which none has a
 * row, or else whatever has no place. */
#define NO_SITE SIZE_MAX

/* `cause` is that of the idle time, if there is any. A site may come many times. */
typedef void site_visitor(const struct site *site, enum idle_cause cause,
                          const struct place_amounts *amounts, void *data);

/* Everything but idle time. */
void site_times_visit_work(struct analysis *analysis, site_visitor *visit, void *data);

/* The idle time of the steady state, edges included, and in visits of its own the rest. `ranges`
 * places the stalls that have no samples. It may be NULL. */
void site_times_visit_idle(struct analysis *analysis, const struct host_samples *ranges,
                           site_visitor *visit, void *data);
