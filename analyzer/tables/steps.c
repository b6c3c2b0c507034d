#include "analyzer/tables/definition.h"

#include "analyzer/analysis/memory_levels.h"
#include "analyzer/analysis/steps.h"

static const struct column COLUMNS[] = {
    SESSION_COLUMN,
    {"step", COLUMN_INTEGER, NULL, "Counts from 1"},
    {"marker", COLUMN_NAME, NULL, "The range or kernel whose recurrence marks the steps"},
    {"is_steady", COLUMN_INTEGER, NULL, "0 for warm-up, and for a last step that was cut short"},
    {"start_ns", COLUMN_INTEGER, NULL, "The end of the previous step's work on the device"},
    {"duration_ns", COLUMN_NS, NULL, "From there to the end of its own"},
    {"operations", COLUMN_COUNT, NULL, "How many timed operations it launched"},
    {"gpu_time_ns", COLUMN_NS, NULL, "The sum of their durations"},
    {"memory_usage_bytes", COLUMN_BYTES, NULL, "Live device memory at its end"},
};

static void compute(struct analysis *analysis, struct table *table) {
    const struct trace *trace = analysis_trace(analysis);
    const struct steps *steps = analysis_steps(analysis);
    ARRAY_EACH (step, steps->list)
        table_add(
            table,
            VALUES(
                value_integer(step - steps->list.items + 1), value_text(steps->marker),
                value_integer(step->is_steady), value_integer(trace_view_ns(trace, step->start_ns)),
                value_integer(step->end_ns - step->start_ns), value_integer(step->operations),
                value_integer(step->total_ns),
                value_integer(
                    memory_levels_at(analysis_memory_levels(analysis), step->end_ns).live_bytes)));
}

const struct table_definition TABLE_steps = {
    "steps", "One row for each round of the program's main loop, if one was found.",
    TABLE_COLUMNS(COLUMNS), .compute = compute};
