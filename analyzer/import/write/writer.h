/* Writes what a stage holds of one process into a session. Failures stay in the two sessions. */
#pragma once

#include "analyzer/import/staging/staging.h"

/* Shared by the steps below. A zeroed one with the first three fields set is ready. */
struct writer {
    struct stage *stage;
    struct session *session;
    int64_t process;
    int64_t origin_ns;
    int64_t operations, timed_operations, operations_without_call, counter_launches;
    int64_t rows_done;
    struct map devices, apis;
    struct kernel_match *match; /* When counters join a session that has kernels. */
};

/* Everything, into a new session. */
void writer_fill(struct writer *writer);

/* Only the counters, into any session. With ANY_PROCESS, those of every process. */
void writer_copy_counters(struct writer *writer);

void writer_clear(struct writer *writer);

/* For the steps. The session's id for an activity of the stage, whose device it stores first. */
int64_t writer_activity(struct writer *writer, int64_t staged_id, int64_t api_id);
void writer_count_row(struct writer *writer);

/* The first step stores ranges and call sites, and gives each call those that enclose it. */
void writer_place_calls(struct writer *writer);

/* The second gives each operation its call, and stores operations and the remaining calls. */
void writer_join_calls(struct writer *writer);
