/* Any number of sessions seen together: which of them ran as one job, and how its ranks compare.
 *
 * Memory holds a small record for each session. Their details wait in a temporary file. */
#pragma once

#include "analyzer/job/summary.h"

/* A session that did GPU work. */
struct job_member {
    struct session_identity identity;
    size_t session_number; /* Its place among the sessions added, from 1. */
    int64_t detail_id;
    bool is_duplicate; /* A busier session of its run has the same rank. */
    bool is_minor;     /* It did under a tenth of the GPU work of the busiest in its run. */
    bool is_helper;    /* It is of the job but no rank of it, like a parent that uses the GPU. */
    double step_ns;    /* The mean of its own steady steps, or 0. */
    double step_collectives; /* How many such a step has. */
    double work_ns;          /* The sum of its operations' times. */
    double busy_share;       /* As in `session_summary`. */

    /* These are for each step if the run has steps. NAN where not measured. */
    double time_ns, part_ns[PARTS], communication_ns;
    double late_ns; /* How much longer a typical other rank spends in their collectives. */
    double
        in_line_ns; /* How much longer than the reference it is in those of streams that compute. */
    double held_up_ns; /* If it is steadily late, the part of that which the profiler caused. */

    bool is_late;            /* In most of the run, by more than chance, and by its own doing. */
    bool is_held_up;         /* As late as that, but the profiler accounts for it. */
    int64_t matched;         /* Collectives that the reference rank has too. */
    int64_t clock_offset_ns; /* From that rank's clock, or UNKNOWN. */
};

/* Whether it is compared with the others of its run. */
static inline bool job_member_is_peer(const struct job_member *member) {
    return !member->is_duplicate && !member->is_helper;
}

/* How one time varies over a run's ranks. Its key in the map is its name. */
struct extremes {
    double least_ns, most_ns, total_ns;
    size_t count;
    const struct job_member *lowest, *highest;
};

/* Why the straggler is late: one operation, or else one part of its time, or else neither. */
struct straggler_evidence {
    double cost_ns;    /* What its lateness adds to the time: waits can overlap other work. */
    size_t late_ranks; /* The straggler included. */
    const struct workload_item *operation; /* In the run's mean, or NULL. */
    enum time_part part;                   /* Or PARTS. */
    struct item_amounts own, others;       /* Of that cause: on it, and on the mean other rank. */
    bool runs_it_more;
};

/* Sessions that ran together: the ranks of a job, or one program's processes. */
struct job_run {
    size_t number;                      /* From 1, in order of start. */
    ARRAY(struct job_member *) members; /* In order of rank, and then the helpers. */
    size_t distinct;                    /* Those that are not duplicates. */
    size_t peers;                       /* Those that are not helpers either. */
    char *missing, *duplicates;         /* Ranks, as "2, 5-7". NULL for none. */
    bool is_mixed;                      /* Most ranks are there twice, so it is not one job. */

    /* The rest is set only if `is_compared`: it is one job, of several sessions. */
    bool is_compared, has_steps;
    struct workload mean;      /* By name, with no shapes. */
    struct map parts, kernels; /* of struct extremes */
    const struct job_member
        *reference;                 /* Whose collectives the others' were matched with, or NULL. */
    size_t matched_members, rounds; /* A round is a step, or an equal share of the collectives. */
    int64_t clock_spread_ns;        /* Or UNKNOWN. */
    const struct job_member *straggler; /* Or NULL. */
    struct straggler_evidence straggler_evidence;
    char *stuck_clause;          /* "rank 2 never arrived at the others' all_reduce", or NULL. */
    struct report_finding stuck; /* Set with that. */
};

/* A zeroed one is empty. */
struct survey {
    size_t session_count, stored_count;
    ARRAY(struct job_member) members;
    struct metrics metrics;
    struct place_times places;
    ARRAY(struct job_run) runs;

    struct session *spool; /* Private, like the rest. */
    struct error failure;
};

/* `data` is a `struct survey`, so that this suits `summaries_visit`. */
void survey_add(struct summary *summary, void *data);

/* Fills `runs`. Fails if the temporary file did. Nothing can be added after it. */
bool survey_finish(struct survey *survey, struct error *error);

/* The run, if there is only one and it is a job whose ranks were compared. Or NULL. */
const struct job_run *survey_only_job(const struct survey *survey);

/* A member's details, for the caller to free. Each is empty if the temporary file fails, which
 * `survey_check` then says. The first has no collectives. */
struct summary_detail survey_workloads(const struct survey *survey,
                                       const struct job_member *member);
collective_list survey_collectives(const struct survey *survey, const struct job_member *member);
struct rank_calls survey_rank_calls(const struct survey *survey, const struct job_member *member);

bool survey_check(const struct survey *survey, struct error *error);
void survey_clear(struct survey *survey);
