#include "analyzer/analysis/analysis.h"

#include "analyzer/analysis/places/place_times.h"
#include "analyzer/symbols/python_stacks.h"

/* X(name, type, the function that frees it). Freeing a zeroed result does nothing. */
#define EACH_RESULT(X)                                                                             \
    X(steps, steps, steps_clear)                                                                   \
    X(usage, usage, usage_clear)                                                                   \
    X(steady_usage, usage, usage_clear)                                                            \
    X(failures, failures, failures_clear)                                                          \
    X(memory_levels, memory_levels, memory_levels_clear)                                           \
    X(kernel_profiles, kernel_profiles, profiles_clear)                                            \
    X(categories, categories, categories_clear)                                                    \
    X(products, products, products_clear)                                                          \
    X(launch_costs, launch_costs, launch_costs_clear)                                              \
    X(tally_model, tally_model, tally_model_clear)                                                 \
    X(host_samples, host_samples, host_samples_clear)                                              \
    X(place_times, place_times, place_times_clear)                                                 \
    X(python_stacks, python_stacks, python_stacks_clear)                                           \
    X(totals, totals, totals_clear)                                                                \
    X(metrics, metrics, metrics_clear)

struct analysis {
    const struct trace *trace;
#define FIELD(name, type, clear)                                                                   \
    struct type name;                                                                              \
    bool has_##name;
    EACH_RESULT(FIELD)
};

#define COMPUTE_ONCE(name, expression)                                                             \
    do {                                                                                           \
        if (!analysis->has_##name)                                                                 \
            analysis->name = (expression);                                                         \
        analysis->has_##name = true;                                                               \
    } while (0)

struct analysis *analysis_begin(const struct trace *trace) {
    struct analysis *analysis = memory_zeroed(1, sizeof *analysis);
    analysis->trace = trace;
    return analysis;
}

void analysis_end(struct analysis *analysis) {
#define CLEAR(name, type, clear) clear(&analysis->name);
    EACH_RESULT(CLEAR)
    free(analysis);
}

const struct trace *analysis_trace(const struct analysis *analysis) {
    return analysis->trace;
}

const struct steps *analysis_steps(struct analysis *analysis) {
    COMPUTE_ONCE(steps, steps_find(analysis->trace));
    return &analysis->steps;
}

const struct usage *analysis_usage(struct analysis *analysis) {
    COMPUTE_ONCE(usage, usage_measure(analysis->trace, ALL_TIME));
    return &analysis->usage;
}

static struct usage measure_steady_state(const struct trace *trace, const struct steps *steps) {
    struct usage usage = usage_within(trace, &steps->steady_parts);
    ARRAY_EACH (device, usage.devices) {
        /* A device that hardly matters may have its idle time under other causes. */
        int64_t more_ns = MAX(steps->stall_correction_ns, -device->idle_cause_ns[IDLE_HOST_STALL]);
        device->idle_cause_ns[IDLE_HOST_STALL] += more_ns;
        device->idle_ns += more_ns;
        device->span_ns += more_ns;
        device->busy_high_ns = MIN(device->busy_high_ns, usage_observed_ns(device));
    }
    return usage;
}

const struct usage *analysis_steady_usage(struct analysis *analysis) {
    const struct steps *steps = analysis_steps(analysis);
    if (steps->steady.start_ns == INT64_MIN)
        return analysis_usage(analysis);
    COMPUTE_ONCE(steady_usage, measure_steady_state(analysis->trace, steps));
    return &analysis->steady_usage;
}

const struct failures *analysis_failures(struct analysis *analysis) {
    COMPUTE_ONCE(failures, failures_read(analysis->trace));
    return &analysis->failures;
}

const struct memory_levels *analysis_memory_levels(struct analysis *analysis) {
    COMPUTE_ONCE(memory_levels, memory_levels_open(analysis->trace));
    return &analysis->memory_levels;
}

const struct kernel_profiles *analysis_kernel_profiles(struct analysis *analysis) {
    COMPUTE_ONCE(kernel_profiles, profiles_build(analysis->trace));
    return &analysis->kernel_profiles;
}

const struct categories *analysis_categories(struct analysis *analysis) {
    COMPUTE_ONCE(categories, categories_of(analysis->trace));
    return &analysis->categories;
}

const struct products *analysis_products(struct analysis *analysis) {
    COMPUTE_ONCE(products, products_measure(analysis->trace));
    return &analysis->products;
}

const struct launch_costs *analysis_launch_costs(struct analysis *analysis) {
    static const struct kernel_profiles NO_PROFILES;
    COMPUTE_ONCE(launch_costs, launch_costs_of(analysis->trace,
                                               profiles_have_sources(analysis->trace)
                                                   ? analysis_kernel_profiles(analysis)
                                                   : &NO_PROFILES,
                                               analysis_products(analysis)));
    return &analysis->launch_costs;
}

const struct tally_model *analysis_tally_model(struct analysis *analysis) {
    COMPUTE_ONCE(tally_model, tally_model_learn(analysis->trace, analysis_launch_costs(analysis)));
    return &analysis->tally_model;
}

const struct host_samples *analysis_host_samples(struct analysis *analysis) {
    COMPUTE_ONCE(host_samples, host_samples_read(analysis->trace));
    return &analysis->host_samples;
}

const struct place_times *analysis_place_times(struct analysis *analysis) {
    COMPUTE_ONCE(place_times, place_times_measure(analysis));
    return &analysis->place_times;
}

struct python_stacks *analysis_python_stacks(struct analysis *analysis) {
    COMPUTE_ONCE(python_stacks, (struct python_stacks){.session = analysis->trace->session});
    return &analysis->python_stacks;
}

const struct totals *analysis_totals(struct analysis *analysis) {
    COMPUTE_ONCE(totals, totals_of_whole(analysis->trace, analysis_tally_model(analysis)));
    return &analysis->totals;
}

const struct metrics *analysis_metrics(struct analysis *analysis) {
    COMPUTE_ONCE(metrics, metrics_measure(analysis->trace, analysis_tally_model(analysis),
                                          analysis_memory_levels(analysis)));
    return &analysis->metrics;
}
