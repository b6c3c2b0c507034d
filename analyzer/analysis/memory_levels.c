#include "analyzer/analysis/memory_levels.h"

#include "analyzer/analysis/memory_levels.sql.h"
#include "analyzer/trace/load.h"

struct memory_device {
    int64_t number;
    struct memory_level first; /* Zero for what its rows hold, UNKNOWN for the rest. */
};

typedef ARRAY(struct memory_device) device_list;

#define EACH_LEVEL(X)                                                                              \
    X(live_bytes) X(peak_bytes) X(allocations) X(deallocations) X(pool_requests) X(pool_hits)

static const struct memory_level NO_LEVEL = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};

static struct memory_level read_level(struct analysis *analysis, const struct memory_device *device,
                                      int64_t moment_ns) {
    struct memory_level level = device->first;
    sqlite3_stmt *row =
        session_query(analysis->session, SQL_MEMORY_LEVEL_AT,
                      VALUES(value_integer(device->number), value_integer(moment_ns)));
    while (session_step(analysis->session, row)) {
        int column = 0;
#define READ(name) level.name = load_amount(analysis, column_integer(row, column++), &(int64_t){0});
        EACH_LEVEL(READ)
    }
    return level;
}

static void find_devices(struct analysis *analysis, void *value) {
    device_list *devices = value;
    sqlite3_stmt *row = session_query(analysis->session, SQL_MEMORY_DEVICES,
                                      VALUES(value_integer(analysis->filter->device)));
    while (session_step(analysis->session, row)) {
        struct memory_device device = {column_integer(row, 0), NO_LEVEL};
        struct memory_level last = read_level(analysis, &device, INT64_MAX);
#define ZERO(name) device.first.name = last.name == UNKNOWN ? UNKNOWN : 0;
        EACH_LEVEL(ZERO)
        ARRAY_PUSH(*devices, device);
    }
}

static void release(void *devices) {
    ARRAY_FREE(*(device_list *)devices);
}

static const struct analysis_part DEVICES = {sizeof(device_list), find_devices, release};

static void add_level(struct memory_level *sum, const struct memory_level *level) {
#define ADD(name)                                                                                  \
    if (level->name != UNKNOWN)                                                                    \
        sum->name = MIN(MAX(sum->name, 0) + level->name, INT64_MAX / 2);
    EACH_LEVEL(ADD)
}

struct memory_level memory_level_at(struct analysis *analysis, int64_t moment_ns) {
    struct memory_level sum = NO_LEVEL;
    const device_list *devices = analysis_get(analysis, &DEVICES);
    ARRAY_EACH (device, *devices) {
        struct memory_level level = read_level(analysis, device, moment_ns);
        add_level(&sum, &level);
    }
    return sum;
}

static void subtract(int64_t *count, int64_t before) {
    if (*count != UNKNOWN && before != UNKNOWN)
        *count = MAX(*count - before, 0);
}

struct memory_level memory_level_over(struct analysis *analysis, struct interval interval) {
    struct memory_level sum = NO_LEVEL;
    const device_list *devices = analysis_get(analysis, &DEVICES);
    bool from_start = interval.start_ns <= analysis->lifetime.start_ns;
    ARRAY_EACH (device, *devices) {
        struct memory_level before =
            from_start ? device->first : read_level(analysis, device, interval.start_ns);
        struct memory_level level = read_level(analysis, device, interval.end_ns);
        subtract(&level.allocations, before.allocations);
        subtract(&level.deallocations, before.deallocations);
        subtract(&level.pool_requests, before.pool_requests);
        subtract(&level.pool_hits, before.pool_hits);
        /* A new record was set in the interval, even if its row has been thinned out. */
        if (level.peak_bytes <= before.peak_bytes) {
            int64_t highest =
                session_run(analysis->session, SQL_MEMORY_HIGHEST_LEVEL,
                            VALUES(value_integer(device->number), value_integer(interval.start_ns),
                                   value_integer(interval.end_ns)));
            level.peak_bytes = MIN(MAX(before.live_bytes, highest), level.peak_bytes);
        }
        add_level(&sum, &level);
    }
    return sum;
}
