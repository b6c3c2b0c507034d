/* Finds, in a call stack, the CUDA runtime call and the innermost frame of the user's own code. */
#pragma once

#include "analyzer/symbols/binary_cache.h"
#include "support/array.h"

struct stack_frame {
    char *module, *build_id; /* Each may be NULL. */
    int64_t address;
    bool is_library; /* What `library_code_is_file` says of the module. */
};

typedef ARRAY(struct stack_frame) stack_frames; /* Innermost first. */

/* Anything may be NULL or UNKNOWN. With no `module`, the stack never left CUDA, framework and
 * interpreter libraries. With a module and no `function`, the file is stripped, rebuilt or gone. */
struct resolved_site {
    char *api; /* The runtime call, such as cudaMemcpy. */
    char *function, *file;
    int64_t line;
    char *module;           /* A path. */
    int64_t address;        /* The return address, as the module's file numbers it. */
    bool is_outside_python; /* It called the interpreter, as a program that embeds one does. */
    char *operator_name;    /* With `is_backward`, for operators.h to fill in. */
    bool is_backward;
};

/* `kernels` has the demangled names of the launched kernels as its keys, without their NULs.
 * The result's texts are the caller's to free. */
struct resolved_site user_frame_find(const stack_frames *stack, const struct map *kernels,
                                     struct binary_cache *cache);

typedef ARRAY(struct resolved_site) resolved_sites;

/* Every frame of the user's own code, innermost first, with no `api`. */
resolved_sites user_frame_find_all(const stack_frames *stack, const struct map *kernels,
                                   struct binary_cache *cache);

/* An extension's line lies inside the Python line that called it. Without a line of its own, it
 * says less than that one does. */
bool resolved_site_is_users_extension(const struct resolved_site *site);

void resolved_site_clear(struct resolved_site *site);
