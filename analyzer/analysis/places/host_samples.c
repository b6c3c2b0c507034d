#include "analyzer/analysis/places/host_samples.h"

#include "analyzer/analysis/places/host_samples.sql.h"
#include "analyzer/trace/checked.h"
#include "analyzer/trace/sort.h"

enum { MOST_THREADS = 3 };

struct host_samples host_samples_read(const struct trace *trace) {
    struct host_samples samples = {0};
    sqlite3_stmt *row = session_query(trace->session, SQL_HOST_SAMPLES, NO_VALUES);
    while (session_step(trace->session, row)) {
        int64_t thread = column_integer(row, 0);
        int64_t start_ns = checked_moment(trace, sqlite3_column_int64(row, 2));
        int64_t ns = checked_amount(trace, sqlite3_column_int64(row, 3), &(int64_t){0});
        if (start_ns == UNKNOWN || ns == UNKNOWN)
            continue;
        host_sample_list *list =
            memory_check(map_put(&samples.threads, &thread, sizeof thread, sizeof *list, NULL));
        struct host_sample sample = {start_ns, start_ns + ns, column_integer(row, 1), NULL};
        if (list->count)
            sample.start_ns = MAX(start_ns, list->items[list->count - 1].end_ns);
        if (sample.start_ns < sample.end_ns)
            ARRAY_PUSH(*list, sample);
    }
    return samples;
}

void host_samples_clear(struct host_samples *samples) {
    MAP_EACH (host_sample_list, list, &samples->threads)
        ARRAY_FREE(*list);
    map_clear(&samples->threads);
}

/* Adds the first list's samples in the interval, and asks the other lists about what is left. */
static void cover(const host_sample_list *const *lists, size_t count, struct interval wanted,
                  host_sample_list *parts) {
    if (!count || wanted.start_ns >= wanted.end_ns)
        return;
    const host_sample_list *list = lists[0];
    size_t at = COUNT_BELOW(*list, wanted.start_ns);
    at -= at > 0 && list->items[at - 1].end_ns > wanted.start_ns;
    for (; at < list->count && list->items[at].start_ns < wanted.end_ns; at++) {
        struct host_sample part = {MAX(list->items[at].start_ns, wanted.start_ns),
                                   MIN(list->items[at].end_ns, wanted.end_ns),
                                   list->items[at].stack_id, list->items[at].range};
        cover(lists + 1, count - 1, (struct interval){wanted.start_ns, part.start_ns}, parts);
        ARRAY_PUSH(*parts, part);
        wanted.start_ns = part.end_ns;
    }
    cover(lists + 1, count - 1, wanted, parts);
}

static void fill_holes(host_sample_list *parts, size_t first, struct interval stall,
                       double least_share) {
    int64_t covered_ns = 0;
    for (size_t i = first; i < parts->count; i++)
        covered_ns += parts->items[i].end_ns - parts->items[i].start_ns;
    if (!covered_ns || (double)covered_ns < least_share * (double)(stall.end_ns - stall.start_ns))
        return;
    for (size_t i = first; i < parts->count; i++)
        parts->items[i].start_ns = i == first ? stall.start_ns : parts->items[i - 1].end_ns;
    parts->items[parts->count - 1].end_ns = stall.end_ns;
}

/* PyTorch's backward thread has no samples: the main thread says why it has no work. */
static size_t choose_threads(const struct host_samples *samples, const struct trace *trace,
                             const struct idle_gap *gap, const host_sample_list **lists) {
    const int64_t threads[MOST_THREADS] = {
        idle_gap_neighbour(gap)->site->thread,
        gap->previous ? gap->previous->site->thread : trace->info.pid, trace->info.pid};
    size_t count = 0;
    for (size_t i = 0; i < MOST_THREADS; i++) {
        lists[count] = map_get(&samples->threads, &threads[i], sizeof threads[i]);
        count += lists[count] && device_is_fed_by(gap->device, threads[i]);
    }
    if (!count && map_count(&samples->threads) == 1) {
        lists[0] = map_first(&samples->threads);
        int64_t thread = *(const int64_t *)map_key(lists[0]);
        /* Any thread may have ranges, but only those that launch are sampled. */
        count = samples->is_exact ? thread == UNKNOWN : device_is_fed_by(gap->device, thread);
    }
    return count;
}

void host_samples_in_gap(const struct host_samples *samples, const struct trace *trace,
                         const struct idle_gap *gap, host_sample_list *parts) {
    const host_sample_list *lists[MOST_THREADS];
    size_t count = choose_threads(samples, trace, gap, lists);
    const struct intervals *stalls = &gap->device->stalled;
    int64_t end_ns = gap->end_ns - gap->unobserved_ns;
    end_ns = gap->next ? MIN(end_ns, gap->next->return_ns) : end_ns;
    size_t at = COUNT_BELOW(stalls->list, gap->start_ns);
    parts->count = 0;
    for (at -= at > 0; at < stalls->list.count && stalls->list.items[at].start_ns < end_ns; at++) {
        struct interval stall = {MAX(stalls->list.items[at].start_ns, gap->start_ns),
                                 MIN(stalls->list.items[at].end_ns, end_ns)};
        size_t first = parts->count;
        cover(lists, count, stall, parts);
        /* An import has no samples but whole calls, and may lack all those of one kind. */
        if (!samples->is_exact)
            fill_holes(parts, first, stall, trace->info.is_recorded ? 0.5 : 0.9);
    }
}
