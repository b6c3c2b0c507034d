#include "analyzer/trace/statistics.h"

#include "analyzer/trace/sort.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

int64_t statistics_quantile(const int64_t *values, size_t count, double share) {
    size_t rank = (size_t)ceil(share * (double)count);
    return count ? values[MIN(MAX(rank, 1), count) - 1] : UNKNOWN;
}

struct spread statistics_spread(const int64_t *values, size_t count) {
    if (count == 0)
        return (struct spread){UNKNOWN, UNKNOWN};
    int64_t *sorted =
        memcpy(memory_resize(NULL, count, sizeof *sorted), values, count * sizeof *sorted);
    sort_by_key(sorted, count, sizeof *sorted);
    /* Take values outwards from the median, the nearer first. The one that completes half of them
     * is at the median deviation. This saves a second sort. */
    size_t low = (count - 1) / 2, high = low;
    struct spread spread = {sorted[low], 0};
    while (high - low < (count - 1) / 2) {
        bool downwards = low > 0 && (high + 1 == count || spread.median - sorted[low - 1] <=
                                                              sorted[high + 1] - spread.median);
        spread.deviation =
            downwards ? spread.median - sorted[--low] : sorted[++high] - spread.median;
    }
    free(sorted);
    return spread;
}

void duration_set_merge(struct duration_set *into, const struct duration_set *from) {
    memory_require(distribution_merge(&into->folded, &from->folded));
    ARRAY_RESERVE(into->exact, into->exact.count + from->exact.count);
    ARRAY_EACH (duration_ns, from->exact)
        ARRAY_PUSH(into->exact, *duration_ns);
}

static double percentile(const struct duration_set *set, double share) {
    if (set->folded.count)
        return distribution_quantile(&set->folded, share);
    const duration_list *sorted = &set->exact;
    return sorted->count ? (double)statistics_quantile(sorted->items, sorted->count, share) : NAN;
}

struct percentiles duration_set_percentiles(struct duration_set *set) {
    if (set->folded.count) {
        ARRAY_EACH (duration_ns, set->exact)
            memory_require(distribution_add(&set->folded, *duration_ns));
        set->exact.count = 0;
    }
    SORT_BY_KEY(set->exact);
    return (struct percentiles){percentile(set, 0.5), percentile(set, 0.95), percentile(set, 0.99)};
}

void duration_set_clear(struct duration_set *set) {
    distribution_clear(&set->folded);
    ARRAY_FREE(set->exact);
}

double ratio_of(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}
