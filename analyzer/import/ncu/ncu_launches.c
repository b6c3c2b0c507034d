#include "analyzer/import/ncu/ncu_launches.h"

#include "analyzer/import/ncu/ncu_launches.sql.h"
#include "analyzer/import/ncu/ncu_metric.h"
#include "analyzer/import/ncu/ncu_rows.h"
#include "analyzer/import/read/local_number.h"
#include "analyzer/text/width.h"

#include <math.h>
#include <string.h>

struct ncu_counter {
    double value;
    bool rounded; /* Printed as "4.10 Kbyte". */
    char unit[NCU_UNIT_SIZE];
};

struct ncu_launch {
    struct device_event event;
    struct staged_device *device;
    struct map counters; /* metric -> struct counter */
};

struct unreadable_cells {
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

static double real(const struct ncu_launch *launch, const char *metric) {
    const struct ncu_counter *counter = map_get(&launch->counters, metric, strlen(metric));
    return counter ? counter->value : NAN;
}

static double exact(const struct ncu_launch *launch, const char *metric) {
    const struct ncu_counter *counter = map_get(&launch->counters, metric, strlen(metric));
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

static void describe_shape(struct ncu_launch *launch, const char *grid, const char *block) {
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

static void describe_device(struct ncu_launch *launch, const char *capability) {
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

static bool read_cell(struct ncu_launch *launch, const struct ncu_cell_row *cell, unsigned marks,
                      struct unreadable_cells *unreadable, struct error *error) {
    const char *metric = cell->metric, *text = cell->text;
    long long line = cell->line;
    struct ncu_counter counter;
    int exponent = ncu_metric_base_unit(cell->unit, counter.unit);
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
        *(struct ncu_counter *)memory_check(
            map_put(&launch->counters, metric, strlen(metric), sizeof counter, NULL)) = counter;
    else if (strcmp(metric, "device__attribute_display_name") == 0)
        staging_set_text(&launch->device->name, text);
    else if (*counter.unit && strpbrk(text, "0123456789#") && !unreadable->cells++)
        unreadable->first = memory_format("'%.*s' on line %lld", width_head(text, 40), text, line);
    return true;
}

static bool add_launch(struct staging *staging, const struct ncu_launch_row *row, unsigned marks,
                       struct unreadable_cells *unreadable, struct error *error) {
    struct ncu_launch launch = {.event = staging_blank_event(OPERATION_KERNEL)};
    launch.event.process = row->process;
    launch.event.name = row->kernel;
    launch.event.activity.device = MAX(row->device, 0);
    launch.device = staging_device(staging, launch.event.process, launch.event.activity.device);
    bool ok = true;
    FOR_EACH_ROW (staging->database, ncu_cell_row, cell, SQL_WHERE_NCU_CELLS,
                  VALUES(value_id(row->id)))
        ok = ok && read_cell(&launch, &cell, marks, unreadable, error);
    describe_shape(&launch, row->grid, row->block);
    describe_device(&launch, row->capability);
    take_whole(real(&launch, "gpu__time_duration.sum"), &launch.event.duration_ns);
    int64_t id = staging_add_counter_launch(staging, &launch.event);
    MAP_EACH (struct ncu_counter, counter, &launch.counters)
        staging_add_counter(staging, id, map_key(counter), counter->value,
                            *counter->unit ? counter->unit : NULL);
    map_clear(&launch.counters);
    return ok;
}

bool ncu_launches_add(struct staging *staging, unsigned marks, struct error *error) {
    struct unreadable_cells unreadable = {0};
    bool ok = true;
    FOR_EACH_ROW (staging->database, ncu_launch_row, row, SQL_ORDER_NCU_LAUNCHES, NO_VALUES)
        ok = ok && add_launch(staging, &row, marks, &unreadable, error);
    if (unreadable.cells)
        ARRAY_PUSH(staging->warnings,
                   memory_format("Values that are not numbers are left out: %lld, such as %s.",
                                 (long long)unreadable.cells, unreadable.first));
    free(unreadable.first);
    return ok;
}
