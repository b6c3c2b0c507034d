/* One side of a comparison: a run, or repeats of one, as the figures of its mean process. */
#pragma once

#include "analyzer/input/inputs.h"
#include "analyzer/job/survey.h"

/* A zeroed one is empty. */
struct side {
    const char *name; /* "BASE" or "NEW" */
    struct survey survey;
    const struct session_identity
        *first;                /* Of its first run's lowest rank. NULL if it has no GPU work. */
    struct workload run, step; /* `step` is empty unless every session has steps. */
    char *gpu_models;          /* Or NULL. */
    bool has_event_brackets, is_clean, has_critical_fault, has_lost_work, has_missing_ranks;
    char *refusal; /* Why it cannot be compared with anything, or NULL. */
};

/* Fails only on input that cannot be read. Clear the side even then. */
bool side_read(struct side *side, char *path, struct inputs *inputs, const struct filter *filter,
               struct error *error);

void side_clear(struct side *side);
