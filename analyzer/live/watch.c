#include "analyzer/live/watch.h"

#include "analyzer/live/watch.sql.h"
#include "analyzer/report/verdict.h"
#include "support/clock.h"
#include "support/hash.h"
#include "support/process.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { ROWS_A_REFRESH = 1 << 20, MOST_ACTIVITIES = 1 << 16 };

#define SHORTEST_PERIOD_NS (2 * NS_PER_S)
#define PATIENCE_NS (3 * NS_PER_S)
#define CLOCK_MARGIN_NS (10 * NS_PER_MS) /* A start may be placed a little before its call. */

static const struct running_source OPERATIONS = {SQL_WATCH_OPERATIONS, SQL_WATCH_COUNT_OPERATIONS};
static const struct running_source ROLLUPS = {SQL_WATCH_ROLLUPS, SQL_WATCH_COUNT_ROLLUPS};

struct refresh {
    struct watch *watch;
    struct session *session;
    bool is_over; /* Nothing more will be written. */
    int64_t end_ns, complete_ns, committed_unix_ns;
};

static int64_t bounded(int64_t moment_ns) {
    return MAX(MIN(moment_ns, LARGEST_NUMBER), -LARGEST_NUMBER);
}

static size_t device_index(struct watch *watch, int64_t number) {
    ARRAY_EACH (device, watch->devices)
        if (device->number == number)
            return device - watch->devices.items;
    ARRAY_PUSH(watch->devices,
               (struct watched_device){number, UNKNOWN, UNKNOWN, .utilization = UNKNOWN});
    return watch->devices.count - 1;
}

static size_t find_name(struct watch *watch, int64_t kind, int64_t device, const char *name) {
    bool added = false;
    char *key = memory_format("%" PRId64 " %" PRId64 " %s", kind, device, name);
    size_t *index =
        memory_check(map_put(&watch->name_indices, key, strlen(key), sizeof *index, &added));
    free(key);
    if (added) {
        *index = watch->names.count;
        ARRAY_PUSH(watch->names,
                   (struct watched_name){(enum operation_kind)kind, device_index(watch, device),
                                         memory_copy_text(name)});
    }
    return *index;
}

static size_t name_index_of(int64_t activity_id, void *data) {
    const struct refresh *refresh = data;
    bool added = false;
    size_t *index = memory_check(map_put(&refresh->watch->activities, &activity_id,
                                         sizeof activity_id, sizeof *index, &added));
    if (!added)
        return *index;
    sqlite3_stmt *row =
        session_query(refresh->session, SQL_WATCH_ACTIVITY, VALUES(value_integer(activity_id)));
    if (session_step(refresh->session, row) && column_text(row, 2)) {
        *index = find_name(refresh->watch, column_integer(row, 0), column_integer(row, 1),
                           column_text(row, 2));
        sqlite3_reset(row);
    } else {
        session_fail(refresh->session, "the file is damaged (an operation has no activity)");
        *index = find_name(refresh->watch, OPERATION_KERNEL, UNKNOWN, "");
    }
    return *index;
}

static void on_row(const struct running_row *row, void *data) {
    struct watch *watch = ((struct refresh *)data)->watch;
    struct watched_device *device =
        &watch->devices.items[watch->names.items[row->name_index].device];
    bool is_timed = row->start_ns != UNKNOWN && row->amounts.timed_calls > 0;
    int64_t start_ns = is_timed ? row->start_ns : row->call_ns;
    if (start_ns == UNKNOWN)
        return;
    start_ns = bounded(start_ns);
    watch->extent.start_ns = MIN(watch->extent.start_ns, start_ns);
    if (is_timed) {
        int64_t end_ns =
            start_ns + (int64_t)MAX(MIN(row->amounts.total_ns, (double)LARGEST_NUMBER), 0);
        watch->extent.end_ns = MAX(watch->extent.end_ns, end_ns);
        busy_add(&device->busy, start_ns, end_ns);
        device->row_count++;
    }
}

static void replace_text(char **text, const char *with) {
    free(*text);
    *text = memory_copy_text(with);
}

static void read_session(struct refresh *refresh) {
    struct watch *watch = refresh->watch;
    sqlite3_stmt *row = session_query(refresh->session, SQL_WATCH_SESSION, NO_VALUES);
    while (session_step(refresh->session, row)) {
        char **texts[] = {&watch->source, &watch->command, &watch->host, &watch->timing_mode};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            replace_text(texts[i], column_text(row, (int)i));
        watch->pid = column_integer(row, 4);
        watch->rank = column_integer(row, 5);
        /* A file appears a moment before its recorder says anything of the process. */
        refresh->is_over =
            column_integer(row, 6) == 1 || !watch->source || strcmp(watch->source, "recorded") != 0;
        refresh->end_ns = bounded(column_integer(row, 7));
        refresh->complete_ns = bounded(column_integer(row, 8));
        refresh->committed_unix_ns = column_integer(row, 9);
        watch->dropped_count = column_integer(row, 10);
    }
    free(watch->program);
    watch->program = watch->source
                         ? verdict_program_name(refresh->session, watch->command, watch->source)
                         : NULL;
}

static void read_levels(const struct refresh *refresh) {
    sqlite3_stmt *row = session_query(refresh->session, SQL_WATCH_DEVICES, NO_VALUES);
    while (session_step(refresh->session, row))
        device_index(refresh->watch, column_integer(row, 0));
    ARRAY_EACH (device, refresh->watch->devices) {
        row = session_query(refresh->session, SQL_WATCH_LEVELS,
                            VALUES(value_integer(device->number)));
        while (session_step(refresh->session, row)) {
            device->live_bytes = column_integer(row, 0);
            device->peak_bytes = column_integer(row, 1);
            device->utilization = column_integer(row, 2);
        }
    }
}

static void read_unfinished(const struct refresh *refresh) {
    struct watch *watch = refresh->watch;
    watch->oldest_operation = watch->oldest_call = (struct unfinished){0};
    ARRAY_EACH (open, watch->operations.open) {
        int64_t age_ns = open->call_ns == UNKNOWN ? 0 : refresh->end_ns - bounded(open->call_ns);
        if (!watch->oldest_operation.name || age_ns > watch->oldest_operation.age_ns)
            watch->oldest_operation =
                (struct unfinished){watch->names.items[open->name_index].name, age_ns};
    }
    sqlite3_stmt *row = session_query(refresh->session, SQL_WATCH_OPEN_CALL, NO_VALUES);
    while (session_step(refresh->session, row)) {
        replace_text(&watch->call_name, column_text(row, 0));
        watch->oldest_call = (struct unfinished){watch->call_name,
                                                 refresh->end_ns - bounded(column_integer(row, 1))};
    }
}

static void snapshot_clear(struct watch_snapshot *snapshot) {
    ARRAY_FREE(snapshot->totals);
    ARRAY_FREE(snapshot->devices);
}

/* Whatever is still unfinished or unwritten was called after the frontier. */
static int64_t frontier_of(const struct refresh *refresh) {
    const struct watch *watch = refresh->watch;
    if (refresh->is_over)
        return watch->extent.end_ns;
    int64_t frontier_ns = refresh->complete_ns;
    if (watch->oldest_operation.name)
        frontier_ns = MIN(frontier_ns, refresh->end_ns - watch->oldest_operation.age_ns);
    return MAX(frontier_ns - CLOCK_MARGIN_NS, watch->now.frontier_ns);
}

static struct watch_snapshot take_snapshot(const struct refresh *refresh) {
    struct watch *watch = refresh->watch;
    struct watch_snapshot snapshot = {.moment_ns = refresh->is_over
                                                       ? MAX(refresh->end_ns, watch->extent.end_ns)
                                                       : refresh->end_ns,
                                      .frontier_ns = frontier_of(refresh)};
    running_totals_sum(&watch->operations, &snapshot.totals);
    running_totals_sum(&watch->rollups, &snapshot.totals);
    ARRAY_EACH (device, watch->devices) {
        busy_advance(&device->busy, snapshot.frontier_ns);
        ARRAY_PUSH(snapshot.devices,
                   (struct device_count){device->busy.counted_ns, (double)device->busy.late_count,
                                         device->row_count});
    }
    ARRAY_EACH (open, watch->operations.open)
        snapshot.devices.items[watch->names.items[open->name_index].device].row_count++;
    return snapshot;
}

static void measure_from_start(struct watch *watch) {
    snapshot_clear(&watch->before);
    watch->before.moment_ns = watch->before.frontier_ns = watch->extent.start_ns;
}

/* `next_before` is an earlier snapshot that waits until it is old enough to measure from. */
static void advance(const struct refresh *refresh) {
    struct watch *watch = refresh->watch;
    bool is_first = watch->next_before.moment_ns == UNKNOWN;
    bool is_due = !is_first && refresh->end_ns - watch->next_before.moment_ns >= SHORTEST_PERIOD_NS;
    struct watch_snapshot now = take_snapshot(refresh);
    snapshot_clear(&watch->now);
    watch->now = now;
    if (is_due) {
        snapshot_clear(&watch->before);
        watch->before = watch->next_before;
    }
    if (is_due || is_first)
        watch->next_before = take_snapshot(refresh);
    if (refresh->is_over || !watch->before.devices.count)
        measure_from_start(watch);
}

static enum watch_state read_news(struct refresh *refresh) {
    struct watch *watch = refresh->watch;
    struct running_reader reader = {refresh->session, name_index_of, on_row, refresh};
    int64_t last_end_ns = watch->now.moment_ns;
    read_session(refresh);
    if (map_count(&watch->activities) > MOST_ACTIVITIES)
        map_clear(&watch->activities);
    bool has_all = running_totals_update(&watch->operations, &reader, ROWS_A_REFRESH);
    if (!has_all || !running_totals_update(&watch->rollups, &reader, ROWS_A_REFRESH))
        return WATCH_READING;
    read_levels(refresh);
    read_unfinished(refresh);
    advance(refresh);
    /* Once a commit has been seen to arrive, another host's clock no longer matters. */
    if (last_end_ns == UNKNOWN && refresh->committed_unix_ns != UNKNOWN)
        watch->changed_at_ns =
            bounded(MIN(refresh->committed_unix_ns, clock_read_ns(CLOCK_REALTIME)));
    else if (last_end_ns != refresh->end_ns)
        watch->changed_at_ns = clock_read_ns(CLOCK_REALTIME);
    return refresh->is_over ? WATCH_ENDED : WATCH_RUNNING;
}

/* Changes with any write to the file or its log. */
static int64_t stamp_of(const char *path) {
    char *log = memory_format("%s-wal", path);
    const char *const files[] = {path, log};
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct stat info = {0};
        stat(files[i], &info);
        int64_t facts[] = {info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
        stamp = hash_bytes(stamp, facts, sizeof facts);
    }
    free(log);
    return (int64_t)stamp;
}

static void start_over(struct watch *watch, char *path) {
    *watch = (struct watch){.path = path,
                            .rank = UNKNOWN,
                            .pid = UNKNOWN,
                            .now = {.moment_ns = UNKNOWN, .frontier_ns = -LARGEST_NUMBER},
                            .next_before.moment_ns = UNKNOWN,
                            .operations.source = &OPERATIONS,
                            .rollups.source = &ROLLUPS,
                            .extent = {LARGEST_NUMBER, -LARGEST_NUMBER}};
}

static void release(struct watch *watch) {
    char *texts[] = {watch->source, watch->command,     watch->program,
                     watch->host,   watch->timing_mode, watch->call_name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    ARRAY_EACH (watched, watch->names)
        free(watched->name);
    ARRAY_EACH (device, watch->devices)
        busy_clear(&device->busy);
    ARRAY_FREE(watch->names);
    ARRAY_FREE(watch->devices);
    snapshot_clear(&watch->before);
    snapshot_clear(&watch->next_before);
    snapshot_clear(&watch->now);
    running_totals_clear(&watch->operations);
    running_totals_clear(&watch->rollups);
    map_clear(&watch->activities);
    map_clear(&watch->name_indices);
}

struct watch *watch_begin(const char *path) {
    struct watch *watch = memory_zeroed(1, sizeof *watch);
    start_over(watch, memory_copy_text(path));
    return watch;
}

/* A read that fails leaves the totals half done, so the next one starts from nothing. */
static bool try_reading(struct watch *watch, bool needs_copy) {
    struct error failure;
    struct refresh refresh = {
        .watch = watch,
        .session = (needs_copy ? session_open : session_glance)(watch->path, &failure)};
    if (refresh.session)
        watch->state = read_news(&refresh);
    bool ok = refresh.session && session_check(refresh.session, &failure);
    if (!ok) {
        release(watch);
        start_over(watch, watch->path);
        watch->state = WATCH_UNREADABLE;
        watch->failure = failure;
    }
    watch->needs_copy = needs_copy && ok;
    session_close(refresh.session);
    return ok;
}

static void read_file(struct watch *watch) {
    if (watch->needs_copy || !try_reading(watch, false))
        try_reading(watch, true);
}

void watch_refresh(struct watch *watch) {
    if (watch->state == WATCH_ENDED)
        return;
    int64_t stamp = stamp_of(watch->path);
    if (watch->state <= WATCH_RUNNING || stamp != watch->file_stamp)
        read_file(watch);
    watch->file_stamp = stamp;
    bool is_alive = watch->state == WATCH_RUNNING || watch->state == WATCH_SILENT;
    if (is_alive && clock_read_ns(CLOCK_REALTIME) - watch->changed_at_ns > PATIENCE_NS)
        watch->state =
            process_state_of(watch->host, watch->pid) == PROCESS_GONE ? WATCH_KILLED : WATCH_SILENT;
}

void watch_end(struct watch *watch) {
    release(watch);
    free(watch->path);
    free(watch);
}
