#include "analyzer/kernel/counters.h"

#include "analyzer/kernel/counters.sql.h"
#include "analyzer/trace/load.h"

#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

/* The figures of a measurement are all the doubles from `duration_ns` to its end. */
#define FIRST_FIGURE offsetof(struct measurement, duration_ns)
enum { FIGURES = (sizeof(struct measurement) - FIRST_FIGURE) / sizeof(double) };

struct pooled {
    struct measurement mean; /* First, so that users of the map see only this. */
    double counts[FIGURES];
};

struct launch {
    struct session *session;
    int64_t id;
};

struct key {
    const char *name;
    int64_t grid[3], block[3];
};

static struct key key_of(const struct activity *activity) {
    struct key key = {.name = activity->name};
    memcpy(key.grid, activity->shape.grid, sizeof key.grid);
    memcpy(key.block, activity->shape.block, sizeof key.block);
    return key;
}

static double or_else(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

/* The metric whose name is `pattern` with `part` for its "%s". */
static double metric(struct launch launch, const char *pattern, const char *part) {
    char name[128];
    snprintf(name, sizeof name, pattern, part);
    sqlite3_stmt *row = session_query(launch.session, SQL_COUNTERS_VALUE,
                                      VALUES(value_integer(launch.id), value_text(name)));
    double value = NAN;
    while (session_step(launch.session, row))
        value = column_real(row, 0);
    return value >= 0 ? value : NAN;
}

static double plain(struct launch launch, const char *name) {
    return metric(launch, "%s", name);
}

/* Atomics count as stores, as they do in the estimate. */
static void read_global(struct launch launch, const char *pattern, double figures[2]) {
    figures[0] = metric(launch, pattern, "ld");
    figures[1] = metric(launch, pattern, "st") + or_else(metric(launch, pattern, "atom"), 0) +
                 or_else(metric(launch, pattern, "red"), 0);
}

static double used_sectors(struct launch launch, const char *operation, double sectors) {
    const char *percent = "smsp__sass_average_data_bytes_per_sector_mem_global_op_%s.pct";
    const char *bytes = "smsp__sass_average_data_bytes_per_sector_mem_global_op_%s.ratio";
    double share = or_else(metric(launch, percent, operation) / 100,
                           metric(launch, bytes, operation) / PTX_SECTOR_BYTES);
    return sectors ? sectors * share : 0;
}

static void read_sectors(struct launch launch, struct measurement *into) {
    read_global(launch, "l1tex__t_requests_pipe_lsu_mem_global_op_%s.sum", into->requests);
    read_global(launch, "l1tex__t_sectors_pipe_lsu_mem_global_op_%s.sum", into->sectors);
    into->all_sectors = or_else(plain(launch, "memory_l2_theoretical_sectors_global"),
                                into->sectors[0] + into->sectors[1]);
    double excess = plain(launch, "derived__memory_l2_theoretical_sectors_global_excessive");
    double used =
        used_sectors(launch, "ld", into->sectors[0]) + used_sectors(launch, "st", into->sectors[1]);
    into->ideal_sectors = or_else(plain(launch, "memory_l2_theoretical_sectors_global_ideal"),
                                  or_else(into->all_sectors - excess, used));
    into->bank_passes = or_else(plain(launch, "memory_l1_wavefronts_shared"),
                                plain(launch, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"));
    into->bank_conflicts = or_else(
        plain(launch, "derived__memory_l1_wavefronts_shared_excessive"),
        or_else(plain(launch, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"),
                plain(launch, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum") +
                    plain(launch, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum")));
}

/* Nsight Compute's own sections collect these as a rate for each cycle. */
static double instructions(struct launch launch, const char *opcode, double cycles) {
    const char *rate = "smsp__sass_thread_inst_executed_op_%s_pred_on.sum.per_cycle_elapsed";
    return or_else(
        metric(launch, "smsp__sass_thread_inst_executed_op_%s_pred_on.sum", opcode),
        or_else(metric(launch, "sm__sass_thread_inst_executed_op_%s_pred_on.sum", opcode),
                metric(launch, rate, opcode) * cycles));
}

static void read_flops(struct launch launch, struct measurement *into) {
    static const char *const OPCODES[][3] = {[PTX_FP16] = {"hadd", "hmul", "hfma"},
                                             [PTX_FP32] = {"fadd", "fmul", "ffma"},
                                             [PTX_FP64] = {"dadd", "dmul", "dfma"}};
    double cycles =
        plain(launch, "smsp__cycles_elapsed.avg.per_second") * into->duration_ns / NS_PER_S;
    into->flops = NAN;
    for (size_t unit = 0; unit < COUNT_OF(OPCODES); unit++) {
        double flops = instructions(launch, OPCODES[unit][0], cycles) +
                       instructions(launch, OPCODES[unit][1], cycles) +
                       2 * instructions(launch, OPCODES[unit][2], cycles);
        into->unit_flops[unit] = or_else(flops, 0);
        into->flops = or_else(or_else(into->flops, 0) + flops, into->flops);
    }
    /* What is left of a tensor-core kernel would say nothing true about it. */
    if (plain(launch, "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active") > 0)
        into->flops = NAN;
}

static void read_memory(struct launch launch, struct measurement *into) {
    into->dram_bytes = or_else(
        plain(launch, "dram__bytes_read.sum") + plain(launch, "dram__bytes_write.sum"),
        or_else(plain(launch, "dram__bytes.sum"),
                plain(launch, "dram__bytes.sum.per_second") * into->duration_ns / NS_PER_S));
    const char *share = "%sthroughput.avg.pct_of_peak_sustained_elapsed";
    into->dram_share =
        or_else(metric(launch, share, "gpu__dram_"), metric(launch, share, "dram__")) / 100;
    into->l1_hit_rate = plain(launch, "l1tex__t_sector_hit_rate.pct") / 100;
    into->l2_hit_rate = plain(launch, "lts__t_sector_hit_rate.pct") / 100;
}

static void pool(struct pooled *into, const struct measurement *one) {
    double means[FIGURES], figures[FIGURES];
    memcpy(means, (char *)&into->mean + FIRST_FIGURE, sizeof means);
    memcpy(figures, (const char *)one + FIRST_FIGURE, sizeof figures);
    for (size_t i = 0; i < FIGURES; i++) {
        if (!into->counts[i])
            means[i] = figures[i];
        if (!isnan(figures[i]))
            means[i] += (figures[i] - means[i]) / ++into->counts[i];
    }
    memcpy((char *)&into->mean + FIRST_FIGURE, means, sizeof means);
    into->mean.launches++;
}

void counters_load(struct analysis *analysis, struct map *measurements) {
    int64_t total_ns = 0;
    sqlite3_stmt *row = session_query(analysis->session, SQL_COUNTERS_LAUNCHES, NO_VALUES);
    while (session_step(analysis->session, row)) {
        struct launch launch = {analysis->session, column_integer(row, 0)};
        const struct activity *activity = analysis_activity(analysis, column_integer(row, 1));
        int64_t duration_ns = load_amount(analysis, column_integer(row, 2), &total_ns);
        if (!activity)
            continue;
        struct measurement one = {.duration_ns = duration_ns > 0 ? (double)duration_ns : NAN};
        read_sectors(launch, &one);
        read_flops(launch, &one);
        read_memory(launch, &one);
        struct key key = key_of(activity);
        struct pooled *pooled =
            memory_check(map_put(measurements, &key, sizeof key, sizeof *pooled, NULL));
        pool(pooled, &one);
        pooled->mean.activity = activity;
        if (duration_ns > 0)
            ARRAY_PUSH(pooled->mean.durations, duration_ns);
    }
}

const struct measurement *counters_find(struct map *measurements, const struct activity *activity) {
    struct key exact = key_of(activity);
    struct key shapeless = {
        activity->name, {UNKNOWN, UNKNOWN, UNKNOWN}, {UNKNOWN, UNKNOWN, UNKNOWN}};
    struct measurement *found = map_get(measurements, &exact, sizeof exact);
    found = found ? found : map_get(measurements, &shapeless, sizeof shapeless);
    if (found)
        found->matches_timeline = true;
    return found;
}

void counters_clear(struct map *measurements) {
    MAP_EACH (struct measurement, measurement, measurements)
        ARRAY_FREE(measurement->durations);
    map_clear(measurements);
}
