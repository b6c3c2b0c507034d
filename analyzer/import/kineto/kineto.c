/* The half of kineto.h that knows the file: its sections, its metadata and its processes. */
#include "analyzer/import/kineto/kineto.h"

#include "analyzer/import/kineto/device_keys.h"
#include "analyzer/import/kineto/kineto.sql.h"
#include "analyzer/import/read/decimal.h"

#include <string.h>

struct reader {
    struct stage *stage;
    bool is_trace; /* It has a traceEvents array, or an event. */
    int64_t events;
};

/* Kineto's names for the fields of `struct device_limits`. */
static const struct {
    const char *key;
    size_t offset;
} DEVICE_KEYS[] = {
#define KEY(key, field) {key, offsetof(struct device_limits, field)},
    KINETO_DEVICE_KEYS(KEY) KEY("maxSharedMemoryPerMultiProcessor", shared_bytes_per_multiprocessor)
#undef KEY
};

static bool is_event(const struct json_record *record) {
    return !record->section || strcmp(record->section, "traceEvents") == 0;
}

/* A field of a section's record, or of an event's "args". */
static const char *field(const struct json_record *record, const char *key) {
    char inner[64] = "args.";
    strncat(inner, key, sizeof inner - sizeof "args.");
    return json_record_text(record, is_event(record) ? inner : key);
}

static void take_integer(const struct json_record *record, const char *key, int64_t *into) {
    int64_t value = decimal_scaled(field(record, key), 0);
    if (value != UNKNOWN)
        *into = value;
}

static void add_device(struct stage *stage, int64_t process, const struct json_record *record) {
    int64_t id = UNKNOWN;
    take_integer(record, "id", &id);
    if (id == UNKNOWN)
        return;
    struct staged_device *device = stage_device(stage, process, id);
    stage_set_text(&device->name, field(record, "name"));
    stage_set_text(&device->uuid, field(record, "uuid"));
    for (size_t i = 0; i < COUNT_OF(DEVICE_KEYS); i++)
        take_integer(record, DEVICE_KEYS[i].key,
                     (int64_t *)((char *)&device->limits + DEVICE_KEYS[i].offset));
}

static void take_time(const struct json_record *record, const char *key, int64_t *into) {
    if (stage_holds_time(decimal_scaled(field(record, key), 0)))
        take_integer(record, key, into);
}

static void add_exported_session(struct staged_process *process, const struct json_record *record) {
    static const char *const SOURCES[] = {"recorded", "nsys", "ncu"};
    const char *source = field(record, "source");
    process->exported = true;
    for (size_t i = 0; source && i < COUNT_OF(SOURCES); i++)
        if (strcmp(source, SOURCES[i]) == 0)
            process->source = SOURCES[i];
    take_time(record, "start_ns", &process->start_ns);
    take_time(record, "end_ns", &process->end_ns);
    take_time(record, "clock_shift_ns", &process->clock_shift_ns);
    stage_set_text(&process->command, field(record, "command"));
    stage_set_text(&process->host, field(record, "host"));
    stage_set_text(&process->accelerator_type, field(record, "accelerator_type"));
    stage_set_text(&process->timing_mode, field(record, "timing_mode"));
    take_integer(record, "process_id", &process->pid);
    take_integer(record, "rank", &process->rank);
    take_integer(record, "world_size", &process->world_size);
    take_integer(record, "driver_version", &process->driver_version);
    take_integer(record, "epoch_offset_ns", &process->epoch_offset_ns);
    take_integer(record, "clean_exit", &process->clean_exit);
}

static void add_metadata(struct stage *stage, const char *name, const struct json_record *record) {
    int64_t pid = MAX(kineto_identity(record, "pid"), 0);
    if (strcmp(name, "warpline_device") == 0)
        add_device(stage, pid, record);
    else if (strcmp(name, "warpline_session") == 0)
        add_exported_session(stage_process(stage, pid), record);
    else if (strcmp(name, "process_name") == 0 && !stage_process(stage, pid)->exported)
        stage_set_text(&stage_process(stage, pid)->command, json_record_text(record, "args.name"));
}

static void add_section(struct stage *stage, const struct json_record *record) {
    struct staged_process *all = stage_process(stage, ANY_PROCESS);
    const char *section = record->section;
    if (strcmp(section, "deviceProperties") == 0) {
        add_device(stage, ANY_PROCESS, record);
    } else if (strcmp(section, "distributedInfo") == 0) {
        take_integer(record, "rank", &all->rank);
        take_integer(record, "world_size", &all->world_size);
    } else if (strcmp(section, "baseTimeNanoseconds") == 0) {
        take_integer(record, "", &all->epoch_offset_ns);
    } else if (strcmp(section, "cuda_driver_version") == 0) {
        take_integer(record, "", &all->driver_version);
    } else if (strcmp(section, "host_name") == 0) {
        stage_set_text(&all->host, json_record_text(record, ""));
    } else if (strcmp(section, "hip_runtime_version") == 0) {
        stage_set_text(&all->accelerator_type, "ROCm");
    }
}

static bool take_record(void *context, const struct json_record *record, struct error *error) {
    struct reader *reader = context;
    if (!is_event(record)) {
        add_section(reader->stage, record);
        return true;
    }
    const char *phase = json_record_text(record, "ph"), *name = json_record_text(record, "name");
    reader->is_trace |= phase || (record->section && !record->fields.count);
    reader->events += phase != NULL;
    if (phase && *phase == 'M' && name)
        add_metadata(reader->stage, name, record);
    return kineto_add_event(reader->stage, record, error);
}

/* The "pid" of a GPU event is its device, and some host events carry a stray one. */
static void settle_processes(struct stage *stage) {
    stage_flush(stage);
    session_script(stage->store, SQL_FIND_KINETO_PROCESSES);
    MAP_EACH (struct staged_process, process, &stage->processes)
        if (process->exported)
            session_insert(stage->store, "owners",
                           VALUES(value_integer(*(const int64_t *)map_key(process))));
    session_script(stage->store, SQL_CHOOSE_KINETO_PROCESS);
    bool several = session_run(stage->store, SQL_COUNT_KINETO_PROCESSES, NO_VALUES) > 1;
    session_script(stage->store, several ? SQL_SHARE_OUT_TRACKS : SQL_GIVE_ALL_TO_ONE_PROCESS);
    sqlite3_stmt *row = session_query(stage->store, SQL_LIST_KINETO_PROCESSES, NO_VALUES);
    while (session_step(stage->store, row)) {
        struct staged_process *process = stage_process(stage, column_integer(row, 0));
        if (process->pid == UNKNOWN && !process->exported && column_integer(row, 0) > 0)
            process->pid = column_integer(row, 0);
    }
}

bool kineto_read(struct input *input, struct stage *stage, struct error *error) {
    struct reader reader = {.stage = stage};
    stage->source = "kineto";
    if (!json_records_read(input, take_record, &reader, &stage->cut_off, error))
        return false;
    if (stage->cut_off && !reader.events)
        return error_set(error, "%s: line %lld, byte %lld: the JSON is cut off before any event",
                         input->path, (long long)input->line, (long long)input->offset);
    if (!reader.is_trace)
        return error_set(error, "%s: JSON, but not a PyTorch trace: it has no traceEvents array",
                         input->path);
    settle_processes(stage);
    return true;
}
