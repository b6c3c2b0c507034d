/* What a rule is given. To add one, define `rule_NAME` in NAME.c, and name it in EACH_RULE. */
#pragma once

#include "analyzer/analysis/steps.h"
#include "analyzer/analysis/usage.h"
#include "analyzer/rules/finding.h"
#include "analyzer/text/words.h"

/* Faults rank in this order. */
#define EACH_RULE(X)                                                                               \
    X(error)                                                                                       \
    X(hang)                                                                                        \
    X(memory_growth)                                                                               \
    X(host_stall)                                                                                  \
    X(launch_bound)                                                                                \
    X(sync)                                                                                        \
    X(allocation)                                                                                  \
    X(queued)                                                                                      \
    X(pageable_copy)                                                                               \
    X(small_copies)                                                                                \
    X(exposed_copy)                                                                                \
    X(exposed_communication)                                                                       \
    X(small_grid)                                                                                  \
    X(tail_wave)                                                                                   \
    X(low_occupancy)                                                                               \
    X(partial_warp)                                                                                \
    X(uncoalesced)                                                                                 \
    X(bank_conflict)                                                                               \
    X(unstable_kernel)                                                                             \
    X(slowdown)

/* A ceiling under this share of the time is no finding. */
#define RULE_LEAST_SHARE 0.02

/* The most that an idle device needs to get going: a launch call and its latency. */
#define RESTART_NS (20 * NS_PER_US)

struct rule_context {
    struct analysis *analysis;
    const struct steps *steps;
    const struct usage *usage;        /* Of the steady state, like the next three. */
    struct operation_span operations; /* Timed. */
    double span_ns;                   /* The longest that a device was observed. */
    double least_ns;                  /* A smaller ceiling is no finding. */

    const char *rule; /* Private, like the rest. */
    finding_list *findings;
};

#define DECLARE_RULE(name) void rule_##name(struct rule_context *context);
EACH_RULE(DECLARE_RULE)

/* For what several rules share. Nothing can be reported through it. */
struct rule_context rule_context_of(struct analysis *analysis);

/* Takes over the finding. It is dropped if its ceiling is too small, or the rule has three larger
 * ones, or a larger one for the same kernel.
 * The ceiling is of the timed rows: a sampled session's is scaled up here. */
void rule_report(struct rule_context *context, struct finding finding);

/* A query from a template for `sqlite3_mprintf`, in which "$session" stands for the session's id.
 */
char *rule_query(const struct rule_context *context, const char *format, ...);

/* A kernel's name, shortened. */
const char *rule_name(const struct rule_context *context, const char *kernel_name);

/* A total as so much a step, and the words that then follow it: " a step", or "" with no steps. */
double rule_each_step(const struct rule_context *context, double total);
const char *rule_a_step(const struct rule_context *context);

/* Of a ceiling that is this share of the time. */
const char *rule_severity(double share);

struct example example_of(const struct operation *operation);
