/* Finds the call of NCCL in which a job is stuck, by comparing how far its ranks have come.
 *
 * Ranks make a communicator's collectives in one order, and so the sends and recvs between two of
 * them. The calls of such a series are numbered, so a lower last number shows who never arrived. */
#pragma once

#include "analyzer/job/survey.h"

enum stuck_cause {
    STUCK_NOWHERE,
    STUCK_DEVICE_BEHIND, /* All made the call, but on some GPUs an earlier kernel never ended. */
    STUCK_NEVER_CALLED,
    STUCK_MISMATCH, /* They made different calls, or with different sizes. */
};

/* Of a series: a communicator's collectives if `sender` is UNKNOWN. */
struct series_name {
    const char *communicator;
    int64_t sender, receiver;
};

struct stuck_party {
    const struct job_member *member;
    bool is_absent;
};

struct stuck_call {
    enum stuck_cause cause;
    struct series_name series; /* It owns the text. */
    int64_t sequence;
    ARRAY(struct stuck_party) parties;
};

/* Of a run whose ranks are compared. */
struct stuck_call stuck_find(const struct survey *survey, const struct job_run *run);
void stuck_clear(struct stuck_call *stuck);

/* The series of a call that has a function. False if it cannot be told. */
bool stuck_series_of(const struct numbered_call *call, struct series_name *series);
