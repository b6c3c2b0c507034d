#include "analyzer/import/staging/staging.h"

#include "analyzer/analysis/shape_columns.h"
#include "analyzer/import/staging/staging.sql.h"
#include "schema/format.h"

#include <stdio.h>
#include <string.h>

enum {
    HOST_COLUMNS = 8,
    DEVICE_COLUMNS = 10,
    ROWS_IN_BATCH = 256,
    MOST_CACHED = 1 << 14,
    MOST_CACHED_TEXT_BYTES = 4096,
};

/* The year 2096, and as far before 1970 as leaves every difference in range. */
static const int64_t LATEST_NS = 4000000000 * NS_PER_S, EARLIEST_NS = -500000000 * NS_PER_S;

struct stage *stage_new(const char *subject, struct error *error) {
    struct session *store = session_scratch(subject, error);
    if (!store)
        return NULL;
    for (size_t i = 0; format_table(i); i++)
        layout_create(store, format_table(i));
    session_script(store, SQL_CREATE_STAGE);
    struct stage *stage = memory_zeroed(1, sizeof *stage);
    stage->store = store;
    return stage;
}

void stage_free(struct stage *stage) {
    if (!stage)
        return;
    MAP_EACH (struct staged_process, process, &stage->processes) {
        free(process->command);
        free(process->host);
        free(process->accelerator_type);
        free(process->timing_mode);
    }
    MAP_EACH (struct staged_device, device, &stage->devices) {
        free(device->name);
        free(device->uuid);
    }
    map_clear(&stage->processes);
    map_clear(&stage->devices);
    map_clear(&stage->texts);
    map_clear(&stage->activities);
    ARRAY_FREE_WITH_ITEMS(stage->warnings);
    ARRAY_FREE(stage->host_rows);
    ARRAY_FREE(stage->device_rows);
    session_close(stage->store);
    free(stage);
}

struct staged_process *stage_process(struct stage *stage, int64_t process) {
    bool added = false;
    struct staged_process *found =
        memory_check(map_put(&stage->processes, &process, sizeof process, sizeof *found, &added));
    if (added)
        found->pid = found->rank = found->world_size = found->driver_version =
            found->epoch_offset_ns = found->clean_exit = found->start_ns = found->end_ns = UNKNOWN;
    return found;
}

struct staged_device *stage_device(struct stage *stage, int64_t process, int64_t device) {
    const int64_t key[] = {process, device};
    bool added = false;
    struct staged_device *found =
        memory_check(map_put(&stage->devices, key, sizeof key, sizeof *found, &added));
    if (added)
        found->limits = device_limits_unknown();
    return found;
}

const struct staged_device *stage_find_device(const struct stage *stage, int64_t process,
                                              int64_t device) {
    const int64_t own[] = {process, device}, shared[] = {ANY_PROCESS, device};
    const struct staged_device *found = map_get(&stage->devices, own, sizeof own);
    return found ? found : map_get(&stage->devices, shared, sizeof shared);
}

void stage_set_text(char **field, const char *text) {
    if (!text || !*text)
        return;
    free(*field);
    *field = memory_copy_text(text);
}

bool stage_holds_time(int64_t time_ns) {
    return time_ns >= EARLIEST_NS && time_ns <= LATEST_NS;
}

static bool holds_interval(int64_t start_ns, int64_t duration_ns) {
    return stage_holds_time(start_ns) && duration_ns >= 0 && duration_ns <= LATEST_NS - start_ns;
}

struct device_event stage_blank_event(enum operation_kind kind) {
    return (struct device_event){
        .activity = {.kind = kind, .device = UNKNOWN, .shape = launch_shape_unknown()},
        .process = ANY_PROCESS,
        .stream = UNKNOWN,
        .start_ns = UNKNOWN,
        .duration_ns = UNKNOWN,
        .bytes = UNKNOWN,
    };
}

void stage_flush(struct stage *stage) {
    session_insert_many(stage->store, "host_events", stage->host_rows.items, HOST_COLUMNS,
                        stage->host_rows.count / HOST_COLUMNS);
    session_insert_many(stage->store, "device_events", stage->device_rows.items, DEVICE_COLUMNS,
                        stage->device_rows.count / DEVICE_COLUMNS);
    stage->host_rows.count = stage->device_rows.count = 0;
}

void stage_finish(struct stage *stage) {
    stage_flush(stage);
    if (stage->cut_off)
        ARRAY_PUSH(stage->warnings,
                   memory_copy_text("The file is cut off. What it holds was imported, "
                                    "but GPU work or its launch calls may be missing."));
    if (stage->untimed_operations)
        ARRAY_PUSH(stage->warnings,
                   memory_format("Operations whose times are missing or impossible are kept as "
                                 "untimed: %lld in the file.",
                                 (long long)stage->untimed_operations));
    if (stage->unusable_events)
        ARRAY_PUSH(stage->warnings,
                   memory_format("Host events whose times are missing or impossible are left out: "
                                 "%lld in the file.",
                                 (long long)stage->unusable_events));
}

static void count_event(struct stage *stage) {
    if (++stage->events % ROWS_IN_BATCH == 0)
        stage_flush(stage);
}

void stage_host_event(struct stage *stage, const struct host_event *event) {
    bool open = event->duration_ns == UNKNOWN && event->kind != HOST_CALL;
    if (!holds_interval(event->start_ns, open ? 0 : event->duration_ns)) {
        stage->unusable_events++;
        return;
    }
    int64_t name_id = store_name(stage->store, event->name ? event->name : "(unnamed)");
    const int64_t row[HOST_COLUMNS] = {
        event->process,
        event->kind,
        name_id,
        event->thread,
        event->start_ns,
        event->duration_ns,
        MAX(event->correlation, 0),
        event->result,
    };
    for (size_t i = 0; i < HOST_COLUMNS; i++)
        ARRAY_PUSH(stage->host_rows, value_integer(row[i]));
    count_event(stage);
}

static int64_t add_activity(struct stage *stage, const struct device_event *event) {
    static const char *const LABELS[] = {"(unnamed)", "memcpy", "memset", "graph"};
    struct activity_row activity = event->activity;
    const char *name = event->name ? event->name : LABELS[activity.kind];
    char label[32];
    if (!event->name && activity.direction) {
        snprintf(label, sizeof label, "%s %s", name, activity.direction);
        name = label;
    }
    activity.name_id = store_name(stage->store, name);
    activity.symbol_id = store_name(stage->store, event->symbol);
    return store_activity(stage->store, &activity);
}

void stage_device_event(struct stage *stage, const struct device_event *event) {
    bool timed = holds_interval(event->start_ns, event->duration_ns);
    stage->untimed_operations += !timed && !event->flags_complete;
    const int64_t row[DEVICE_COLUMNS] = {
        event->process,
        add_activity(stage, event),
        MAX(event->correlation, 0),
        event->stream,
        timed ? event->start_ns : UNKNOWN,
        timed ? event->duration_ns : UNKNOWN,
        event->bytes < 0 ? UNKNOWN : event->bytes,
        event->flags,
        event->result,
        event->flags_complete,
    };
    for (size_t i = 0; i < DEVICE_COLUMNS; i++)
        ARRAY_PUSH(stage->device_rows, value_integer(row[i]));
    count_event(stage);
}

int64_t stage_counter_launch(struct stage *stage, const struct device_event *event) {
    int64_t launch =
        session_insert(stage->store, "counter_launches",
                       VALUES(value_id(0), value_id(add_activity(stage, event)),
                              value_integer(event->duration_ns), value_text(stage->source)));
    session_insert(stage->store, "counter_processes",
                   VALUES(value_id(launch), value_integer(event->process)));
    return launch;
}

void stage_counter(struct stage *stage, int64_t launch, const char *metric, double value,
                   const char *unit) {
    session_insert(
        stage->store, "counters",
        VALUES(value_id(launch), value_text(metric), value_real(value), value_text(unit)));
}

void stage_memory_level(struct stage *stage, int64_t process, int64_t device, int64_t time_ns,
                        int64_t live_bytes) {
    if (stage_holds_time(time_ns) && device != UNKNOWN && live_bytes >= 0)
        session_insert(stage->store, "level_events",
                       VALUES(value_integer(process), value_integer(device), value_integer(time_ns),
                              value_integer(live_bytes)));
}

void stage_memory_event(struct stage *stage, const struct memory_event *event) {
    if (stage_holds_time(event->time_ns) && event->device != UNKNOWN && event->bytes >= 0)
        session_insert(stage->store, "memory_events",
                       VALUES(value_integer(event->process), value_text(event->kind),
                              value_integer(event->device), value_integer(event->address),
                              value_integer(event->time_ns), value_integer(event->bytes)));
}

/* Room for an id's value. The oldest goes when the cache is full. */
static void *cache(struct map *map, int64_t id, size_t size) {
    if (map_count(map) >= MOST_CACHED)
        map_remove(map, map_first(map));
    return memory_check(map_put(map, &id, sizeof id, size, NULL));
}

const char *stage_text(struct stage *stage, int64_t name_id) {
    const char *text = map_get(&stage->texts, &name_id, sizeof name_id);
    if (text)
        return text;
    sqlite3_stmt *row = session_query(stage->store, SQL_GET_STAGED_TEXT, VALUES(value_id(name_id)));
    text = session_step(stage->store, row) ? column_text(row, 0) : "";
    size_t size = strlen(text) + 1;
    if (size > MOST_CACHED_TEXT_BYTES)
        return text;
    text = memcpy(cache(&stage->texts, name_id, size), text, size);
    sqlite3_reset(row);
    return text;
}

const char *stage_direction(const char *text) {
    static const char *const DIRECTIONS[] = {
        "HtoD", "DtoH", "DtoD", "HtoH",  "PtoP",     "HtoA",     "AtoH",
        "AtoA", "AtoD", "DtoA", "mixed", "UVM_HtoD", "UVM_DtoH", "UVM_DtoD",
    };
    for (size_t i = 0; text && i < COUNT_OF(DIRECTIONS); i++)
        if (strcmp(text, DIRECTIONS[i]) == 0)
            return DIRECTIONS[i];
    return "unknown";
}

static enum memory_kind memory_kind_named(const char *name) {
    for (enum memory_kind kind = MEMORY_PAGEABLE; name && kind <= MEMORY_ARRAY; kind++)
        if (strcmp(name, memory_kind_name(kind)) == 0)
            return kind;
    return MEMORY_UNKNOWN;
}

const struct activity_row *stage_activity(struct stage *stage, int64_t activity_id) {
    struct activity_row *activity = map_get(&stage->activities, &activity_id, sizeof activity_id);
    if (activity)
        return activity;
    activity = cache(&stage->activities, activity_id, sizeof *activity);
    sqlite3_stmt *row =
        session_query(stage->store, SQL_GET_STAGED_ACTIVITY, VALUES(value_id(activity_id)));
    while (session_step(stage->store, row)) {
        activity->kind = sqlite3_column_int(row, 0);
        activity->device = column_integer(row, 1);
        activity->name_id = sqlite3_column_int64(row, 2);
        activity->symbol_id = sqlite3_column_int64(row, 3);
        activity->graph_id = sqlite3_column_int64(row, 4);
        activity->shape = column_launch_shape(row, 5);
        activity->direction = column_text(row, 14) ? stage_direction(column_text(row, 14)) : NULL;
        activity->source_memory = memory_kind_named(column_text(row, 15));
        activity->target_memory = memory_kind_named(column_text(row, 16));
    }
    return activity;
}
