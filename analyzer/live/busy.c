#include "analyzer/live/busy.h"

enum { MOST_AHEAD = 1 << 19 };

void busy_add(struct busy *busy, int64_t start_ns, int64_t end_ns) {
    if (busy->has_frontier && start_ns < busy->frontier_ns) {
        busy->late_count++;
        start_ns = busy->frontier_ns;
    }
    if (end_ns > start_ns)
        intervals_add(&busy->ahead, start_ns, end_ns);
    if (busy->ahead.list.count < MOST_AHEAD)
        return;
    intervals_merge(&busy->ahead);
    if (busy->ahead.list.count > MOST_AHEAD / 2)
        busy_advance(busy,
                     busy->ahead.list.items[busy->ahead.list.count - MOST_AHEAD / 2].start_ns);
}

void busy_advance(struct busy *busy, int64_t frontier_ns) {
    if (busy->has_frontier && frontier_ns <= busy->frontier_ns)
        return;
    size_t kept = 0;
    intervals_merge(&busy->ahead);
    ARRAY_EACH (interval, busy->ahead.list) {
        if (interval->start_ns < frontier_ns)
            busy->counted_ns += MIN(interval->end_ns, frontier_ns) - interval->start_ns;
        if (interval->end_ns > frontier_ns)
            busy->ahead.list.items[kept++] =
                (struct interval){MAX(interval->start_ns, frontier_ns), interval->end_ns};
    }
    busy->ahead.list.count = kept;
    if (!kept)
        ARRAY_FREE(busy->ahead.list);
    busy->frontier_ns = frontier_ns;
    busy->has_frontier = true;
}

void busy_clear(struct busy *busy) {
    ARRAY_FREE(busy->ahead.list);
}
