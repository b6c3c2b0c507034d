#include "analyzer/tables/definition.h"

#include "analyzer/tables/range_time.sql.h"

#include <math.h>

static const struct column COLUMNS[] = {
    SESSION_COLUMN,
    {"range", COLUMN_TEXT, "range", "The path, with N for a number that varies, as in `step N`"},
    {"count", COLUMN_COUNT, "times", "How often it was entered"},
    {"host_ns", COLUMN_NS, "host time", "How long it was open"},
    {"operations", COLUMN_COUNT, "operations", "Timed operations launched in it, at any depth"},
    {"gpu_ns", COLUMN_NS, "GPU time", "The sum of their durations"},
};

struct range_sum {
    int64_t count, operations, gpu_ns;
    double host_ns;
};

static void compute(struct analysis *analysis, struct table *table) {
    const struct trace *trace = analysis_trace(analysis);
    if (!trace->ranges.count)
        return;
    struct range_sum *sums = memory_zeroed(trace->range_families.count, sizeof *sums);
    ARRAY_EACH (op, trace->operations) {
        for (const struct range *range = op->site->range; range; range = range->parent) {
            sums[range->family->index].operations++;
            sums[range->family->index].gpu_ns += op->duration_ns;
        }
    }
    sqlite3_stmt *row = session_query(trace->session, SQL_RANGE_INSTANCES, NO_VALUES);
    while (session_step(trace->session, row)) {
        const struct range *range = trace_range(trace, column_integer(row, 0));
        if (range) {
            sums[range->family->index].count += column_integer(row, 1);
            sums[range->family->index].host_ns += column_real(row, 2);
        }
    }
    size_t first_row = table->row_count;
    bool is_timed = trace->operations.count > 0;
    ARRAY_EACH (family, trace->range_families) {
        const struct range_sum *sum = &sums[(*family)->index];
        if (sum->operations || (sum->count && !trace->filter->kernel))
            table_add(table, VALUES(value_text((*family)->label), value_id(sum->count),
                                    value_rounded(sum->count ? sum->host_ns : NAN),
                                    value_integer(is_timed ? sum->operations : UNKNOWN),
                                    value_integer(is_timed ? sum->gpu_ns : UNKNOWN)));
    }
    free(sums);
    table_sort(table, first_row, "host_ns");
}

const struct table_definition TABLE_range_time = {
    "range_time",           "One row for each NVTX range or annotation.",
    TABLE_COLUMNS(COLUMNS), .compute = compute,
    .sort_by = "gpu_ns",    .title = "Ranges"};
