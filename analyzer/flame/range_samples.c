#include "analyzer/flame/range_samples.h"

#include "analyzer/flame/range_samples.sql.h"
#include "analyzer/trace/checked.h"

struct thread_ranges {
    host_sample_list open; /* The innermost last. */
    int64_t done_ns;       /* The samples reach this far. */
    host_sample_list *samples;
};

static void advance(struct thread_ranges *thread, int64_t until_ns) {
    for (; thread->open.count; thread->open.count--) {
        struct host_sample inner = thread->open.items[thread->open.count - 1];
        struct host_sample part = {thread->done_ns, MIN(inner.end_ns, until_ns), UNKNOWN,
                                   inner.range};
        if (part.start_ns < part.end_ns) {
            ARRAY_PUSH(*thread->samples, part);
            thread->done_ns = part.end_ns;
        }
        if (inner.end_ns > until_ns)
            break;
    }
    thread->done_ns = until_ns;
}

struct host_samples range_samples_read(const struct trace *trace) {
    struct host_samples samples = {.is_exact = true};
    struct map threads = {0};
    sqlite3_stmt *row = session_query(trace->session, SQL_RANGES_AROUND_STALLS, NO_VALUES);
    while (session_step(trace->session, row)) {
        const struct range *range = trace_range(trace, column_integer(row, 0));
        int64_t start_ns = checked_moment(trace, column_integer(row, 1));
        int64_t ns = checked_amount(trace, column_integer(row, 2), &(int64_t){0});
        int64_t id = column_integer(row, 3);
        if (!range || start_ns == UNKNOWN)
            continue;
        struct thread_ranges *thread =
            memory_check(map_put(&threads, &id, sizeof id, sizeof *thread, NULL));
        thread->samples =
            memory_check(map_put(&samples.threads, &id, sizeof id, sizeof *thread->samples, NULL));
        advance(thread, start_ns);
        ARRAY_PUSH(thread->open,
                   (struct host_sample){start_ns,
                                        ns == UNKNOWN ? trace->lifetime.end_ns : start_ns + ns,
                                        UNKNOWN, range});
    }
    MAP_EACH (struct thread_ranges, thread, &threads) {
        advance(thread, INT64_MAX);
        ARRAY_FREE(thread->open);
    }
    map_clear(&threads);
    return samples;
}
