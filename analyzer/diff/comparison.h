/* Decides how two sides can be compared, what changed by more than noise, and the gate's outcome.
 */
#pragma once

#include "analyzer/diff/side.h"

enum limit_kind {
    LIMIT_NONE,
    LIMIT_GROWTH,  /* A share of BASE's figure. */
    LIMIT_CEILING, /* The most that NEW's figure may be. */
};

struct limit {
    enum limit_kind kind;
    double amount;
};

struct comparison_request {
    struct limit limits[FIGURES];
    bool per_run; /* Even if both have steps. */
    bool any_gpu;
};

enum gate_result {
    GATE_NONE,
    GATE_PASSED,
    GATE_WITHIN_NOISE, /* Over the limit, but chance can explain the change. It passes. */
    GATE_FAILED,
    GATE_UNDECIDED,
};

/* Of one figure. Each number may be NAN. */
struct change {
    double base, new;
    double noise;        /* Like runs differ by less than this 19 times in 20. */
    bool is_significant; /* More than noise, or with no noise to tell by. */
    struct limit limit;
    enum gate_result result;
    const char *doubt; /* Why it is undecided. */
};

enum comparison_outcome { OUTCOME_COMPARED, OUTCOME_PASSED, OUTCOME_REGRESSION, OUTCOME_REFUSED };

/* Points into the sides. Free `refusal`. */
struct comparison {
    const struct side *base_side, *new_side;
    enum comparison_outcome outcome;
    char *refusal; /* If not NULL, why nothing was compared. The rest is then not set. */

    const struct workload *base, *new;
    bool is_per_step;
    bool steps_differ; /* Both have steps, but they may not be the same loop. */
    double
        length_ratio; /* If whole runs do the same things, NEW this many times as often. Or NAN. */
    struct change changes[FIGURES];
};

struct comparison comparison_of(const struct side *base, const struct side *new,
                                const struct comparison_request *request);
