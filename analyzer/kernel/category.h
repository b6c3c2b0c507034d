/* The kind of work that each of a trace's kernels does: from its name, and from the library call,
 * the operator and the range that launched it. */
#pragma once

#include "analyzer/kernel/name_kinds.h"
#include "analyzer/trace/trace.h"

struct categories {
    bool is_pytorch;             /* Some of the run's kernels or operators are PyTorch's. */
    unsigned traits;             /* All that its kernels' names have. */
    struct kernel_kind *by_name; /* Private, like the rest. */
    struct kernel_kind *by_site;
};

/* `analysis_categories` keeps one for a trace. */
struct categories categories_of(const struct trace *trace);
void categories_clear(struct categories *categories);

/* Whatever is not a kernel is `other`, with no traits. */
static inline struct kernel_kind category_of_site(const struct categories *categories,
                                                  const struct site *site) {
    return categories->by_site[site->index];
}

/* For launches that have no site, such as those of a roll-up. */
struct kernel_kind category_of_activity(const struct categories *categories,
                                        const struct activity *activity);

/* The framework's outermost operator, which may be known only as a range. Or NULL. */
const char *category_operator_of(const struct site *site);
