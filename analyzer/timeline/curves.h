/* Levels over time, such as memory in use, thinned for drawing. */
#pragma once

#include "analyzer/trace/trace.h"

/* The value holds from this moment to the next point. */
struct curve_point {
    int64_t time_ns, value;
};

struct curve {
    const char *name; /* "memory", "pinned", "gpu" or "cpu". The last two are percentages. */
    int64_t device;   /* Or UNKNOWN. */
    ARRAY(struct curve_point) points;
    bool is_thinned;
};

typedef ARRAY(struct curve) curve_list;

/* Over the selected time, with about `most_points` points each. Thinning keeps the highest, lowest
 * and last point of each stretch. */
curve_list curves_of(struct analysis *analysis, size_t most_points);

void curves_clear(curve_list *curves);
