/* What a job needs of one rank's calls of NCCL: their totals, and how far the rank had come. */
#pragma once

#include "analyzer/report/report_finding.h"
#include "analyzer/tables/collective_totals.h"

/* A call that has a number in its series, or with no function only a communicator that it is in. */
struct numbered_call {
    char *communicator, *function, *location;
    int64_t ranks, rank;    /* Either may be UNKNOWN. */
    int64_t captured_calls; /* Of the communicator. Set only with no function, like `is_whole`. */
    int64_t bytes, peer, sequence;
    int64_t age_ns; /* At the end of the session. */
    bool is_whole, is_pending;
};

/* Texts may be NULL. */
struct rank_state {
    char *last_place; /* Of the call that it is in, or else of its last operation. */
    /* Its oldest unfinished operation and where that came from, unless it is a collective. */
    char *blocker, *blocker_place;
    bool is_recorded, is_live;
    bool is_overdue; /* Its own findings say that it may be stuck. */
};

/* It owns its texts. A zeroed one is empty. */
struct rank_calls {
    struct collective_totals totals;
    struct rank_state state;
    ARRAY(struct numbered_call) calls; /* Oldest first: the recent ones, and each series' last. */
};

struct rank_calls rank_calls_of(const struct trace *trace, const report_finding_list *findings);
void rank_calls_clear(struct rank_calls *calls);

/* In a session's own file or in a job's spool, under a number that the caller chooses. */
void rank_calls_create_tables(struct session *session);
void rank_calls_write(struct session *session, int64_t owner, const struct rank_calls *calls);
struct rank_calls rank_calls_read(struct session *session, int64_t owner);
