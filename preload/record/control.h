/* Decides which calls are recorded: --delay, --duration, --range and the profiler's switches open
 * and shut a gate, and within that the timing mode says which calls get a row. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct verdict {
    bool counted;    /* The gate is open. */
    bool has_row;    /* And the call is in a stretch that is recorded whole. */
    uint32_t window; /* Which such stretch; 0 if that is the whole session, or there is none. */
};

struct verdict control_judge(void);

void control_set_profiler(bool on);

/* Whether this is the range that --range names. Report each opening and closing of those. */
bool control_is_trigger(const char *name);
void control_set_trigger(bool opened);

/* At the end: says why nothing was recorded, if the gate never opened. */
void control_explain(void);
