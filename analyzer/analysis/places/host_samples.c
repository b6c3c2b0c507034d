#include "analyzer/analysis/places/host_samples.h"

#include "analyzer/analysis/places/host_samples.sql.h"
#include "analyzer/trace/checked.h"
#include "analyzer/trace/sort.h"
#include "support/hash.h"

/* A few of the recorder's sampling periods. */
#define SHORT_STALL_NS (6 * NS_PER_MS)

enum { MOST_THREADS = 3, MOST_KEPT_STACKS = 256, MOST_STALLS_FOR_A_SAMPLE = 8 };

struct short_stalls {
    int64_t count, sampled;
    ARRAY(int64_t) stack_ids;
};

struct neighbours {
    int64_t previous_stack_id, next_stack_id;
};

static struct host_samples read_rows(const struct trace *trace) {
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
    MAP_EACH (struct short_stalls, stalls, &samples->short_stalls)
        ARRAY_FREE(stalls->stack_ids);
    map_clear(&samples->threads);
    map_clear(&samples->short_stalls);
}

int64_t host_samples_stack_at(const struct host_samples *samples, int64_t thread,
                              int64_t moment_ns) {
    const host_sample_list *list = map_get(&samples->threads, &thread, sizeof thread);
    size_t after = list ? COUNT_BELOW(*list, moment_ns + 1) : 0;
    return after && list->items[after - 1].end_ns > moment_ns ? list->items[after - 1].stack_id
                                                              : UNKNOWN;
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

static struct neighbours neighbours_of(const struct idle_gap *gap) {
    return (struct neighbours){gap->previous ? gap->previous->site->stack_id : UNKNOWN,
                               gap->next ? gap->next->site->stack_id : UNKNOWN};
}

/* Moves on to the gap's next stalled stretch. `at` starts as SIZE_MAX. */
static bool next_stall(const struct idle_gap *gap, size_t *at, struct interval *stall) {
    const struct intervals *stalls = &gap->device->stalled;
    int64_t end_ns = gap->end_ns - gap->unobserved_ns;
    end_ns = gap->next ? MIN(end_ns, gap->next->return_ns) : end_ns;
    if (*at == SIZE_MAX)
        *at = MAX(COUNT_BELOW(stalls->list, gap->start_ns), 1) - 1;
    while (*at < stalls->list.count && stalls->list.items[*at].start_ns < end_ns) {
        struct interval whole = stalls->list.items[(*at)++];
        *stall = (struct interval){MAX(whole.start_ns, gap->start_ns), MIN(whole.end_ns, end_ns)};
        if (stall->start_ns < stall->end_ns)
            return true;
    }
    return false;
}

static bool is_short(const struct trace *trace, struct interval stall) {
    return trace->info.is_recorded && stall.end_ns - stall.start_ns < SHORT_STALL_NS;
}

static void note_short_stalls(struct host_samples *samples, const struct trace *trace,
                              const struct idle_gap *gap, host_sample_list *parts) {
    const host_sample_list *lists[MOST_THREADS];
    size_t count = choose_threads(samples, trace, gap, lists), at = SIZE_MAX;
    struct neighbours key = neighbours_of(gap);
    for (struct interval stall; next_stall(gap, &at, &stall);) {
        if (!is_short(trace, stall))
            continue;
        struct short_stalls *stalls =
            memory_check(map_put(&samples->short_stalls, &key, sizeof key, sizeof *stalls, NULL));
        parts->count = 0;
        cover(lists, count, stall, parts);
        stalls->count++;
        stalls->sampled += parts->count > 0;
        ARRAY_EACH (part, *parts)
            if (stalls->stack_ids.count < MOST_KEPT_STACKS)
                ARRAY_PUSH(stalls->stack_ids, part->stack_id);
    }
}

struct host_samples host_samples_read(const struct trace *trace) {
    struct host_samples samples = read_rows(trace);
    if (!trace->info.is_recorded || !map_count(&samples.threads))
        return samples;
    host_sample_list parts = {0};
    struct idle_walk walk = idle_walk_begin(trace, NULL);
    while (idle_walk_next(&walk))
        if (walk.has_gap && walk.gap.cause_ns[IDLE_HOST_STALL])
            note_short_stalls(&samples, trace, &walk.gap, &parts);
    ARRAY_FREE(parts);
    return samples;
}

/* The choice goes by the stall's time, so that each stack gets about its share, the same each run.
 */
static void borrow_sample(const struct host_samples *samples, const struct idle_gap *gap,
                          struct interval stall, host_sample_list *parts) {
    struct neighbours key = neighbours_of(gap);
    const struct short_stalls *like = map_get(&samples->short_stalls, &key, sizeof key);
    if (!like || !like->sampled || like->sampled * MOST_STALLS_FOR_A_SAMPLE < like->count)
        return;
    size_t choice = hash_bytes(0, &stall, sizeof stall) % like->stack_ids.count;
    ARRAY_PUSH(*parts, (struct host_sample){stall.start_ns, stall.end_ns,
                                            .stack_id = like->stack_ids.items[choice]});
}

void host_samples_in_gap(const struct host_samples *samples, const struct trace *trace,
                         const struct idle_gap *gap, host_sample_list *parts) {
    const host_sample_list *lists[MOST_THREADS];
    size_t count = choose_threads(samples, trace, gap, lists), at = SIZE_MAX;
    parts->count = 0;
    for (struct interval stall; next_stall(gap, &at, &stall);) {
        size_t first = parts->count;
        cover(lists, count, stall, parts);
        if (is_short(trace, stall) && parts->count == first)
            borrow_sample(samples, gap, stall, parts);
        /* An import's samples are whole calls, and it may lack all those of one kind. */
        if (!samples->is_exact)
            fill_holes(parts, first, stall,
                       is_short(trace, stall)    ? 0
                       : trace->info.is_recorded ? 0.5
                                                 : 0.9);
    }
}
