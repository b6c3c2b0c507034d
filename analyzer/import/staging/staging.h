/* Holds a trace between its reader and the writer of sessions, in a temporary file, so that events
 * may come in any order and memory stays bounded. Times are on the source's own clock. */
#pragma once

#include "schema/store.h"
#include "support/array.h"
#include "support/map.h"

/* The process of what a trace says about all of its processes, or about one that it leaves open. */
#define ANY_PROCESS INT64_C(-1)

/* What happens on a host thread. Of two events with the same times, the earlier kind is the outer.
 * stage.sql and writer.sql repeat the number of HOST_CALL. */
enum host_kind { HOST_SOURCE_LINE, HOST_RANGE, HOST_SPAN, HOST_OPERATOR, HOST_MARK, HOST_CALL };

struct host_event {
    enum host_kind kind;
    const char *name; /* A source line is "file(line): function". */
    int64_t process, thread, start_ns;
    int64_t duration_ns;         /* UNKNOWN for a range that never ended. */
    int64_t correlation, result; /* Of a call. Operations with its correlation are its own. */
};

struct device_event {
    struct activity_row activity; /* With no ids but `graph_id`. */
    const char *name, *symbol;    /* A kernel's; other operations are named here. */
    int64_t process, correlation, stream, start_ns, duration_ns, bytes, flags, result;
    bool flags_complete; /* The source gave them, so none is to be inferred. */
};

/* Text is the stage's to free. */
struct staged_process {
    char *command, *host, *accelerator_type, *timing_mode;
    int64_t pid, rank, world_size, driver_version, epoch_offset_ns, clean_exit;

    /* Only warpline's own export gives the rest. */
    bool exported;
    const char *source; /* A constant, or NULL for the stage's. */
    int64_t start_ns, end_ns;
    int64_t clock_shift_ns; /* A time in the file plus this is on the session's own clock. */
};

struct staged_device {
    char *name, *uuid;
    struct device_limits limits;
};

struct stage {
    struct session *store; /* The tables of a session, and those of stage.sql. */
    const char *source;    /* For the session's field of that name. */
    uint64_t fingerprint;
    bool cut_off;
    struct map processes, devices, texts, activities;
    ARRAY(struct value) host_rows, device_rows; /* Waiting for `stage_flush`. */
    ARRAY(char *) warnings;                     /* Whole sentences, which the stage frees. */
    int64_t events, unusable_events, untimed_operations;
};

/* Its failures are put down to `subject`. */
struct stage *stage_new(const char *subject, struct error *error);
void stage_free(struct stage *stage); /* Accepts NULL. */

/* Each is added if need be, with everything unknown. */
struct staged_process *stage_process(struct stage *stage, int64_t process);
struct staged_device *stage_device(struct stage *stage, int64_t process, int64_t device);

/* A process's device, or else ANY_PROCESS's, or NULL. */
const struct staged_device *stage_find_device(const struct stage *stage, int64_t process,
                                              int64_t device);

/* Replaces a text field with a copy of `text`, unless that is NULL or empty. */
void stage_set_text(char **field, const char *text);

/* Whether arithmetic on this moment is safe. */
bool stage_holds_time(int64_t time_ns);

/* An event with every figure unknown. */
struct device_event stage_blank_event(enum operation_kind kind);

/* With impossible times, a host event is left out and an operation is untimed. Both are counted. */
void stage_host_event(struct stage *stage, const struct host_event *event);
void stage_device_event(struct stage *stage, const struct device_event *event);

/* A kernel launch measured with counters, which `stage_counter` then adds to. Returns its id. */
int64_t stage_counter_launch(struct stage *stage, const struct device_event *event);
void stage_counter(struct stage *stage, int64_t launch, const char *metric, double value,
                   const char *unit);

/* A device's memory in use from this moment on. */
void stage_memory_level(struct stage *stage, int64_t process, int64_t device, int64_t time_ns,
                        int64_t live_bytes);

/* An allocation of a kind that `allocations` knows, or its release if `kind` is NULL. */
struct memory_event {
    const char *kind;
    int64_t process, device, address, time_ns, bytes;
};
void stage_memory_event(struct stage *stage, const struct memory_event *event);

/* Adds the warnings that the counts above call for. Call it once, after the last event. */
void stage_finish(struct stage *stage);

/* Makes every event so far visible to SQL. */
void stage_flush(struct stage *stage);

/* Reads back a name or an activity by its id here. Each lasts until the next call for one. */
const char *stage_text(struct stage *stage, int64_t name_id);
const struct activity_row *stage_activity(struct stage *stage, int64_t activity_id);

/* The constant with the same text as a copy's direction, or "unknown". */
const char *stage_direction(const char *text);
