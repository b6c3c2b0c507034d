/* The checks of diagnosis.h that need no driver. */
#include "analyzer/run/diagnosis.h"

#include "analyzer/run/child.h"
#include "analyzer/run/recorder.h"
#include "analyzer/text/terminal.h"
#include "schema/session.h"
#include "support/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { LEAST_FREE_MB = 100, SUBJECT_COLUMNS = 11, HEALTH_COLUMNS = 9 };

enum health diagnosis_say(enum health health, const char *subject, const char *remedy,
                          const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *text = memory_format_list(format, values);
    va_end(values);
    char *escaped = terminal_escape(text);
    const char *word = health == HEALTH_GOOD      ? "ok"
                       : health == HEALTH_WARNING ? "warning"
                                                  : "PROBLEM";
    printf("%-*s%-*s%s\n", HEALTH_COLUMNS, word, SUBJECT_COLUMNS, subject, escaped);
    if (remedy)
        printf("%*s%s\n", HEALTH_COLUMNS + SUBJECT_COLUMNS, "", remedy);
    fflush(stdout);
    free(escaped);
    free(text);
    return health;
}

struct trial {
    const char *recorder;
    int messages; /* A file for whatever the trial prints. */
};

static int start_self_with_recorder(void *argument) {
    const struct trial *trial = argument;
    dup2(trial->messages, STDOUT_FILENO);
    dup2(trial->messages, STDERR_FILENO);
    struct error error;
    if (recorder_preload(trial->recorder, &error))
        return child_execute((char *[]){"/proc/self/exe", "--version", NULL});
    puts(error.message);
    return EXIT_FAILURE;
}

enum health diagnose_recorder(void) {
    static const char REMEDY[] = "Install warpline again, or build it on this system.";
    struct error error;
    char *path = recorder_find(&error);
    if (!path)
        return diagnosis_say(HEALTH_PROBLEM, "recorder", REMEDY, "%s", error.message);
    /* The loader only complains about a library that it cannot preload, and then goes on. */
    struct trial trial = {path, memfd_create("messages", MFD_CLOEXEC)};
    char printed[4096] = "";
    int status = 0;
    bool started = child_run(start_self_with_recorder, &trial, &status, &error);
    bool loads = started && status == 0 &&
                 pread(trial.messages, printed, sizeof printed - 1, 0) > 0 &&
                 !strstr(printed, RECORDER_FILE);
    close(trial.messages);
    enum health health =
        loads ? diagnosis_say(HEALTH_GOOD, "recorder", NULL, "%s loads", path)
              : diagnosis_say(HEALTH_PROBLEM, "recorder", REMEDY, "%s does not load: %.*s", path,
                              (int)strcspn(printed, "\n"), printed);
    free(path);
    return health;
}

enum health diagnose_unwinder(void) {
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (library && dlsym(library, "unw_backtrace"))
        return diagnosis_say(HEALTH_GOOD, "stacks", NULL, "libunwind.so.8 loads");
    if (backtrace(&(void *){NULL}, 1) > 0)
        return diagnosis_say(HEALTH_GOOD, "stacks", NULL,
                             "glibc's backtrace works; libunwind.so.8 would be faster");
    return diagnosis_say(HEALTH_WARNING, "stacks",
                         "Install one: apt-get install libunwind8, or dnf install libunwind.",
                         "without libunwind.so.8 or libgcc_s.so.1, findings name no source line");
}

/* The folder itself, or else the one in which it would be made. */
static char *nearest_existing(const char *path) {
    char *at = memory_copy_text(path);
    struct stat info;
    while (lstat(at, &info) != 0 && errno == ENOENT && strcmp(at, ".") != 0) {
        char *parent = memory_copy_text(dirname(at));
        free(at);
        at = parent;
    }
    return at;
}

/* Writes a session as the recorder does, and says whether that used a write-ahead log. */
static bool try_session(const char *folder, bool *has_log, struct error *error) {
    char *scratch = memory_format("%s/.warpline-doctor-XXXXXX", folder);
    if (!mkdtemp(scratch)) {
        error_set(error, "%s: %s", folder, strerror(errno));
        free(scratch);
        return false;
    }
    char *path = memory_format("%s/trial", scratch), *log = memory_format("%s-wal", path);
    struct session *session = session_create(path, SESSION_LIVE, "trial", "recorded", error);
    if (session)
        session_script(session, "DELETE FROM session");
    *has_log = access(log, F_OK) == 0;
    bool ok = session && session_finish(session, error);
    unlink(path);
    rmdir(scratch);
    free(log);
    free(path);
    free(scratch);
    return ok;
}

enum health diagnose_folder(const char *path) {
    char *folder = nearest_existing(path);
    struct error error;
    struct statvfs disk;
    bool has_log = false;
    bool writable =
        try_session(folder, &has_log, &error) &&
        (statvfs(folder, &disk) == 0 || error_set(&error, "%s: %s", folder, strerror(errno)));
    free(folder);
    if (!writable)
        return diagnosis_say(HEALTH_PROBLEM, "output", "Choose another folder with -o.", "%s",
                             error.message);
    unsigned long long free_mb = (unsigned long long)disk.f_bavail * disk.f_frsize / 1000000;
    if (free_mb < LEAST_FREE_MB)
        return diagnosis_say(
            HEALTH_WARNING, "output",
            "Choose another folder with -o, or bound each session with --max-size.",
            "%s has only %llu MB free", path, free_mb);
    if (!has_log)
        return diagnosis_say(
            HEALTH_WARNING, "output", "Prefer a local disk for watching a live job.",
            "%s is on a network or refuses locks: a reader can delay commits", path);
    return diagnosis_say(HEALTH_GOOD, "output", NULL, "%s is writable, with %llu MB free", path,
                         free_mb);
}

static const struct conflict {
    const char *variable;
    const char *value; /* NULL for any. */
    const char *effect, *remedy;
} CONFLICTS[] = {
    {"CUDA_LAUNCH_BLOCKING", "1", "each launch waits, so the profile is not of a normal run",
     "Unset it."},
    {"CUDA_DEVICE_MAX_CONNECTIONS", "1",
     "timing can stop streams from overlapping, so it is sampled by default",
     "Use --timing all for every operation, or --timing off for no effect on the streams."},
    {"CUDA_INJECTION64_PATH", NULL, "another tool is injected, and its cost will be in the timings",
     "Unset it, or run one profiler at a time."},
    {"NVTX_INJECTION64_PATH", NULL, "NVTX ranges go to that tool and are not recorded",
     "Unset it."},
    {"LD_AUDIT", NULL, "an auditor can bind CUDA calls around the recorder",
     "If the profile is empty, unset it."},
};

enum health diagnose_variables(void) {
    enum health health = HEALTH_GOOD;
    for (const struct conflict *at = CONFLICTS; at < CONFLICTS + COUNT_OF(CONFLICTS); at++) {
        const char *value = getenv(at->variable);
        if (value && *value && !strstr(value, RECORDER_FILE) &&
            (!at->value || strcmp(value, at->value) == 0))
            health |= diagnosis_say(HEALTH_WARNING, "variables", at->remedy, "%s=%s: %s",
                                    at->variable, value, at->effect);
    }
    char *others = recorder_other_preloads();
    if (*others)
        health |= diagnosis_say(HEALTH_WARNING, "variables",
                                "If the profile is empty, put " RECORDER_FILE " first by hand.",
                                "LD_PRELOAD has %s, which stays ahead of the recorder", others);
    free(others);
    return health ? health : diagnosis_say(HEALTH_GOOD, "variables", NULL, "none conflicts");
}
