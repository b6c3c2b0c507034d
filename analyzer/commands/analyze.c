#include "analyzer/commands/reading.h"
#include "analyzer/query/stored_analysis.h"
#include "analyzer/render/terminal.h"
#include "analyzer/text/words.h"

static int run(const struct arguments *arguments, struct error *error) {
    struct filter filter;
    struct inputs inputs = {0};
    bool ok = reading_filter(arguments, &filter, error) &&
              inputs_add(&inputs, arguments->operands, arguments->operand_count, error);
    if (ok && inputs.has_traces)
        ok = error_set(error,
                       "%s: results are stored only in sessions; run warpline import on the "
                       "trace first",
                       arguments->operands[0]);
    for (size_t i = 0; ok && i < inputs.files.count; i++)
        ok = stored_analysis_write(&inputs, i, &filter, error);
    if (ok)
        terminal_message("stored the computed tables in %s",
                         words_counted((double)inputs.files.count, "session").text);
    inputs_clear(&inputs);
    return ok ? EXIT_DONE : EXIT_BAD_INPUT;
}

const struct command COMMAND_analyze = {
    .name = "analyze",
    .operands = "PATH...",
    .summary = "Store the computed tables in the sessions, for other SQL tools",
    .details =
        "Each session gets its own findings, statistics and resolved call sites as plain tables,\n"
        "which replace any stored before. Filters narrow what is stored.",
    .example = "warpline analyze profile --every 1s\n"
               "sqlite3 profile/train-*.sqlite \"SELECT * FROM performance_snapshot\"",
    .options = {FILTER_OPTIONS},
    .least_operands = 1,
    .run = run,
};
