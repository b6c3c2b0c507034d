/* Levels over time, such as memory in use. */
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

/* Over the selected time. */
curve_list curves_of(const struct trace *trace);

/* Leaves about `most_points` points: the highest, lowest and last of each stretch of time. */
void curve_thin(struct curve *curve, size_t most_points);

void curves_clear(curve_list *curves);
