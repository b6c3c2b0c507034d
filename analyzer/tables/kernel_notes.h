/* What to tell a reader about a profile: where, what limits its figures, and how to measure it. */
#pragma once

#include "analyzer/kernel/profiles.h"

/* What limits the figures, in a sentence or two for the caller to free; or NULL. */
char *kernel_notes_limits(const struct kernel_profile *profile);

/* A command line that measures the kernel with Nsight Compute, for the caller to free. */
char *kernel_notes_ncu_command(const struct analysis *analysis,
                               const struct kernel_profile *profile);

/* "transpose.cu:16" for the caller to free, or NULL. */
char *kernel_notes_source_line(struct ptx_location location);
