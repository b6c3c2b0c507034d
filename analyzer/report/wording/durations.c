/* The sentences of the rules on how a kernel's durations vary. */
#include "analyzer/report/wording/queries.sql.h"
#include "analyzer/report/wording/wording.h"

/* SQL that narrows a kernel's rows to this grid, for the caller to free. */
static char *grid_condition(const struct activity *activity) {
    const int64_t *grid = activity->shape.grid;
    if (grid[0] == UNKNOWN)
        return memory_copy_text("");
    char *test = memory_check(sqlite3_mprintf(SQL_EVIDENCE_OF_GRID, (long long)grid[0],
                                              (long long)grid[1], (long long)grid[2]));
    char *condition = memory_format(" %s", test);
    sqlite3_free(test);
    return condition;
}

void wording_unstable_kernel(const struct wording *w, const struct outlier_evidence *e) {
    wording_evidence(
        w, "%s of %s with one shape took over %s, and the longest %s; the median is %s.",
        words_count((double)e->outliers).text, words_counted((double)e->launches, "launch").text,
        words_duration(e->limit_ns).text, words_duration(e->longest_ns).text,
        words_duration(e->median_ns).text);
    wording_advice(w,
                   "See what the slow launches share: larger inputs, managed memory that must "
                   "migrate, or another process on the GPU. Even out the input, or prefetch it.");
    char *condition = grid_condition(e->activity);
    wording_query(w, SQL_EVIDENCE_OUTLIERS, e->activity->name, (long long)e->limit_ns, condition);
    free(condition);
}

void wording_slowdown(const struct wording *w, const struct slowdown_evidence *e) {
    wording_evidence(w,
                     "Its median rose from %s in the first quarter of %s to %s in the last, with "
                     "the same shape.",
                     words_duration((double)e->first_median_ns).text,
                     words_counted((double)e->launches, "launch").text,
                     words_duration((double)e->last_median_ns).text);
    wording_advice(
        w, "If other kernels slow down too, check for throttling (nvidia-smi -q -d PERFORMANCE). "
           "If not, its input grows or fragments: bound, sort or compact it.");
    char *condition = grid_condition(e->activity);
    wording_query(w, SQL_EVIDENCE_DRIFT, e->activity->name, condition);
    free(condition);
}
