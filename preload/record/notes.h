/* What the recorder has to say: notes for the session's reader, and warnings for the user. */
#pragma once

#include <cuda.h>

/* Any thread. A note that was already posted is ignored. */
void notes_post(const char *topic, const char *format, ...) __attribute__((format(printf, 2, 3)));
void notes_coverage_gap(const char *entry_point);

/* Stores a result's name and description, the first time that it is seen. */
void notes_name_result(CUresult result);

/* Remembers which file standard error is, so that a warning never lands in another. */
void notes_open(void);

enum warning_topic { WARNING_SETTING, WARNING_LOCKS, WARNING_STORAGE, WARNING_TOPIC_COUNT };

/* Any thread. Only the first on each topic is kept, until `notes_print_warning`. */
void notes_warn(enum warning_topic topic, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Not on the writer, which does not share the program's descriptors. */
void notes_print_warning(void);
