/* Counts of the calls that get no row, which keep totals exact in every mode and under overload.
 *
 * Each thread has a tally for each kind of work that it has done. Tallies are never freed. Past a
 * limit on their number, new launch shapes share one tally for each kernel. */
#pragma once

#include "preload/record/work.h"

#include <stdatomic.h>

struct thread;

struct tally_counts {
    int64_t calls, amount, dropped; /* The amount is bytes, or for host calls nanoseconds. */
};

struct tally {
    struct tally *next;
    struct work work;
    _Atomic int64_t calls, amount, dropped;

    /* For sampling. */
    uint32_t timed_launches;
    _Atomic int64_t typical_ns; /* A moving mean, from the harvester. */

    struct argument_samples *arguments;

    /* The writer's own. */
    int64_t activity_id, rollup_id, rollup_start_ns;
    struct tally_counts stored, committed, before_rollup;
};

/* On the thread itself. Only `tallies_get` adds one; it returns NULL when memory has run out. */
struct tally *tallies_find(const struct thread *thread, const struct work *work);
struct tally *tallies_get(struct thread *thread, const struct work *work);

/* `dropped` says that a row was wanted. Any thread. */
void tallies_count(struct tally *tally, int64_t amount, bool dropped);

/* Counts a host call, on the thread itself. */
void tallies_count_call(struct thread *thread, uint16_t entry, int32_t result, int64_t duration_ns);

bool tallies_any_operation(void);

/* The rest is for the writer. */
int64_t tallies_activity(struct tally *tally, struct session *session);

/* Brings the roll-ups up to date. */
void tallies_store(struct session *session);

/* All the operations counted so far, and those of them that the roll-ups hold. */
void tallies_total(struct tally_counts *counted, struct tally_counts *stored);

void tallies_settle(bool committed);

/* After a commit: leaves the stored roll-ups alone from now on, and forgets their ids. */
void tallies_close_rollups(void);
