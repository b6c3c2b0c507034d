/* Sums up a session's collectives by function, communicator and size, and turns such a sum into a
 * row of the table `collectives`. */
#pragma once

#include "analyzer/tables/definition.h"

/* Numbers may be UNKNOWN, and the communicator NULL. */
struct collective_kind {
    char *function, *communicator;
    int64_t ranks, bytes;
    int64_t calls, timed_calls, replayed_calls;
    double gpu_ns; /* Where one kernel served several calls, each has a share by its bytes. */
    /* The same, but sends and receives that run together do not share their time. */
    double transfer_ns, least_transfer_ns;
    bool is_one_rank; /* The process is known to be a single rank of the communicator. */
};

struct timed_collective {
    uint64_t match; /* Equal for the same call on other ranks. */
    int64_t kind;   /* An index. */
    double transfer_ns;
};

/* It owns its texts. A zeroed one is empty. */
struct collective_totals {
    ARRAY(struct collective_kind) kinds;
    ARRAY(struct timed_collective) timed; /* The last few thousand that can be matched. */
};

struct collective_totals collective_totals_of(const struct trace *trace);
void collective_totals_clear(struct collective_totals *totals);

/* What other ranks tell of a kind's calls. Each is NAN if they tell nothing. */
struct collective_waits {
    double transfer_ns; /* The mean of each call's shortest time on any rank. */
    double waiting_share;
};

void collective_totals_add_row(struct table *table, const struct collective_kind *kind,
                               struct collective_waits waits);
