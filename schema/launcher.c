#include "schema/launcher.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static int64_t whole_number(const char *variable) {
    const char *text = getenv(variable);
    char *end = NULL;
    long number = text && *text ? strtol(text, &end, 10) : -1;
    return number >= 0 && number <= INT_MAX && !*end ? number : UNKNOWN;
}

/* A batch script or an interactive shell has Slurm's rank and size too, but runs alone. Unlike the
 * tasks of srun, it has no ordinary step number. */
static bool is_slurm_shell(void) {
    return getenv("SLURM_JOB_ID") && whole_number("SLURM_STEP_ID") == UNKNOWN;
}

struct launcher_place launcher_find_place(void) {
    static const char *const PAIRS[] = {LAUNCHER_RANK_VARIABLES};
    for (size_t i = 0; i < COUNT_OF(PAIRS); i += 2) {
        int64_t rank = whole_number(PAIRS[i]);
        if (rank != UNKNOWN && !(strcmp(PAIRS[i], "SLURM_PROCID") == 0 && is_slurm_shell()))
            return (struct launcher_place){rank, whole_number(PAIRS[i + 1])};
    }
    return (struct launcher_place){UNKNOWN, UNKNOWN};
}
