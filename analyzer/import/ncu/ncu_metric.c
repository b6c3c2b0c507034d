#include "analyzer/import/ncu/ncu_metric.h"

#include "support/macros.h"
#include "support/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static const char *const LABELS[][2] = {
    {"DRAM Frequency", "dram__cycles_elapsed.avg.per_second"},
    {"SM Frequency", "gpc__cycles_elapsed.avg.per_second"},
    {"Elapsed Cycles", "gpc__cycles_elapsed.max"},
    {"Memory Throughput", "dram__bytes.sum.per_second"},
    {"DRAM Throughput", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"Duration", "gpu__time_duration.sum"},
    {"L1/TEX Cache Throughput", "l1tex__throughput.avg.pct_of_peak_sustained_active"},
    {"L2 Cache Throughput", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"SM Active Cycles", "sm__cycles_active.avg"},
    {"Compute (SM) Throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"Executed Ipc Active", "sm__inst_executed.avg.per_cycle_active"},
    {"Executed Ipc Elapsed", "sm__inst_executed.avg.per_cycle_elapsed"},
    {"Issue Slots Busy", "sm__inst_issued.avg.pct_of_peak_sustained_active"},
    {"Issued Ipc Active", "sm__inst_issued.avg.per_cycle_active"},
    {"SM Busy", "sm__instruction_throughput.avg.pct_of_peak_sustained_active"},
    {"Mem Busy", "gpu__compute_memory_access_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"Max Bandwidth", "gpu__compute_memory_request_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"},
    {"L2 Compression Success Rate", "lts__average_gcomp_input_sector_success_rate.pct"},
    {"L2 Compression Ratio", "lts__average_gcomp_output_sector_compression_achieved_rate.ratio"},
    {"L2 Hit Rate", "lts__t_sector_hit_rate.pct"},
    {"Mem Pipes Busy", "sm__memory_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"One or More Eligible", "smsp__issue_active.avg.pct_of_peak_sustained_active"},
    {"Issued Warp Per Scheduler", "smsp__issue_active.avg.per_cycle_active"},
    {"No Eligible", "smsp__issue_inst0.avg.pct_of_peak_sustained_active"},
    {"Active Warps Per Scheduler", "smsp__warps_active.avg.per_cycle_active"},
    {"Eligible Warps Per Scheduler", "smsp__warps_eligible.avg.per_cycle_active"},
    {"Warp Cycles Per Issued Instruction", "smsp__average_warp_latency_per_inst_issued.ratio"},
    {"Warp Cycles Per Executed Instruction", "smsp__average_warps_active_per_inst_executed.ratio"},
    {"Avg. Active Threads Per Warp", "smsp__thread_inst_executed_per_inst_executed.ratio"},
    {"Avg. Not Predicated Off Threads Per Warp",
     "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"},
    {"Avg. Executed Instructions Per Scheduler", "smsp__inst_executed.avg"},
    {"Executed Instructions", "smsp__inst_executed.sum"},
    {"Avg. Issued Instructions Per Scheduler", "smsp__inst_issued.avg"},
    {"Issued Instructions", "smsp__inst_issued.sum"},
    {"Block Size", "launch__block_size"},
    {"Grid Size", "launch__grid_size"},
    {"Registers Per Thread", "launch__registers_per_thread"},
    {"Shared Memory Configuration Size", "launch__shared_mem_config_size"},
    {"Driver Shared Memory Per Block", "launch__shared_mem_per_block_driver"},
    {"Dynamic Shared Memory Per Block", "launch__shared_mem_per_block_dynamic"},
    {"Static Shared Memory Per Block", "launch__shared_mem_per_block_static"},
    {"Threads", "launch__thread_count"},
    {"Waves Per SM", "launch__waves_per_multiprocessor"},
    {"Block Limit SM", "launch__occupancy_limit_blocks"},
    {"Block Limit Registers", "launch__occupancy_limit_registers"},
    {"Block Limit Shared Mem", "launch__occupancy_limit_shared_mem"},
    {"Block Limit Warps", "launch__occupancy_limit_warps"},
    {"Theoretical Active Warps per SM", "sm__maximum_warps_avg_per_active_cycle"},
    {"Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"},
    {"Achieved Occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
    {"Achieved Active Warps Per SM", "sm__warps_active.avg.per_cycle_active"},
    {"Branch Instructions Ratio", "derived__smsp__inst_executed_op_branch_pct"},
    {"Branch Instructions", "smsp__inst_executed_op_branch.sum"},
    {"Branch Efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct"},
    {"Avg. Divergent Branches", "smsp__sass_branch_targets_threads_divergent.avg"},
    {"# SMs", "launch__sm_count"},
    {"# TPCs", "launch__tpc_count"},
    {"Stack Size", "launch__stack_size"},
    {"Cluster Size", "launch__cluster_size"},
    {"Block Limit Barriers", "launch__occupancy_limit_barriers"},
    /* Older versions. */
    {"SOL DRAM", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"SOL L1/TEX Cache", "l1tex__throughput.avg.pct_of_peak_sustained_active"},
    {"SOL L2 Cache", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"SM [%]", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"Compute (SM) [%]", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
    {"Memory [%]", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"},
    {"L1 Hit Rate", "l1tex__t_sector_hit_rate.pct"},
};

/* Each with its power of ten in nanoseconds. */
static const struct {
    const char *name;
    int exponent;
} TIMES[] = {
    {"ns", 0}, {"nsecond", 0}, {"us", 3}, {"usecond", 3}, {"\xC2\xB5s", 3},
    {"ms", 6}, {"msecond", 6}, {"s", 9},  {"second", 9},
};

enum { NO_TIME = -1, SECOND_EXPONENT = 9 };

char *ncu_metric_name(const char *text, const char *unit) {
    const char *open = strrchr(text, '(');
    if (open && strchr(open, '_') && text[strlen(text) - 1] == ')')
        return memory_check(strndup(open + 1, strlen(open) - 2));
    /* Two sections use this label. */
    if (strcasecmp(text, "Memory Throughput") == 0 && strcmp(unit, "%") == 0)
        text = "Memory [%]";
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        if (strcasecmp(text, LABELS[i][0]) == 0)
            return memory_copy_text(LABELS[i][1]);
    char *name = memory_copy_text(text);
    bool in_capitals = strchr(name, '_') && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
    for (char *c = name; in_capitals && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return name;
}

static int time_exponent(const char *unit) {
    for (size_t i = 0; i < COUNT_OF(TIMES); i++)
        if (strcasecmp(unit, TIMES[i].name) == 0)
            return TIMES[i].exponent;
    return NO_TIME;
}

/* Points `unit` at its base, and returns the power of ten of its prefix. */
static int strip_prefix(const char **unit) {
    static const char PREFIXES[] = "KMGTP";
    static const char *const BASES[][2] = {
        {"byte", "byte"}, {"B", "byte"},        {"hz", "hz"},           {"cycle", "cycle"},
        {"inst", "inst"}, {"sector", "sector"}, {"request", "request"},
    };
    const char *prefix = **unit ? strchr(PREFIXES, **unit & ~0x20) : NULL;
    for (size_t i = 0; i < COUNT_OF(BASES); i++) {
        bool prefixed = prefix && strcasecmp(*unit + 1, BASES[i][0]) == 0;
        if (prefixed || strcasecmp(*unit, BASES[i][0]) == 0) {
            *unit = BASES[i][1];
            return prefixed ? 3 * (int)(prefix - PREFIXES + 1) : 0;
        }
    }
    return 0;
}

int ncu_metric_base_unit(const char *unit, char base[NCU_UNIT_SIZE]) {
    char copy[NCU_UNIT_SIZE / 2];
    snprintf(copy, sizeof copy, "%s", unit);
    char *rest = copy;
    const char *above = strsep(&rest, "/"), *below = rest;
    int exponent = time_exponent(above);
    if (exponent == NO_TIME)
        exponent = strip_prefix(&above);
    else
        above = "ns";
    if (below && time_exponent(below) != NO_TIME) {
        exponent += SECOND_EXPONENT - time_exponent(below);
        below = "s";
    }
    if (below && strcmp(above, "cycle") == 0 && strcmp(below, "s") == 0) {
        above = "hz";
        below = NULL;
    }
    snprintf(base, NCU_UNIT_SIZE, "%s%s%s", above, below ? "/" : "", below ? below : "");
    return exponent;
}
