#include "analyzer/analysis/memory_levels.h"

#include "analyzer/analysis/memory_levels.sql.h"
#include "analyzer/trace/checked.h"

#define EACH_LEVEL(X)                                                                              \
    X(live_bytes) X(peak_bytes) X(allocations) X(deallocations) X(pool_requests) X(pool_hits)

static const struct memory_level NO_LEVEL = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};

static struct memory_level read_level(const struct trace *trace, const struct memory_device *device,
                                      int64_t moment_ns) {
    struct memory_level level = device->first;
    sqlite3_stmt *row =
        session_query(trace->session, SQL_MEMORY_LEVEL_AT,
                      VALUES(value_integer(device->number), value_integer(moment_ns)));
    while (session_step(trace->session, row)) {
        int column = 0;
#define READ(name) level.name = checked_amount(trace, column_integer(row, column++), &(int64_t){0});
        EACH_LEVEL(READ)
    }
    return level;
}

struct memory_levels memory_levels_open(const struct trace *trace) {
    struct memory_levels levels = {.trace = trace};
    sqlite3_stmt *row = session_query(trace->session, SQL_MEMORY_DEVICES,
                                      VALUES(value_integer(trace->filter->device)));
    while (session_step(trace->session, row)) {
        struct memory_device device = {column_integer(row, 0), NO_LEVEL};
        struct memory_level last = read_level(trace, &device, INT64_MAX);
#define ZERO(name) device.first.name = last.name == UNKNOWN ? UNKNOWN : 0;
        EACH_LEVEL(ZERO)
        ARRAY_PUSH(levels.devices, device);
    }
    return levels;
}

void memory_levels_clear(struct memory_levels *levels) {
    ARRAY_FREE(levels->devices);
}

static void add_level(struct memory_level *sum, const struct memory_level *level) {
#define ADD(name)                                                                                  \
    if (level->name != UNKNOWN)                                                                    \
        sum->name = MIN(MAX(sum->name, 0) + level->name, INT64_MAX / 2);
    EACH_LEVEL(ADD)
}

struct memory_level memory_levels_at(const struct memory_levels *levels, int64_t moment_ns) {
    struct memory_level sum = NO_LEVEL;
    const struct trace *trace = levels->trace;
    ARRAY_EACH (device, levels->devices) {
        struct memory_level level = read_level(trace, device, moment_ns);
        add_level(&sum, &level);
    }
    return sum;
}

static void subtract(int64_t *count, int64_t before) {
    if (*count != UNKNOWN && before != UNKNOWN)
        *count = MAX(*count - before, 0);
}

struct memory_level memory_levels_over(const struct memory_levels *levels,
                                       struct interval interval) {
    struct memory_level sum = NO_LEVEL;
    const struct trace *trace = levels->trace;
    bool from_start = interval.start_ns <= trace->lifetime.start_ns;
    ARRAY_EACH (device, levels->devices) {
        struct memory_level before =
            from_start ? device->first : read_level(trace, device, interval.start_ns);
        struct memory_level level = read_level(trace, device, interval.end_ns);
        subtract(&level.allocations, before.allocations);
        subtract(&level.deallocations, before.deallocations);
        subtract(&level.pool_requests, before.pool_requests);
        subtract(&level.pool_hits, before.pool_hits);
        /* If the running peak rose in the interval, it is the answer, even where its row was
         * thinned out. Otherwise look for the highest level. */
        if (level.peak_bytes <= before.peak_bytes) {
            int64_t highest =
                session_run(trace->session, SQL_MEMORY_HIGHEST_LEVEL,
                            VALUES(value_integer(device->number), value_integer(interval.start_ns),
                                   value_integer(interval.end_ns)));
            level.peak_bytes = MIN(MAX(before.live_bytes, highest), level.peak_bytes);
        }
        add_level(&sum, &level);
    }
    return sum;
}
