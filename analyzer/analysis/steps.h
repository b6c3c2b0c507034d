/* Finds the program's main loop, from its ranges or else a recurring kernel, and its warm-up. */
#pragma once

#include "analyzer/trace/trace.h"

/* On the device's timeline: from the end of the previous step's work to the end of its own. */
struct step {
    int64_t start_ns, end_ns;
    int64_t operations, total_ns; /* Of the operations that it launched. */
    bool is_steady;               /* Neither warm-up nor cut short. */
};

struct steps {
    ARRAY(struct step) list; /* Empty when no loop was found. */
    const char *marker;      /* The range or kernel that recurs. */
    bool from_ranges;
    size_t steady_count, warm_up_count;
    struct interval steady; /* Of the steady steps; ALL_TIME when there are none. */
};

struct steps steps_find(const struct trace *trace);
void steps_clear(struct steps *steps);

/* Of the steady steps. NAN when there are none. */
double steps_mean_ns(const struct steps *steps);
