/* GPU time, waits and idle time by source line and by operator, of one session or of many. It owns
 * its texts. A zeroed one is empty. */
#pragma once

#include "analyzer/analysis/places/site_times.h"
#include "analyzer/trace/text_pool.h"

enum place_kind { PLACE_OF_LINE, PLACE_OF_PACKAGE_LINE, PLACE_OF_OPERATOR, PLACE_KINDS };

/* With neither text, it holds what has no line or no operator. */
struct place_time {
    enum place_kind kind;
    const char *name;   /* The file or the operator. */
    const char *detail; /* The function or the shapes. */
    int64_t line;       /* Or UNKNOWN. */
    int64_t sessions;
    struct place_amounts amounts;
};

struct place_times {
    struct map rows; /* of struct place_time */
    struct text_pool texts;
};

struct place_times place_times_measure(struct analysis *analysis);

void place_times_add(struct place_times *into, const struct place_time *row);
void place_times_merge(struct place_times *into, const struct place_times *from);
void place_times_clear(struct place_times *times);
