/* The recorder's settings. `warpline run` sets the variables, and the recorder reads them. */
#pragma once

#include "support/error.h"

#include <stdint.h>

/* X(field, option, variable, value, help). A switch has no value, and its variable is 1 or 0. */
#define EACH_SETTING(X)                                                                            \
    X(output, "output", "WARPLINE_OUTPUT", "DIR",                                                  \
      "Folder for the sessions (default " SETTINGS_DEFAULT_OUTPUT ")")                             \
    X(timing, "timing", "WARPLINE_TIMING", "all|sampled|off",                                      \
      "Time every operation (default), some windows, or only count")                               \
    X(budget, "budget", "WARPLINE_BUDGET", "PERCENT",                                              \
      "Host time that sampled timing may add (default 1%)")                                        \
    X(max_size, "max-size", "WARPLINE_MAX_SIZE", "SIZE",                                           \
      "Disk for each session, at least 4MB; old rows fold into summaries")                         \
    X(min_free, "min-free", "WARPLINE_MIN_FREE", "SIZE",                                           \
      "Disk to leave free, or 0 (default 3/4 of what is free, at most 100GB)")                     \
    X(share, "share", "WARPLINE_SHARE", NULL,                                                      \
      "Let others read the sessions, as far as the umask allows")                                  \
    X(delay, "delay", "WARPLINE_DELAY", "TIME", "Start recording this long after the process")     \
    X(duration, "duration", "WARPLINE_DURATION", "TIME",                                           \
      "Stop recording after this long; the program goes on")                                       \
    X(profiler_api, "profiler-api", "WARPLINE_PROFILER_API", NULL,                                 \
      "Record only between cudaProfilerStart and cudaProfilerStop")                                \
    X(range, "range", "WARPLINE_RANGE", "NAME", "Record only while this NVTX range is open")       \
    X(tags, "tag", "WARPLINE_TAGS", "KEY=VALUE", "Label the sessions; may be repeated")            \
    X(no_stacks, "no-stacks", "WARPLINE_NO_STACKS", NULL, "Take no call stacks")                   \
    X(no_python, "no-python", "WARPLINE_NO_PYTHON", NULL, "Take no Python frames")                 \
    X(no_code, "no-code", "WARPLINE_NO_CODE", NULL, "Store no kernel code and no arguments")       \
    X(no_nvtx, "no-nvtx", "WARPLINE_NO_NVTX", NULL, "Leave NVTX unanswered, and record no ranges") \
    X(exit_wait, "exit-wait", "WARPLINE_EXIT_WAIT", "TIME",                                        \
      "Longest wait for unfinished work at exit or reset (default 2s)")

#define SETTINGS_DEFAULT_OUTPUT "warpline-sessions"

/* `run` sets this to hexadecimal digits. The names of its sessions end in "-<digits>.sqlite". */
#define SETTINGS_RUN_VARIABLE "WARPLINE_RUN"

/* `run` sets this to the number of its seccomp filters, if they allow `process_vm_readv`. */
#define SETTINGS_FILTERS_VARIABLE "WARPLINE_TRIED_FILTERS"

enum timing_mode { TIMING_ALL, TIMING_SAMPLED, TIMING_OFF };

/* Texts point into the environment. */
struct settings {
    const char *output;
    enum timing_mode timing;
    bool timing_chosen;                            /* By the user. */
    double budget;                                 /* A share of wall time. */
    int64_t max_size_bytes, delay_ns, duration_ns; /* 0 for none. */
    int64_t min_free_bytes;                        /* -1 unless the user chose it. */
    int64_t exit_wait_ns;
    int tried_filters;
    bool share, profiler_api, no_stacks, no_python, no_code, no_nvtx;
    const char *range; /* Or NULL. */
    const char *tags;  /* For `settings_next_tag`. */
};

/* Reads the variables. One that is wrong keeps its default, and the error names the first such. */
bool settings_read(struct settings *settings, struct error *error);

const char *timing_mode_name(enum timing_mode mode);

/* Leaves `mode` alone if the text, which may be NULL, names none. */
bool timing_mode_parse(const char *text, enum timing_mode *mode);

/* Takes one pair off a list "KEY=VALUE,KEY=VALUE", in which a backslash protects the next
 * character. `pair` needs the list's size; it receives the key, and `value` points into it. False
 * at the end, and at an item with no key, which stays on the list. */
bool settings_next_tag(const char **list, char *pair, const char **value);
