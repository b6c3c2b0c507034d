/* Sorts a session's kernel launches by shape and access pattern, and joins counters to them. */
#pragma once

#include "analyzer/analysis/totals.h"
#include "analyzer/kernel/counters.h"
#include "analyzer/kernel/patterns.h"

struct kernel_profile {
    size_t index;
    int64_t number;                      /* Among those of its shape, from 1. */
    const struct ptx_estimate *estimate; /* Or NULL, and then `no_estimate_reason` says why. */
    const char *no_estimate_reason;
    const struct kernel_counters *measured; /* Or NULL. */
    bool has_timeline;                      /* Otherwise its launches are the measured ones. */
    struct shape_tally launches;            /* Only their activity, number and durations. */
    int64_t sampled_launches;               /* Those whose arguments were evaluated. */
    int64_t first_ns;
};

struct profiles {
    ARRAY(struct kernel_profile *) all; /* The longest in total first. */
    struct kernel_profile **by_site;    /* By index. NULL unless it launches a kernel. */
    struct kernel_profile *
        *by_shape; /* By index: that of the launches that match no sample, or NULL. */
    struct patterns patterns;
    struct map counters_by_shape;
};

/* The analysis owns them. */
const struct profiles *analysis_kernel_profiles(struct analysis *analysis);

/* Whether the session has sampled launches or counters. Without either no profile has figures. */
bool profiles_have_sources(struct analysis *analysis);
