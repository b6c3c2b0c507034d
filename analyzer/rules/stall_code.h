/* Finds the Python code that the host's stalls are spent in, from samples of its stack.
 *
 * A stack has an outer part that also launches work, such as the training loop. The stall belongs
 * to the function that this part called, with all that it calls in turn. Work that python_work.h
 * knows, such as a DataLoader's, belongs to the user's line that asked for it. */
#pragma once

#include "analyzer/rules/idle_loss.h"

struct stall_code {
    const char *name;
    struct stall_detail detail;
    struct intervals open; /* The stalled time that it accounts for. */
    double sampled_ns;
};

typedef ARRAY(struct stall_code) stall_code_list;

/* Those that are large enough to report, with no moment in two. The caller frees their intervals,
 * and the list. */
stall_code_list stall_code_find(const struct idle_loss *loss);

/* What the host did between a sampled session's windows for about as much longer as the stalls that
 * the windows missed. It has no intervals, and no name if nothing did. */
struct stall_code stall_code_between_windows(const struct idle_loss *loss);
