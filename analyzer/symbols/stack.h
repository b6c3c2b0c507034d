/* Picks a stack's runtime call and call site out of its frames. */
#pragma once

#include "analyzer/symbols/call_sites.h"
#include "support/array.h"

struct stack_frame {
    char *module, *build_id; /* Each may be NULL. */
    int64_t address;
};

typedef ARRAY(struct stack_frame) stack_frames; /* Innermost first. */

/* `kernels` has the demangled names of the launched kernels as its keys, without their NULs.
 * The result's texts are the caller's to free. */
struct call_site stack_find_site(const stack_frames *stack, const struct map *kernels,
                                 struct binary_cache *cache);
