/* Where the launching threads were while they made no call, and which of them a stall is due to. */
#pragma once

#include "analyzer/analysis/idle.h"

struct host_sample {
    int64_t start_ns, end_ns;
    int64_t stack_id;
    const struct range *range; /* Only where ranges stand in for stacks. */
};

typedef ARRAY(struct host_sample) host_sample_list;

struct host_samples {
    struct map threads;      /* thread -> host_sample_list, in order and with no overlap */
    struct map short_stalls; /* Private: what was sampled between each two calls' stacks. */
    bool is_exact;           /* They are ranges, and stand for no time but their own. */
};

struct host_samples host_samples_read(const struct trace *trace);
void host_samples_clear(struct host_samples *samples);

/* Of the thread's sample at that moment, or UNKNOWN. */
int64_t host_samples_stack_at(const struct host_samples *samples, int64_t thread,
                              int64_t moment_ns);

/* Replaces `parts` with the stalled stretches of a gap that samples explain, in order and with no
 * overlap. A moment goes to the thread that ends the gap, or else to another that feeds the device.
 * Samples that cover most of a stall stand for all of it. A recorded stall that is too short to be
 * sure of a sample takes one from others between the same two calls. */
void host_samples_in_gap(const struct host_samples *samples, const struct trace *trace,
                         const struct idle_gap *gap, host_sample_list *parts);
