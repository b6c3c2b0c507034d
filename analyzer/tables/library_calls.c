#include "analyzer/tables/definition.h"

#include "analyzer/tables/library_calls.sql.h"

#include <math.h>

static const struct column COLUMNS[] = {
    SESSION_COLUMN,
    {"library", COLUMN_TEXT, NULL, "`cublas`, `cublasLt`, or `pytorch` for an import's operator"},
    {"function", COLUMN_TEXT, "function", "Such as `cublasGemmEx` or `aten::mm`"},
    {"m", COLUMN_COUNT, "m",
     "The result's rows, as the call has them. cuBLAS's `m` is PyTorch's `n`, and the reverse"},
    {"n", COLUMN_COUNT, "n", "The result's columns"},
    {"k", COLUMN_COUNT, "k", "The length of the sums"},
    {"batch", COLUMN_COUNT, "batch", "How many such products one call does"},
    {"data_type", COLUMN_TEXT, "type",
     "Of the inputs, or the narrower one that the call may round them to, such as `tf32`"},
    {"calls", COLUMN_COUNT, "calls", "Those that launched anything, with `replayed_calls`"},
    {"flops", COLUMN_COUNT, NULL, "Of one call"},
    {"gpu_ns", COLUMN_NS, "GPU time",
     "Of all their operations outside graphs, with an estimate for untimed calls"},
    {"gigaflops", COLUMN_REAL, "GFLOP/s", "Of the timed calls. NULL if that is above the peak"},
    {"compute_utilization", COLUMN_PERCENT, "compute", "0 to 100 of the peak for the type"},
    {"memory_utilization", COLUMN_PERCENT, "DRAM",
     "0 to 100 of the DRAM bandwidth, going by the matrices' sizes"},
    {"timed_calls", COLUMN_COUNT, NULL,
     "Those whose operations were all timed and pass the filter"},
    {"replayed_calls", COLUMN_COUNT, NULL,
     "Those in replays of recorded graphs, which are not timed"},
    {"basis", COLUMN_TEXT, NULL,
     "Of `calls` and `gpu_ns`: `measured`, `estimated`, or `partial` where `--range` leaves out "
     "calls that have no row"},
};

/* Signatures that differ only in their traffic share a row. */
struct call_sum {
    const struct library_call *call;
    double calls, replayed_calls, timed_calls, timed_ns, compute_ns, memory_ns;
    double estimated_ns, unlike_calls; /* Of untimed calls: with a timed one like them, and not. */
    int64_t row_ns;                    /* Of the operations that have rows and pass the filter. */
    bool is_estimated;
};

static struct call_sum *sum_for(struct map *sums, const struct library_call *call) {
    struct library_call key = *call;
    key.index = key.bytes = 0;
    struct call_sum *sum = memory_check(map_put(sums, &key, sizeof key, sizeof *sum, NULL));
    sum->call = call;
    return sum;
}

static void add_product(struct call_sum *sum, const struct product *product) {
    double timed_calls = (double)product->rows.whole_count;
    sum->calls += (double)product->rows.count + product->unseen + product->replayed;
    sum->replayed_calls += product->replayed;
    sum->is_estimated |= product->unseen > 0;
    if (!timed_calls) {
        sum->unlike_calls += product->unseen;
        return;
    }
    sum->timed_calls += timed_calls;
    sum->timed_ns += (double)product->rows.whole_ns;
    sum->estimated_ns += product->unseen * product_mean_ns(product);
    sum->compute_ns += timed_calls * product->floors.compute_ns;
    sum->memory_ns += timed_calls * product->floors.memory_ns;
}

static void add_rows_time(struct map *sums, const struct trace *trace) {
    struct call_sum **by_call = memory_zeroed(trace->library_calls.count, sizeof *by_call);
    ARRAY_EACH (call, trace->library_calls)
        by_call[(*call)->index] = sum_for(sums, *call);
    ARRAY_EACH (op, trace->operations)
        if (op->site->library_call)
            by_call[op->site->library_call->index]->row_ns += op->duration_ns;
    ARRAY_EACH (op, trace->untimed) {
        if (op->flags & OPERATION_OPENS_LIBRARY_CALL) {
            by_call[op->site->library_call->index]->unlike_calls++;
            by_call[op->site->library_call->index]->is_estimated = true;
        }
    }
    free(by_call);
}

static void add_row(struct table *table, const struct call_sum *sum, bool is_partial) {
    const struct library_call *call = sum->call;
    double mean_ns = ratio_of(sum->timed_ns, sum->timed_calls);
    double gpu_ns = (double)sum->row_ns + sum->estimated_ns +
                    (sum->unlike_calls > 0 ? sum->unlike_calls * mean_ns : 0);
    bool has_rate = call->flops >= 0 && !(sum->compute_ns > sum->timed_ns);
    table_add(table,
              VALUES(value_text(call->library), value_text(call->function), value_integer(call->m),
                     value_integer(call->n), value_integer(call->k), value_integer(call->batch),
                     value_text(call->data_type), value_rounded(sum->calls),
                     value_integer(call->flops),
                     value_rounded(sum->calls > sum->replayed_calls ? gpu_ns : NAN),
                     value_real(has_rate ? ratio_of((double)call->flops, mean_ns) : NAN),
                     value_percent(has_rate ? ratio_of(sum->compute_ns, sum->timed_ns) : NAN),
                     value_percent(ratio_of(sum->memory_ns, sum->timed_ns)),
                     value_rounded(sum->timed_calls), value_rounded(sum->replayed_calls),
                     value_text(is_partial          ? "partial"
                                : sum->is_estimated ? "estimated"
                                                    : "measured")));
}

static void compute(struct analysis *analysis, struct table *table) {
    const struct trace *trace = analysis_trace(analysis);
    const struct products *products = analysis_products(analysis);
    if (!products->all.count)
        return;
    struct map sums = {0};
    ARRAY_EACH (product, products->all)
        add_product(sum_for(&sums, (*product)->call), *product);
    add_rows_time(&sums, trace);
    bool is_partial =
        trace->filter->range && session_run(trace->session, SQL_HAS_STORED_ROLLUPS, NO_VALUES) > 0;
    MAP_EACH (const struct call_sum, sum, &sums)
        if (sum->calls > 0)
            add_row(table, sum, is_partial);
    map_clear(&sums);
}

const struct table_definition TABLE_library_calls = {
    "library_calls",        "One row for each function, shape and type of matrix product.",
    TABLE_COLUMNS(COLUMNS), .compute = compute,
    .sort_by = "gpu_ns",    .title = "Matrix products"};
