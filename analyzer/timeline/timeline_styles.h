/* Words what a span stands for, once for all spans that are alike. Private to timeline.c. */
#pragma once

#include "analyzer/analysis/idle.h"
#include "analyzer/timeline/timeline.h"

struct styler {
    struct timeline *timeline;
    struct map indices; /* Clear it at the end. */
};

/* Each gives an index in the timeline's styles. Texts must be the analysis's, or constant. */
uint32_t styler_operation(struct styler *styler, const struct operation *operation);
uint32_t styler_gap(struct styler *styler, const struct idle_gap *gap);

/* `remark` is a sentence. It and `location` may be NULL. */
uint32_t styler_plain(struct styler *styler, const char *category, const char *name,
                      const char *location, const char *remark);
