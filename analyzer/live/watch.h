/* Follows one session file as it grows. It is open only during `watch_refresh`, so a watcher never
 * holds up the recorder. Moments are the session's stored ones. */
#pragma once

#include "analyzer/live/busy.h"
#include "analyzer/live/running_totals.h"
#include "schema/rows.h"
#include "support/map.h"

enum watch_state {
    WATCH_READING, /* Not all of its rows have been read yet. */
    WATCH_RUNNING,
    WATCH_SILENT, /* No commit for a while: stopped, or killed on another host. */
    WATCH_KILLED,
    WATCH_ENDED,
    WATCH_UNREADABLE,
};

/* The operations of one name on one device. */
struct watched_name {
    enum operation_kind kind;
    size_t device; /* An index in `devices`. */
    char *name;
};

/* Running totals of a device, of which two give a rate. */
struct device_count {
    int64_t busy_ns;
    double late_count, row_count;
};

struct watched_device {
    int64_t number, live_bytes, peak_bytes, utilization; /* Each may be UNKNOWN. */
    struct busy busy;
    double row_count; /* Of its operations that were read as timed or pending rows. */
};

/* The totals at one commit. */
struct watch_snapshot {
    int64_t moment_ns, frontier_ns; /* Busy time is counted up to the frontier. */
    amounts_list totals;
    ARRAY(struct device_count) devices;
};

struct unfinished {
    const char *name; /* NULL if there is none. */
    int64_t age_ns;
};

struct watch {
    enum watch_state state;
    struct error failure; /* If it is unreadable. */
    char *path, *source, *command, *program, *host, *timing_mode;
    int64_t pid, rank, dropped_count;
    ARRAY(struct watched_name) names;
    ARRAY(struct watched_device) devices;
    /* Rates are of the time between these two: the last few seconds of a session that has been seen
     * running for that long, and otherwise all of its GPU work. */
    struct watch_snapshot before, now;
    struct unfinished oldest_operation, oldest_call;

    struct watch_snapshot next_before; /* Private, like the rest. */
    struct running_totals operations, rollups;
    struct map activities, name_indices;
    struct interval extent;
    int64_t changed_at_ns, file_stamp;
    char *call_name;
    bool needs_copy; /* A commit came in the middle of a read, so no lock reaches the recorder. */
};

struct watch *watch_begin(const char *path);

/* Reads what is new, or the next part of it. */
void watch_refresh(struct watch *watch);

void watch_end(struct watch *watch);
