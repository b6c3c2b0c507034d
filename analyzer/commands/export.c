#include "analyzer/commands/options.h"
#include "analyzer/commands/output.h"
#include "analyzer/export/folded.h"
#include "analyzer/export/perfetto.h"
#include "analyzer/export/pprof.h"
#include "analyzer/export/prometheus.h"
#include "analyzer/flame/stack_time.h"
#include "analyzer/input/precious.h"
#include "analyzer/report/reporter.h"
#include "analyzer/text/terminal.h"
#include "analyzer/text/text.h"

#include <string.h>
#include <unistd.h>

static const struct command_option OPTIONS[] = {
    {"format", 'f', "perfetto|csv|prometheus|folded|pprof",
     "A timeline, a table, metrics, or time by stack"},
    {"output", 'o', "FILE", "Write here, not to standard output"},
    {"table", 0, "NAME", "The table for CSV (default: profiling_data)"},
    {"time", 0, "gpu|idle", "What folded stacks count (default: gpu)"},
    {0},
};

static bool write_csv(struct inputs *inputs, const struct filter *filter, const char *table,
                      FILE *out, struct error *error) {
    char *sql = memory_check(sqlite3_mprintf("SELECT * FROM \"%w\"", table));
    struct query *query = query_open(inputs, filter, sql, error);
    bool ok = query && output_rows(out, query, ROWS_CSV, error);
    query_close(query);
    sqlite3_free(sql);
    return ok;
}

static bool add_stacks(struct call_tree *tree, struct inputs *inputs, const struct filter *filter,
                       struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < inputs->files.count; i++) {
        struct reporter *reporter =
            reporter_open(inputs_open(inputs, i, filter, error), filter, error);
        if (reporter)
            stack_time_add(tree, reporter->analysis, &inputs->binaries);
        ok = reporter_close(reporter, error);
    }
    return ok;
}

static bool write_stacks(const struct arguments *arguments, struct inputs *inputs,
                         const struct filter *filter, FILE *out, struct error *error) {
    enum tree_root root =
        texts_equal(arguments_get(arguments, "time", NULL), "idle") ? ROOT_IDLE : ROOT_GPU;
    struct call_tree tree = call_tree_new();
    bool ok = add_stacks(&tree, inputs, filter, error);
    int64_t *totals_ns = call_tree_totals(&tree);
    if (ok && !totals_ns[ROOT_GPU])
        terminal_message("warning: no operation was timed, so there are no stacks");
    if (ok && strcmp(arguments_get(arguments, "format", ""), "pprof") == 0)
        pprof_write(&tree, out);
    else if (ok)
        folded_write(&tree, root, out);
    free(totals_ns);
    call_tree_clear(&tree);
    return ok;
}

static bool write_format(const struct arguments *arguments, struct inputs *inputs,
                         const struct filter *filter, FILE *out, struct error *error) {
    const char *format = arguments_get(arguments, "format", "");
    if (strcmp(format, "perfetto") == 0)
        return perfetto_write(inputs, filter, out, error);
    if (strcmp(format, "prometheus") == 0)
        return prometheus_write(inputs, filter, out, error);
    if (strcmp(format, "folded") == 0 || strcmp(format, "pprof") == 0)
        return write_stacks(arguments, inputs, filter, out, error);
    return write_csv(inputs, filter, arguments_get(arguments, "table", "profiling_data"), out,
                     error);
}

static bool check_options(const struct arguments *arguments, struct error *error) {
    static const struct {
        const char *option, *format;
    } ONLY_WITH[] = {{"table", "csv"}, {"every", "csv"}, {"time", "folded"}};
    const char *format = arguments_get(arguments, "format", NULL);
    if (!format)
        return error_set(error, "export needs --format perfetto, csv, prometheus, folded or pprof");
    for (size_t i = 0; i < COUNT_OF(ONLY_WITH); i++)
        if (arguments_get(arguments, ONLY_WITH[i].option, NULL) &&
            strcmp(format, ONLY_WITH[i].format) != 0)
            return error_set(error, "--%s goes with --format %s", ONLY_WITH[i].option,
                             ONLY_WITH[i].format);
    if (strcmp(format, "pprof") == 0 && strcmp(arguments_get(arguments, "output", "-"), "-") == 0 &&
        isatty(STDOUT_FILENO))
        return error_set(error, "the pprof format is not text; give -o FILE");
    return true;
}

static int run(const struct arguments *arguments, struct error *error) {
    struct filter filter;
    struct inputs inputs = {.only_reads = true};
    struct output output = {0};
    const char *path = arguments_get(arguments, "output", NULL);
    if (path && strcmp(arguments_get(arguments, "format", ""), "perfetto") == 0 &&
        precious_is_own_trace(path))
        inputs.left_out = path;
    bool ok = check_options(arguments, error) && options_read_filter(arguments, &filter, error) &&
              inputs_add(&inputs, arguments->operands, arguments->operand_count, error) &&
              output_begin(&output, path, &inputs, error) &&
              write_format(arguments, &inputs, &filter, output.stream, error);
    ok = output_end(&output, ok, error);
    inputs_clear(&inputs);
    return ok ? EXIT_DONE : EXIT_BAD_INPUT;
}

const struct command COMMAND_export = {
    .name = "export",
    .operands = "PATH...",
    .summary = "Write sessions for Perfetto, data frames, Prometheus or flame graphs",
    .details =
        "A PATH is a session, a trace, or a folder of either; a session may still be recording.\n"
        "The perfetto format is also read by HolisticTraceAnalysis, and by warpline import.",
    .example = "warpline export profile --format perfetto -o trace.json\n"
               "warpline export profile --format csv --table kernel_statistics -o kernels.csv\n"
               "warpline export profile --format prometheus\n"
               "warpline export profile --format folded | flamegraph.pl > gpu.svg",
    .options = {OPTIONS, FILTER_OPTIONS},
    .least_operands = 1,
    .run = run,
};
