#include "analyzer/tables/place_time.h"

#include <math.h>

// clang-format off
#define BASIS_COLUMN \
    {"basis", COLUMN_TEXT, NULL, "`measured`, or `estimated` if it includes operations with no time or no row"}
#define GPU_COLUMNS \
    {"operations", COLUMN_COUNT, "operations", "Kernels, copies, memsets and graph launches"}, \
    {"gpu_ns", COLUMN_NS, "GPU time", "The sum of their durations"}, \
    {"gpu_low_ns", COLUMN_NS, "at least", "The same, less what may be launch latency on an idle stream"}, \
    {"share", COLUMN_SHARE, "share", "Of all the GPU time"}
#define LINE_COLUMNS \
    SESSION_COLUMN, \
    {"file", COLUMN_TEXT, NULL, "Its path. With no `function` either, the row holds what has no line"}, \
    {"line", COLUMN_INTEGER, NULL, "Its number"}, \
    {"function", COLUMN_TEXT, NULL, "The function that it is in"}, \
    {"location", COLUMN_TEXT, "line", "Those three in short"}, \
    GPU_COLUMNS, \
    {"backward_gpu_ns", COLUMN_NS, "backward", "The part of `gpu_ns` that ran in a backward pass"}, \
    {"waits", COLUMN_COUNT, "waits", "Synchronising calls and blocking copies. A copy and its sync count once"}, \
    {"idle_ns", COLUMN_NS, NULL, "The idle time that it caused, as far as that was observed"}, \
    {"steady_idle_ns", COLUMN_NS, "steady idle", "The part of that in the steady state, which findings count"}, \
    BASIS_COLUMN
#define OPERATOR_COLUMNS \
    SESSION_COLUMN, \
    {"operator", COLUMN_TEXT, "operator", "The outermost one. NULL for what has none"}, \
    {"shapes", COLUMN_TEXT, "shapes", "Of its inputs"}, \
    {"calls", COLUMN_COUNT, "calls", "Those that gave the GPU work, if they can be told apart"}, \
    GPU_COLUMNS, \
    {"flops", COLUMN_COUNT, NULL, "Of the matrix products in all its calls"}, \
    {"gigaflops", COLUMN_REAL, "GFLOP/s", "Those of its timed operations, over the time that they ran"}, \
    {"waits", COLUMN_COUNT, NULL, "As in `line_time`"}, \
    BASIS_COLUMN
#define SESSIONS_COLUMN {"sessions", COLUMN_COUNT, NULL, "How many sessions have it"}
// clang-format on

static const struct column LINE_TIME[] = {LINE_COLUMNS};
static const struct column OPERATOR_TIME[] = {OPERATOR_COLUMNS};
static const struct column JOB_LINE_TIME[] = {LINE_COLUMNS, SESSIONS_COLUMN};
static const struct column JOB_OPERATOR_TIME[] = {OPERATOR_COLUMNS, SESSIONS_COLUMN};

struct row_values {
    struct value items[COUNT_OF(JOB_LINE_TIME)];
    size_t count;
};

static void append(struct row_values *row, const struct value *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        row->items[row->count++] = values[i];
}

/* `all_ns` is UNKNOWN if nothing was timed. */
static void add_row(struct table *table, const struct place_time *place, int64_t all_ns) {
    const struct place_amounts *a = &place->amounts;
    bool is_timed = a->has_time || (!a->operations && all_ns != UNKNOWN);
    bool is_operator = place->kind == PLACE_OF_OPERATOR;
    char *location =
        is_operator ? NULL : caller_describe(place->name, place->line, place->detail, NULL);
    struct row_values row = {0};
    if (is_operator)
        append(&row, VALUES(value_text(place->name), value_text(place->detail),
                            value_id(place->name ? a->calls : 0)));
    else
        append(&row, VALUES(value_text(place->name), value_integer(place->line),
                            value_text(place->detail), value_text(location)));
    append(&row, VALUES(value_integer(a->operations), value_integer(is_timed ? a->gpu_ns : UNKNOWN),
                        value_integer(is_timed ? a->gpu_ns - a->latency_ns : UNKNOWN),
                        value_real(is_timed ? ratio_of((double)a->gpu_ns, (double)all_ns) : NAN)));
    if (is_operator)
        append(&row, VALUES(value_rounded(a->flops > 0 ? a->flops : NAN),
                            value_real(a->timed_flops > 0 && place->name
                                           ? ratio_of(a->timed_flops, a->running_ns)
                                           : NAN),
                            value_integer(a->waits)));
    else
        append(&row, VALUES(value_integer(is_timed ? a->backward_gpu_ns : UNKNOWN),
                            value_integer(a->waits),
                            value_integer(all_ns != UNKNOWN ? a->idle_ns : UNKNOWN),
                            value_integer(all_ns != UNKNOWN ? a->steady_idle_ns : UNKNOWN)));
    append(&row, VALUES(value_text(a->is_estimated ? "estimated" : "measured"),
                        value_integer(place->sessions)));
    table_add(table, row.items, table->column_count - 1);
    free(location);
}

static void add_rows(struct table *table, const struct place_times *times, enum place_kind kind) {
    struct place_amounts all = {0};
    MAP_EACH (const struct place_time, place, &times->rows)
        if (place->kind == PLACE_OF_LINE)
            place_amounts_add(&all, &place->amounts);
    MAP_EACH (const struct place_time, place, &times->rows)
        if (place->kind == kind)
            add_row(table, place, all.has_time ? all.gpu_ns : UNKNOWN);
}

void place_time_add_rows(struct table *table, const struct place_times *times,
                         enum place_kind kind) {
    add_rows(table, times, kind);
    table_sort(table, 0, "gpu_ns");
}

static void compute_lines(struct analysis *analysis, struct table *table) {
    add_rows(table, analysis_place_times(analysis), PLACE_OF_LINE);
}

static void compute_package_lines(struct analysis *analysis, struct table *table) {
    add_rows(table, analysis_place_times(analysis), PLACE_OF_PACKAGE_LINE);
}

static void compute_operators(struct analysis *analysis, struct table *table) {
    add_rows(table, analysis_place_times(analysis), PLACE_OF_OPERATOR);
}

const struct table_definition TABLE_line_time = {
    "line_time",
    "One row for each line of your own code that launches, waits or stalls.",
    TABLE_COLUMNS(LINE_TIME),
    .compute = compute_lines,
    .sort_by = "gpu_ns",
    .title = "Lines"};

const struct table_definition TABLE_package_line_time = {
    "package_line_time",
    "What your lines do through an installed package, such as transformers, by its innermost line.",
    TABLE_COLUMNS(LINE_TIME),
    .compute = compute_package_lines,
    .sort_by = "gpu_ns",
    .title = "Lines in packages"};

const struct table_definition TABLE_operator_time = {
    "operator_time",
    "One row for each operator, and each set of input shapes where known.",
    TABLE_COLUMNS(OPERATOR_TIME),
    .compute = compute_operators,
    .sort_by = "gpu_ns",
    .title = "Operators"};

const struct table_definition TABLE_job_line_time = {
    "job_line_time", "`line_time` summed over the sessions, with NULL for `session_id`.",
    TABLE_COLUMNS(JOB_LINE_TIME), .title = "Lines, in all sessions"};

const struct table_definition TABLE_job_package_line_time = {
    "job_package_line_time", "`package_line_time`, likewise.", TABLE_COLUMNS(JOB_LINE_TIME),
    .title = "Lines in packages, in all sessions"};

const struct table_definition TABLE_job_operator_time = {
    "job_operator_time", "`operator_time`, likewise.", TABLE_COLUMNS(JOB_OPERATOR_TIME),
    .title = "Operators, in all sessions"};
