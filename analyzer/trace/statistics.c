#include "analyzer/trace/statistics.h"

#include "analyzer/trace/sort.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

int64_t quantile_of_sorted(const int64_t *values, size_t count, double share) {
    size_t rank = (size_t)ceil(share * (double)count);
    return count ? values[MIN(MAX(rank, 1), count) - 1] : UNKNOWN;
}

struct spread spread_of(const int64_t *values, size_t count) {
    if (count == 0)
        return (struct spread){UNKNOWN, UNKNOWN};
    int64_t *sorted =
        memcpy(memory_resize(NULL, count, sizeof *sorted), values, count * sizeof *sorted);
    sort_by_key(sorted, count, sizeof *sorted);
    /* The nearer half grows outwards from the median, and its last member gives the deviation. */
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
