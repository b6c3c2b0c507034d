/* What to tell a reader about a profile: where, what limits its figures, and how to measure it. */
#pragma once

#include "analyzer/kernel/profiles.h"

/* What limits the figures, in a sentence or two for the caller to free; or NULL. */
char *remarks_note(const struct kernel_profile *profile);

/* A command line that measures the kernel with Nsight Compute, for the caller to free. */
char *remarks_ncu_command(const struct analysis *analysis, const struct kernel_profile *profile);

/* "transpose.cu:16" for the caller to free, or NULL. */
char *remarks_location(struct ptx_location location);
