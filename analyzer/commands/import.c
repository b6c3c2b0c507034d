#include "analyzer/import/import.h"
#include "analyzer/commands/command.h"
#include "analyzer/render/terminal.h"

static const struct command_option OPTIONS[] = {
    {"output", 'o', "DIR", "Write the sessions here (default: the current folder)"},
    {0},
};

static bool import_one(const char *path, const char *folder, struct error *error) {
    import_paths sessions = {0};
    bool ok = import_file(path, folder, &sessions, error);
    ARRAY_EACH (session, sessions) {
        char *shown = terminal_escape(*session);
        puts(shown);
        free(shown);
    }
    import_paths_free(&sessions);
    return ok;
}

static int run(const struct arguments *arguments, struct error *error) {
    const char *folder = arguments_get(arguments, "output", ".");
    if (!*folder) {
        error_set(error, "--output needs a folder");
        return EXIT_BAD_INPUT;
    }
    int status = EXIT_DONE;
    for (char **path = arguments->operands; *path; path++) {
        struct error failure = {0};
        if (!import_one(*path, folder, &failure)) {
            terminal_message("%s", failure.message);
            status = EXIT_BAD_INPUT;
        }
    }
    return status;
}

const struct command COMMAND_import = {
    .name = "import",
    .operands = "FILE...",
    .summary = "Turn other profilers' files into sessions",
    .details = "Reads PyTorch (Kineto) JSON, plain or gzipped, Nsight Systems SQLite exports and "
               "Nsight Compute\nCSV, each known by its content. Writes a session for each process "
               "and prints its path.\nA file that cannot be read does not stop the others.",
    .example = "warpline import worker0.pt.trace.json.gz report1.sqlite -o profile\n"
               "warpline import counters.csv --into profile",
    .options = {OPTIONS},
    .least_operands = 1,
    .run = run,
};
