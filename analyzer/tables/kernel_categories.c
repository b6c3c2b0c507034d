#include "analyzer/tables/definition.h"

#include <math.h>

static const struct column COLUMNS[] = {
    SESSION_COLUMN,
    {"category", COLUMN_TEXT, "kind of work",
     "`matmul`, `convolution`, `attention`, `normalization`, `reduction`, `elementwise`, "
     "`conversion`, `optimizer`, `communication` or `other`"},
    {"operations", COLUMN_COUNT, "launches", "How many kernels ran, exactly"},
    {"gpu_ns", COLUMN_NS, "GPU time", "The sum of their durations, any untimed ones estimated"},
    {"share", COLUMN_SHARE, "share", "Of all the kernels' time"},
    {"top_kernel", COLUMN_NAME, "largest kernel", "The one that takes most of that time"},
};

struct category_sum {
    int64_t operations;
    double ns;
    bool is_timed;
};

/* Of one name or launch shape, in each category. */
typedef struct category_sum category_sums[CATEGORIES];

static void add(struct category_sum *sum, int64_t operations, double ns) {
    sum->operations += operations;
    sum->ns += isnan(ns) ? 0 : ns;
    sum->is_timed |= !isnan(ns);
}

/* Launches that were not timed go where most of their shape's timed ones do. */
static void add_untimed(category_sums sums, const struct shape_tally *shape,
                        enum kernel_category usual) {
    int64_t operations = shape->tally.calls;
    double ns = tally_total_ns(&shape->tally);
    for (enum kernel_category category = 0; category < CATEGORIES; category++) {
        operations -= sums[category].operations;
        ns -= sums[category].ns;
        usual = sums[category].operations > sums[usual].operations ? category : usual;
    }
    if (operations > 0)
        add(&sums[usual], operations, ns);
}

/* By name's index, for the caller to free. */
static category_sums *sum_by_name(struct analysis *analysis) {
    const struct trace *trace = analysis_trace(analysis);
    const struct categories *categories = analysis_categories(analysis);
    category_sums *shapes = memory_zeroed(trace->shapes.count, sizeof *shapes);
    category_sums *names = memory_zeroed(trace->names.count, sizeof *names);
    ARRAY_EACH (op, trace->operations)
        add(&shapes[op->site->activity->by_shape->index]
                   [category_of_site(categories, op->site).category],
            1, (double)op->duration_ns);
    ARRAY_EACH (shape, analysis_totals(analysis)->shapes) {
        const struct activity *activity = shape->activity;
        if (activity->kind != OPERATION_KERNEL)
            continue;
        struct category_sum *sums = shapes[activity->by_shape->index];
        add_untimed(sums, shape, category_of_activity(categories, activity).category);
        for (enum kernel_category category = 0; category < CATEGORIES; category++)
            add(&names[activity->by_name->index][category], sums[category].operations,
                sums[category].is_timed ? sums[category].ns : NAN);
    }
    free(shapes);
    return names;
}

static void compute(struct analysis *analysis, struct table *table) {
    const struct trace *trace = analysis_trace(analysis);
    category_sums *names = sum_by_name(analysis), sums = {0};
    size_t top[CATEGORIES] = {0};
    double total_ns = 0;
    for (size_t i = 0; i < trace->names.count; i++) {
        for (enum kernel_category category = 0; category < CATEGORIES; category++) {
            const struct category_sum *sum = &names[i][category];
            add(&sums[category], sum->operations, sum->is_timed ? sum->ns : NAN);
            top[category] = sum->ns > names[top[category]][category].ns ? i : top[category];
            total_ns += sum->ns;
        }
    }
    for (enum kernel_category category = 0; category < CATEGORIES; category++) {
        double ns = sums[category].is_timed ? sums[category].ns : NAN;
        if (sums[category].operations)
            table_add(table,
                      VALUES(value_text(category_name(category)),
                             value_integer(sums[category].operations), value_rounded(ns),
                             value_real(ratio_of(ns, total_ns)),
                             value_text(ns > 0 ? trace->names.items[top[category]]->activity->name
                                               : NULL)));
    }
    free(names);
}

const struct table_definition TABLE_kernel_categories = {
    "kernel_categories",
    "One row for each kind of work that kernels do. A graph that was timed whole is not in it.",
    TABLE_COLUMNS(COLUMNS),
    .compute = compute,
    .sort_by = "gpu_ns",
    .title = "Kinds of work",
    .least_rows = 3};
