/* Describes the views that every session file holds. */
#include "analyzer/tables/definition.h"

static const struct column SESSIONS[] = {
    SESSION_COLUMN,
    {"source", COLUMN_TEXT, NULL, "`recorded`, `kineto`, `xla`, `nsys` or `ncu`"},
    {"command", COLUMN_TEXT, NULL, "The command line, or what the trace says of it"},
    {"host", COLUMN_TEXT, NULL, "The machine's name"},
    {"pid", COLUMN_INTEGER, NULL, "The process id"},
    {"rank", COLUMN_INTEGER, NULL, "Its rank in a distributed job"},
    {"world_size", COLUMN_INTEGER, NULL, "The number of ranks"},
    {"start_time", COLUMN_TIME, NULL, "When the session began"},
    {"end_time", COLUMN_TIME, NULL, "When it ended, or else its last commit"},
    {"clean_exit", COLUMN_INTEGER, NULL, "0 while running, after a kill and for a cut-off trace"},
    {"timing_mode", COLUMN_TEXT, NULL, "`all`, `sampled` or `off`"},
    {"driver_version", COLUMN_INTEGER, NULL, "13000 for CUDA 13.0"},
    {"operations_seen", COLUMN_COUNT, NULL, "Kernels, copies, memsets and graph launches"},
    {"operations_timed", COLUMN_COUNT, NULL, "Those with a duration"},
    {"operations_dropped", COLUMN_COUNT, NULL, "Those counted whose row was wanted but lost"},
    {"tags", COLUMN_JSON, NULL, "The `--tag` values"},
};

const struct table_definition TABLE_sessions = {"sessions", "One row for each process.",
                                                TABLE_COLUMNS(SESSIONS), .is_view = true};

static const struct column PROFILING_DATA[] = {
    SESSION_COLUMN,
    {"kind", COLUMN_TEXT, NULL, "`kernel`, `copy`, `memset` or `graph`"},
    {"kernel_name", COLUMN_NAME, NULL, "The demangled name, or a label such as `memcpy HtoD`"},
    {"accelerator_type", COLUMN_TEXT, NULL, "`CUDA`, or what an imported trace ran on"},
    {"timestamp", COLUMN_TIME, NULL, "The host call"},
    {"start_time", COLUMN_TIME, NULL, "Its start on the device"},
    {"end_time", COLUMN_TIME, NULL, "Its end on the device"},
    {"start_ns", COLUMN_INTEGER, NULL, "The start on the source's clock: Unix time if recorded"},
    {"end_ns", COLUMN_INTEGER, NULL, "The end, likewise"},
    {"execution_time_ns", COLUMN_NS, NULL, "End less start; NULL unless timed"},
    {"execution_time_ms", COLUMN_MS, NULL, "The same"},
    {"timing", COLUMN_TEXT, NULL, "`timed`, `untimed` or `pending`"},
    {"success", COLUMN_INTEGER, NULL, "1 or 0"},
    {"result", COLUMN_INTEGER, NULL, "The CUDA result code"},
    {"error", COLUMN_TEXT, NULL, "The code's name, if it failed"},
    {"error_message", COLUMN_TEXT, NULL, "The code's description"},
    {"memory_usage_bytes", COLUMN_BYTES, NULL, "Live memory on its device at the call"},
    {"memory_usage", COLUMN_JSON, NULL, "That, and the peak so far"},
    {"cpu_utilization", COLUMN_PERCENT, NULL, "0 to 100 of the process's cores, as sampled then"},
    {"cpu_usage", COLUMN_JSON, NULL, "That sample's CPU times, context switches and page faults"},
    {"gpu_utilization", COLUMN_PERCENT, NULL, "0 to 100, as NVML sampled it then"},
    {"throughput_ops_per_second", COLUMN_REAL, NULL, "Threads a second for a kernel, else bytes"},
    {"device", COLUMN_INTEGER, NULL, "The device's ordinal"},
    {"stream", COLUMN_INTEGER, NULL, "The stream; if recorded, 0 is the legacy stream"},
    {"thread", COLUMN_INTEGER, NULL, "The calling thread"},
    {"bytes", COLUMN_BYTES, NULL, "Copied or set"},
    {"direction", COLUMN_TEXT, NULL, "`HtoD`, `DtoH`, `DtoD`, `HtoH` or `PtoP`; `A` is an array"},
    {"range", COLUMN_TEXT, NULL, "The path of the ranges around the call"},
    {"metadata", COLUMN_JSON, NULL, "Entry point, launch shape, memory kinds, call site and flags"},
    {"performance_metrics", COLUMN_JSON, NULL, "Host call time, queue delay, GB/s and occupancy"},
    {"file", COLUMN_TEXT, NULL, "Of the innermost frame of your own code, Python or native"},
    {"line", COLUMN_INTEGER, NULL, "Its line. Backward work has its forward operator's, if known"},
    {"function", COLUMN_TEXT, NULL, "Its function"},
    {"operator", COLUMN_TEXT, NULL, "The outermost framework operator, such as `aten::linear`"},
    {"shapes", COLUMN_TEXT, NULL, "Of that operator's inputs"},
    {"package_file", COLUMN_TEXT, NULL, "Of the innermost frame in a package that your line calls"},
    {"package_line", COLUMN_INTEGER, NULL, "Its line"},
    {"package_function", COLUMN_TEXT, NULL, "Its function"},
};

const struct table_definition TABLE_profiling_data = {
    "profiling_data", "One row for each kernel, copy, memset or graph launch.",
    TABLE_COLUMNS(PROFILING_DATA), .is_view = true, .is_long = true};

static const struct column KERNEL_SUMMARY[] = {
    SESSION_COLUMN,
    {"kernel_name", COLUMN_NAME, NULL, "The demangled name"},
    {"calls", COLUMN_COUNT, NULL, "Launches, exactly, with or without a row"},
    {"timed_calls", COLUMN_COUNT, NULL, "Those that were timed"},
    {"total_ns", COLUMN_NS, NULL, "The sum over the timed ones"},
    {"min_ns", COLUMN_NS, NULL, "The shortest"},
    {"max_ns", COLUMN_NS, NULL, "The longest"},
    {"average_ns", COLUMN_NS, NULL, "Their mean"},
};

const struct table_definition TABLE_kernel_summary = {
    "kernel_summary", "One row for each kernel name.", TABLE_COLUMNS(KERNEL_SUMMARY),
    .is_view = true, .sort_by = "total_ns"};

static const struct column API_ERRORS[] = {
    SESSION_COLUMN,
    {"api", COLUMN_TEXT, NULL, "The entry point"},
    {"error", COLUMN_TEXT, NULL, "The result code's name"},
    {"count", COLUMN_COUNT, NULL, "How often"},
};

const struct table_definition TABLE_api_errors = {"api_errors",
                                                  "One row for each failing call and result.",
                                                  TABLE_COLUMNS(API_ERRORS), .is_view = true};
