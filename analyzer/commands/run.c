#include "analyzer/commands/command.h"
#include "analyzer/render/formats.h"
#include "analyzer/run/child.h"
#include "analyzer/run/outcome.h"
#include "analyzer/run/recorder.h"
#include "analyzer/run/sandbox.h"
#include "analyzer/text/terminal.h"
#include "schema/settings.h"
#include "support/file.h"

#include <errno.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define INDEX(field, option, variable, value, help) SETTING_##field,
#define OPTION(field, option, variable, value, help)                                               \
    {option, SETTING_##field == SETTING_output ? 'o' : 0, value, help},
#define VARIABLE(field, option, variable, value, help) variable,

enum { EACH_SETTING(INDEX) };

static const struct command_option OPTIONS[] = {EACH_SETTING(OPTION){0}};
static const char *const VARIABLES[] = {EACH_SETTING(VARIABLE)};

/* Adds to the tags that the environment already has. */
static bool add_tag(const char *pair, struct error *error) {
    if (pair[0] == '=' || !strchr(pair, '='))
        return error_set(error, "--tag takes KEY=VALUE, not '%s'", pair);
    const char *old = getenv(VARIABLES[SETTING_tags]);
    old = old ? old : "";
    char *list = memory_zeroed(strlen(old) + 2 * strlen(pair) + 2, 1);
    char *end = stpcpy(stpcpy(list, old), *old ? "," : "");
    for (; *pair; *end++ = *pair++)
        if (*pair == ',' || *pair == '\\')
            *end++ = '\\';
    setenv(VARIABLES[SETTING_tags], list, true);
    free(list);
    return true;
}

static bool export_option(const struct given_option *given, struct error *error) {
    size_t index = 0;
    while (strcmp(OPTIONS[index].name, given->name) != 0)
        index++;
    if (index == SETTING_tags)
        return add_tag(given->value, error);
    if (OPTIONS[index].value && !*given->value)
        return error_set(error, "--%s needs a value", given->name);
    setenv(VARIABLES[index], OPTIONS[index].value ? given->value : "1", true);
    return true;
}

/* The path is absolute, so that children that change folder still write to it. */
static char *prepare_folder(const char *given, struct error *error) {
    char *folder = file_make_folders(given) ? realpath(given, NULL) : NULL;
    if (folder && access(folder, W_OK | X_OK) == 0) {
        setenv(VARIABLES[SETTING_output], folder, true);
        return folder;
    }
    error_set(error, "%s: %s; choose another folder with -o", given, strerror(errno));
    free(folder);
    return NULL;
}

struct start {
    char **argv;
    bool *failed; /* Shared with the child: a program can exit with 127 too. */
};

static int start_program(void *argument) {
    const struct start *start = argument;
    int status = child_execute(start->argv);
    *start->failed = true;
    return status;
}

static void report_outcome(void *argument) {
    const struct run *run = argument;
    struct run_outcome *outcome = outcome_gather(run);
    if (outcome_report(outcome))
        text_print_opening(outcome_report(outcome), 0, stderr);
    outcome_print_summary(run, outcome);
    if (!outcome_is_stored(outcome))
        ending_add_mark(run->folder, run->id, &run->ending);
    outcome_free(outcome);
}

static int supervise(struct run *run, struct error *error) {
    bool *failed =
        mmap(NULL, sizeof *failed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct start start = {run->argv, memory_check(failed == MAP_FAILED ? NULL : failed)};
    int status = 0;
    if (!child_run_as(run->argv, start_program, &start, &status, error))
        return EXIT_BAD_INPUT;
    struct ending begun = run->ending;
    run->ending = ending_finish(begun, status);
    if (*start.failed)
        ending_add_mark(run->folder, run->id, &run->ending);
    /* In a process of its own, so that nothing that befalls it can change the exit status. */
    if (!*start.failed && !child_run_sheltered(report_outcome, run))
        terminal_message("%s: the sessions are kept; warpline analyze stores their call sites",
                         run->folder_as_given);
    else
        ending_remove_mark(run->folder, run->id, &begun);
    return child_imitate_end(status);
}

static bool preload(struct error *error) {
    char *path = recorder_find(error);
    bool ok = path && recorder_preload(path, error);
    free(path);
    return ok;
}

static int run_command(const struct arguments *arguments, struct error *error) {
    ARRAY_EACH (given, arguments->options)
        if (!export_option(given, error))
            return EXIT_BAD_INPUT;
    struct settings settings;
    if (!settings_read(&settings, error) || !preload(error))
        return EXIT_BAD_INPUT;

    uint32_t number = 0;
    sqlite3_randomness(sizeof number, &number);
    char id[2 * sizeof number + 1];
    snprintf(id, sizeof id, "%08x", number);
    setenv(SETTINGS_RUN_VARIABLE, id, true);
    if (!settings.no_stacks && !settings.no_python && settings.timing != TIMING_OFF)
        sandbox_try_filters();

    char *given = memory_copy_text(settings.output), *folder = prepare_folder(given, error);
    int status = EXIT_BAD_INPUT;
    if (folder) {
        /* Should this process be killed, older sessions must not pass for this run's. */
        struct ending begun = ending_begin();
        if (ending_read_folder(folder, NULL))
            ending_add_mark(folder, id, &begun);
        struct run run = {id, folder, given, arguments->operands, folder_mark_take(folder), begun};
        status = supervise(&run, error);
        folder_mark_release(&run.mark);
    }
    free(folder);
    free(given);
    return status;
}

const struct command COMMAND_run = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program and record its CUDA work",
    .details = "Each process that calls CUDA, children included, writes one session file. Signals\n"
               "reach the program once, and warpline ends as it did. Each option also has a\n"
               "variable: --max-size is WARPLINE_MAX_SIZE, and --tag adds to WARPLINE_TAGS.",
    .example = "warpline run -o profile -- python train.py\n"
               "mpirun -np 8 warpline run -o profile --timing sampled -- ./solver",
    .options = {OPTIONS},
    .least_operands = 1,
    .runs_program = true,
    .run = run_command,
};
