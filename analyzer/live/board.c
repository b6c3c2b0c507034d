#include "analyzer/live/board.h"

#include "analyzer/text/words.h"
#include "analyzer/trace/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *const BOARD_ORDERS[] = {"load", "total", "calls", "mean", NULL};

static const char *const STATES[] = {
    [WATCH_READING] = "reading", [WATCH_RUNNING] = "running", [WATCH_SILENT] = "silent",
    [WATCH_KILLED] = "killed",   [WATCH_ENDED] = "ended",     [WATCH_UNREADABLE] = "unreadable"};

#define SHOWN(name, type)                                                                          \
    { name, type, name, NULL }

static const struct column SESSIONS[] = {
    SHOWN("process", COLUMN_TEXT), SHOWN("state", COLUMN_TEXT),   SHOWN("busy", COLUMN_SHARE),
    SHOWN("~busy", COLUMN_SHARE),  SHOWN("memory", COLUMN_BYTES), SHOWN("GPU", COLUMN_INTEGER),
    SHOWN("ops/s", COLUMN_COUNT),  SHOWN("peak", COLUMN_BYTES),   SHOWN("NVML", COLUMN_PERCENT),
    SHOWN("timing", COLUMN_TEXT),  SHOWN("over", COLUMN_NS),      SHOWN("host", COLUMN_TEXT),
};

static const struct column KERNELS[] = {
    SHOWN("kernel", COLUMN_NAME), SHOWN("load", COLUMN_SHARE), SHOWN("calls", COLUMN_COUNT),
    SHOWN("total", COLUMN_NS),    SHOWN("mean", COLUMN_NS),    SHOWN("calls/s", COLUMN_COUNT),
    SHOWN("timed", COLUMN_SHARE),
};

static const struct column TRANSFERS[] = {
    SHOWN("transfer", COLUMN_TEXT), SHOWN("bytes", COLUMN_BYTES), SHOWN("bytes/s", COLUMN_BYTES),
    SHOWN("calls", COLUMN_COUNT),   SHOWN("total", COLUMN_NS),    SHOWN("GB/s", COLUMN_REAL),
};

/* Times are NAN until something has been timed, and rates until a running session adds to them. */
struct board_row {
    bool is_transfer;
    struct running_amounts whole;
    double total_ns, load, calls_a_second, bytes_a_second;
};

static const struct board_row EMPTY_ROW = {
    .total_ns = NAN, .load = NAN, .calls_a_second = NAN, .bytes_a_second = NAN};

static void add_known(double *sum, double more) {
    if (!isnan(more))
        *sum = isnan(*sum) ? more : *sum + more;
}

static struct running_amounts amounts_at(const struct watch_snapshot *snapshot, size_t name_index) {
    return name_index < snapshot->totals.count ? snapshot->totals.items[name_index]
                                               : (struct running_amounts){0};
}

static struct device_count count_at(const struct watch_snapshot *snapshot, size_t device) {
    return device < snapshot->devices.count ? snapshot->devices.items[device]
                                            : (struct device_count){0};
}

static double period_ns(const struct watch *watch) {
    return watch->now.totals.count ? (double)(watch->now.moment_ns - watch->before.moment_ns) : NAN;
}

/* What one name did between the two snapshots. An operation that was not timed counts as the mean
 * of those that were, but one that has yet to finish counts for nothing. */
static struct running_amounts recent_of(const struct watch *watch, size_t name_index) {
    struct running_amounts now = amounts_at(&watch->now, name_index);
    struct running_amounts before = amounts_at(&watch->before, name_index);
    double timed = now.timed_calls - before.timed_calls, timed_ns = now.total_ns - before.total_ns;
    double finished = (now.calls - now.pending_calls) - (before.calls - before.pending_calls);
    double mean_ns = timed > 0 ? timed_ns / timed : ratio_of(now.total_ns, now.timed_calls);
    return (struct running_amounts){.calls = now.calls - before.calls,
                                    .total_ns = finished * mean_ns,
                                    .bytes = now.bytes - before.bytes};
}

static void add_name(struct map *by_name, const struct watch *watch, size_t index) {
    const struct watched_name *watched = &watch->names.items[index];
    struct running_amounts whole = amounts_at(&watch->now, index), recent = recent_of(watch, index);
    if (whole.calls <= 0)
        return;
    bool added = false;
    struct board_row *row =
        memory_check(map_put(by_name, watched->name, strlen(watched->name), sizeof *row, &added));
    if (added)
        *row = EMPTY_ROW;
    row->is_transfer = watched->kind == OPERATION_COPY || watched->kind == OPERATION_MEMSET;
    running_amounts_add(&row->whole, &whole);
    add_known(&row->total_ns,
              (whole.calls - whole.pending_calls) * ratio_of(whole.total_ns, whole.timed_calls));
    if (watch->state != WATCH_RUNNING)
        return;
    double seconds = period_ns(watch) / (double)NS_PER_S;
    add_known(&row->load, ratio_of(recent.total_ns, period_ns(watch)));
    add_known(&row->calls_a_second, ratio_of(recent.calls, seconds));
    add_known(&row->bytes_a_second, ratio_of(recent.bytes, seconds));
}

static void add_row(struct board *board, const char *name, const struct board_row *row) {
    const struct running_amounts *whole = &row->whole;
    if (row->is_transfer) {
        table_add(&board->transfers,
                  VALUES(value_text(name), value_real(whole->bytes),
                         value_real(row->bytes_a_second), value_real(whole->calls),
                         value_real(row->total_ns),
                         value_real(ratio_of(whole->timed_bytes, whole->total_ns))));
        return;
    }
    bool is_estimate =
        whole->timed_calls && whole->timed_calls < whole->calls - whole->pending_calls;
    abbreviations_add(&board->abbreviations, name);
    table_add(&board->kernels,
              VALUES(value_text(name), value_real(row->load), value_real(whole->calls),
                     value_real(row->total_ns),
                     value_real(ratio_of(whole->total_ns, whole->timed_calls)),
                     value_real(row->calls_a_second),
                     value_real(is_estimate ? whole->timed_calls / whole->calls : NAN)));
}

static char *name_of(const struct watch *watch) {
    if (!watch->program)
        return memory_copy_text(basename(watch->path));
    char *name = memory_copy_text(watch->program);
    if (watch->rank != UNKNOWN)
        words_append(&name, " rank %" PRId64, watch->rank);
    else if (watch->pid != UNKNOWN)
        words_append(&name, " %" PRId64, watch->pid);
    return name;
}

struct device_rates {
    double busy_share, estimated_share, calls_a_second, period_ns;
};

/* Busy time is a union if every operation of the period was read as a timed row. */
static struct device_rates device_rates_of(const struct watch *watch, size_t device) {
    struct device_count now = count_at(&watch->now, device);
    struct device_count before = count_at(&watch->before, device);
    double calls = 0, total_ns = NAN;
    for (size_t i = 0; i < watch->names.count; i++) {
        if (watch->names.items[i].device == device) {
            calls += recent_of(watch, i).calls;
            add_known(&total_ns, recent_of(watch, i).total_ns);
        }
    }
    struct device_rates row = {NAN, NAN, NAN, period_ns(watch)};
    if (watch->state == WATCH_RUNNING)
        row.calls_a_second = ratio_of(calls * (double)NS_PER_S, row.period_ns);
    if (now.row_count > 0 && now.row_count - before.row_count == calls &&
        now.late_count == before.late_count) {
        double counted_ns = (double)(watch->now.frontier_ns - watch->before.frontier_ns);
        row.period_ns = counted_ns > 0 ? counted_ns : NAN;
        row.busy_share = ratio_of((double)(now.busy_ns - before.busy_ns), row.period_ns);
    } else {
        row.estimated_share = ratio_of(MIN(row.period_ns, total_ns), row.period_ns);
    }
    return row;
}

static void add_session(struct board *board, const struct watch *watch) {
    static const struct watched_device NO_DEVICE = {UNKNOWN, UNKNOWN, UNKNOWN,
                                                    .utilization = UNKNOWN};
    char *name = name_of(watch);
    for (size_t i = 0; i < MAX(watch->devices.count, 1); i++) {
        const struct watched_device *device =
            watch->devices.count ? &watch->devices.items[i] : &NO_DEVICE;
        struct device_rates row = device_rates_of(watch, i);
        table_add(
            &board->sessions,
            VALUES(value_text(name), value_text(STATES[watch->state]), value_real(row.busy_share),
                   value_real(row.estimated_share), value_integer(device->live_bytes),
                   value_integer(device->number), value_real(row.calls_a_second),
                   value_integer(device->peak_bytes),
                   value_integer(watch->state == WATCH_RUNNING ? device->utilization : UNKNOWN),
                   value_text(watch->timing_mode), value_real(row.period_ns),
                   value_text(watch->host)));
    }
    free(name);
}

/* Returns whether any session has one. */
static bool add_oldest(struct board *board, struct watch *const *watches, size_t count,
                       bool of_calls) {
    const struct watch *owner = NULL;
    struct unfinished oldest = {0};
    for (size_t i = 0; i < count; i++) {
        struct unfinished own = of_calls ? watches[i]->oldest_call : watches[i]->oldest_operation;
        if (own.name && (!owner || own.age_ns > oldest.age_ns)) {
            owner = watches[i];
            oldest = own;
        }
    }
    if (!owner)
        return false;
    char *process = name_of(owner), *name = abbreviate(oldest.name);
    ARRAY_PUSH(board->alerts,
               memory_format("%s: %s, for %s, in %s",
                             of_calls ? "Longest open call" : "Oldest unfinished", name,
                             words_duration((double)oldest.age_ns).text, process));
    free(process);
    free(name);
    return true;
}

static void add_alerts(struct board *board, struct watch *const *watches, size_t count) {
    const struct watch *unreadable = NULL;
    double dropped = 0;
    bool is_tracked = false;
    for (size_t i = 0; i < count; i++) {
        const char *mode = watches[i]->timing_mode;
        is_tracked |= !mode || strcmp(mode, "off") != 0;
        dropped += (double)MAX(watches[i]->dropped_count, 0);
        if (!unreadable && watches[i]->state == WATCH_UNREADABLE)
            unreadable = watches[i];
    }
    if (!add_oldest(board, watches, count, false) && count)
        ARRAY_PUSH(board->alerts, memory_format("Oldest unfinished: %s",
                                                is_tracked ? "none" : "not known with timing off"));
    add_oldest(board, watches, count, true);
    if (dropped > 0)
        ARRAY_PUSH(board->alerts, memory_format("Dropped: %s counted, but not timed",
                                                words_counted(dropped, "operation").text));
    if (unreadable)
        ARRAY_PUSH(board->alerts, memory_copy_text(unreadable->failure.message));
}

static char *summary_of(struct watch *const *watches, size_t count) {
    if (!count)
        return memory_copy_text("waiting for a session to appear");
    char *summary = memory_copy_text(words_counted((double)count, "session").text);
    const char *separator = ":";
    for (size_t state = 0; state < COUNT_OF(STATES); state++) {
        double found = 0;
        for (size_t i = 0; i < count; i++)
            found += watches[i]->state == state;
        if (found > 0) {
            words_append(&summary, "%s %s %s", separator, words_count(found).text, STATES[state]);
            separator = ",";
        }
    }
    return summary;
}

struct board board_of(struct watch *const *watches, size_t count, const char *order) {
    struct board board = {.summary = summary_of(watches, count),
                          .sessions = {TABLE_COLUMNS(SESSIONS)},
                          .kernels = {TABLE_COLUMNS(KERNELS)},
                          .transfers = {TABLE_COLUMNS(TRANSFERS)}};
    struct map by_name = {0};
    for (size_t i = 0; i < count; i++) {
        add_session(&board, watches[i]);
        for (size_t name_index = 0; name_index < watches[i]->names.count; name_index++)
            add_name(&by_name, watches[i], name_index);
    }
    MAP_EACH (struct board_row, row, &by_name)
        add_row(&board, map_key(row), row);
    map_clear(&by_name);
    const char *const tie_breaks[] = {"calls", "calls/s", "total", order};
    for (size_t i = 0; i < COUNT_OF(tie_breaks); i++)
        table_sort(&board.kernels, 0, tie_breaks[i]);
    table_sort(&board.transfers, 0, "bytes");
    add_alerts(&board, watches, count);
    return board;
}

void board_clear(struct board *board) {
    free(board->summary);
    ARRAY_FREE_WITH_ITEMS(board->alerts);
    table_clear(&board->sessions);
    table_clear(&board->kernels);
    table_clear(&board->transfers);
    abbreviations_clear(&board->abbreviations);
}
