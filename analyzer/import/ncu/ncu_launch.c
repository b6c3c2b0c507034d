/* The half of ncu.h that turns cells into launches, devices and counters. */
#include "analyzer/import/ncu/ncu.h"

#include "analyzer/import/ncu/ncu.sql.h"
#include "analyzer/import/ncu/ncu_metric.h"
#include "analyzer/import/read/local_number.h"

#include <math.h>
#include <string.h>

struct counter {
    double value;
    bool rounded; /* Printed as "4.10 Kbyte". */
    char unit[NCU_UNIT_SIZE];
};

struct launch {
    struct device_event event;
    struct staged_device *device;
    struct map counters; /* metric -> struct counter */
};

struct damage {
    int64_t cells;
    char *first;
};

static const struct {
    const char *metric;
    size_t offset;
} DEVICE_METRICS[] = {
#define ATTRIBUTE(name, field)                                                                     \
    { "device__attribute_" name, offsetof(struct device_limits, field) }
    ATTRIBUTE("compute_capability_major", compute_major),
    ATTRIBUTE("compute_capability_minor", compute_minor),
    ATTRIBUTE("multiprocessor_count", multiprocessors),
    ATTRIBUTE("warp_size", warp_size),
    ATTRIBUTE("max_threads_per_block", max_threads_per_block),
    ATTRIBUTE("max_threads_per_multiprocessor", max_threads_per_multiprocessor),
    ATTRIBUTE("max_registers_per_block", registers_per_block),
    ATTRIBUTE("max_registers_per_multiprocessor", registers_per_multiprocessor),
    ATTRIBUTE("max_shared_memory_per_block", shared_bytes_per_block),
    ATTRIBUTE("max_shared_memory_per_block_optin", shared_bytes_per_block_optin),
    ATTRIBUTE("max_shared_memory_per_multiprocessor", shared_bytes_per_multiprocessor),
    ATTRIBUTE("reserved_shared_memory_per_block", reserved_shared_bytes_per_block),
    ATTRIBUTE("total_memory", memory_bytes),
    ATTRIBUTE("l2_cache_size", l2_bytes),
    ATTRIBUTE("clock_rate", clock_khz),
#undef ATTRIBUTE
};

static double real(const struct launch *launch, const char *metric) {
    const struct counter *counter = map_get(&launch->counters, metric, strlen(metric));
    return counter ? counter->value : NAN;
}

static double exact(const struct launch *launch, const char *metric) {
    const struct counter *counter = map_get(&launch->counters, metric, strlen(metric));
    return counter && !counter->rounded ? counter->value : NAN;
}

static void take_whole(double value, int64_t *into) {
    if (value >= 0 && value < 0x1p62)
        *into = llround(value);
}

/* "(256, 1, 1)" */
static void take_dimensions(const char *text, int64_t *sizes) {
    int64_t read[3];
    for (int axis = 0; axis < 3; axis++) {
        char *end = NULL;
        read[axis] = strtoll(text + strspn(text, "(,; "), &end, 10);
        if (read[axis] < 1)
            return;
        text = end;
    }
    memcpy(sizes, read, sizeof read);
}

static void describe_shape(struct launch *launch, const char *grid, const char *block) {
    static const char *const GRID[] = {"launch__grid_dim_x", "launch__grid_dim_y",
                                       "launch__grid_dim_z"};
    static const char *const BLOCK[] = {"launch__block_dim_x", "launch__block_dim_y",
                                        "launch__block_dim_z"};
    struct launch_shape *shape = &launch->event.activity.shape;
    for (int axis = 0; axis < 3; axis++) {
        take_whole(real(launch, GRID[axis]), &shape->grid[axis]);
        take_whole(real(launch, BLOCK[axis]), &shape->block[axis]);
    }
    take_dimensions(grid, shape->grid);
    take_dimensions(block, shape->block);
    take_whole(real(launch, "launch__registers_per_thread"), &shape->registers);
    take_whole(exact(launch, "launch__shared_mem_per_block_static"), &shape->static_shared_bytes);
    take_whole(exact(launch, "launch__shared_mem_per_block_dynamic"), &shape->dynamic_shared_bytes);
}

static void describe_device(struct launch *launch, const char *capability) {
    enum { TRANSFERS_PER_CLOCK = 2, BITS_PER_BYTE = 8 };
    struct device_limits *limits = &launch->device->limits;
    double tenths = NAN;
    if (local_number_read(capability, 0, 1, &tenths) == NUMBER_READ && tenths >= 10 &&
        tenths < 1000) {
        limits->compute_major = (int64_t)tenths / 10;
        limits->compute_minor = (int64_t)tenths % 10;
    }
    take_whole(real(launch, "launch__sm_count"), &limits->multiprocessors);
    for (size_t i = 0; i < COUNT_OF(DEVICE_METRICS); i++)
        take_whole(real(launch, DEVICE_METRICS[i].metric),
                   (int64_t *)((char *)limits + DEVICE_METRICS[i].offset));
    take_whole(real(launch, "device__attribute_memory_clock_rate") * 1000 * TRANSFERS_PER_CLOCK *
                   real(launch, "device__attribute_global_memory_bus_width") / BITS_PER_BYTE,
               &limits->memory_bytes_per_second);
}

static bool is_count(const char *metric, const char *unit, int exponent) {
    const char *dot = strrchr(metric, '.');
    return dot && strcmp(dot, ".sum") == 0 && exponent == 0 && *unit;
}

static bool read_cell(struct launch *launch, sqlite3_stmt *row, unsigned marks,
                      struct damage *damage, struct error *error) {
    const char *metric = column_text(row, 0), *text = column_text(row, 2);
    long long line = column_integer(row, 3);
    struct counter counter;
    int exponent = ncu_metric_base_unit(column_text(row, 1), counter.unit);
    if (is_count(metric, counter.unit, exponent) && !strstr(text, ".000"))
        marks = strchr(text, '.') ? MARK_COMMA : MARK_POINT;
    enum number_status status = local_number_read(text, marks, exponent, &counter.value);
    if (status == NUMBER_AMBIGUOUS)
        return error_set(error,
                         "line %lld: %s is '%s', and the file does not show which of point and "
                         "comma is its decimal mark; import the CSV as ncu wrote it",
                         line, metric, text);
    counter.rounded = exponent > 0 && (int)(strlen(text) - strcspn(text, ".,")) <= exponent;
    if (status == NUMBER_READ)
        *(struct counter *)memory_check(
            map_put(&launch->counters, metric, strlen(metric), sizeof counter, NULL)) = counter;
    else if (strcmp(metric, "device__attribute_display_name") == 0)
        stage_set_text(&launch->device->name, text);
    else if (*counter.unit && strpbrk(text, "0123456789#") && !damage->cells++)
        damage->first = memory_format("'%.40s' on line %lld", text, line);
    return true;
}

static bool stage_launch(struct stage *stage, sqlite3_stmt *row, unsigned marks,
                         struct damage *damage, struct error *error) {
    struct launch launch = {.event = stage_blank_event(OPERATION_KERNEL)};
    launch.event.process = column_integer(row, 1);
    launch.event.name = column_text(row, 2);
    launch.event.activity.device = MAX(column_integer(row, 3), 0);
    launch.device = stage_device(stage, launch.event.process, launch.event.activity.device);
    sqlite3_stmt *cell =
        session_query(stage->store, SQL_LIST_NCU_CELLS, VALUES(value_id(column_integer(row, 0))));
    bool ok = true;
    while (ok && session_step(stage->store, cell))
        ok = read_cell(&launch, cell, marks, damage, error);
    describe_shape(&launch, column_text(row, 4), column_text(row, 5));
    describe_device(&launch, column_text(row, 6));
    take_whole(real(&launch, "gpu__time_duration.sum"), &launch.event.duration_ns);
    int64_t id = stage_counter_launch(stage, &launch.event);
    MAP_EACH (struct counter, counter, &launch.counters)
        stage_counter(stage, id, map_key(counter), counter->value,
                      *counter->unit ? counter->unit : NULL);
    map_clear(&launch.counters);
    return ok;
}

bool ncu_stage_launches(struct stage *stage, unsigned marks, struct error *error) {
    struct damage damage = {0};
    bool ok = true;
    sqlite3_stmt *row = session_query(stage->store, SQL_LIST_NCU_LAUNCHES, NO_VALUES);
    while (ok && session_step(stage->store, row))
        ok = stage_launch(stage, row, marks, &damage, error);
    if (damage.cells)
        ARRAY_PUSH(stage->warnings,
                   memory_format("Values that are not numbers are left out: %lld, such as %s.",
                                 (long long)damage.cells, damage.first));
    free(damage.first);
    return ok;
}
