/* The tables that only sum up a session's stored rows. */
#include "analyzer/tables/definition.h"

#include "analyzer/tables/stored_rows.sql.h"

static const struct column UNFINISHED[] = {
    SESSION_COLUMN,
    {"state", COLUMN_TEXT, "state",
     "`pending`; `suspect`, if a sticky error struck before it was seen to finish; or `call`"},
    {"name", COLUMN_NAME, "name", "The operation, or the host call that had not returned"},
    {"location", COLUMN_TEXT, "where", "Its source line or range"},
    {"device", COLUMN_INTEGER, NULL, "The device's ordinal"},
    {"stream", COLUMN_INTEGER, "stream", "The stream"},
    {"count", COLUMN_COUNT, "count", "How many"},
    {"age_ns", COLUMN_NS, "age", "From the oldest one's call to the end of the session"},
};

static void compute_unfinished(struct analysis *analysis, struct table *table) {
    const struct trace *trace = analysis_trace(analysis);
    struct session *session = trace->session;
    if (trace->untimed.count)
        table_add_query(table, session,
                        session_query(session, SQL_TABLE_UNFINISHED_OPERATIONS, NO_VALUES));
    table_add_query(table, session, session_query(session, SQL_TABLE_OPEN_CALLS, NO_VALUES));
}

const struct table_definition TABLE_unfinished = {
    "unfinished", "What had not finished when the session ended, oldest first.",
    TABLE_COLUMNS(UNFINISHED), .compute = compute_unfinished, .title = "Never finished"};

static const struct column MEMORY_USE[] = {
    SESSION_COLUMN,
    {"memory", COLUMN_TEXT, "memory", "`device 0` and so on, or `pinned host`"},
    {"device", COLUMN_INTEGER, NULL, "The device's ordinal"},
    {"live_bytes", COLUMN_BYTES, "at the end", "Allocated and not freed when the session ended"},
    {"peak_bytes", COLUMN_BYTES, "peak", "The most at one time"},
    {"capacity_bytes", COLUMN_BYTES, "capacity", "The device's memory"},
    {"allocations", COLUMN_COUNT, "allocations", "How many"},
    {"deallocations", COLUMN_COUNT, "frees", "How many"},
    {"pool_hit_rate", COLUMN_SHARE, "pool hits",
     "0 to 1: stream-ordered allocations that did not grow their pool"},
    {"cached_bytes", COLUMN_BYTES, "framework's",
     "Of `live_bytes`, what the allocator of PyTorch, JAX or CuPy holds, in use or for reuse"},
};

const struct table_definition TABLE_memory_use = {
    "memory_use", "One row for each kind of memory, over the whole session whatever the filters.",
    TABLE_COLUMNS(MEMORY_USE), .sql = SQL_TABLE_MEMORY_USE, .title = "Memory"};

static const struct column LIVE_ALLOCATIONS[] = {
    SESSION_COLUMN,
    {"location", COLUMN_TEXT, "allocated at", "The source line or range of the allocation"},
    {"kind", COLUMN_TEXT, "kind",
     "`device`, `pitched`, `managed`, `pool`, `physical`, `pinned` or `registered`"},
    {"device", COLUMN_INTEGER, "device", "The device's ordinal; NULL for host memory"},
    {"count", COLUMN_COUNT, "count", "How many"},
    {"bytes", COLUMN_BYTES, "bytes", "Their size"},
};

const struct table_definition TABLE_live_allocations = {
    "live_allocations",
    "Memory that was never freed, by where it was allocated. A framework's cache is left out.",
    TABLE_COLUMNS(LIVE_ALLOCATIONS), .sql = SQL_TABLE_LIVE_ALLOCATIONS, .title = "Never freed"};

static const struct column RESOURCE_USE[] = {
    SESSION_COLUMN,
    {"resource", COLUMN_TEXT, "of", "`CPU`, or `device 0` and so on"},
    {"device", COLUMN_INTEGER, NULL, "The device's ordinal"},
    {"samples", COLUMN_COUNT, "samples", "How many"},
    {"mean_utilization", COLUMN_PERCENT, "mean use",
     "0 to 100; a device's includes other processes"},
    {"max_utilization", COLUMN_PERCENT, "max use", "The highest sample"},
    {"max_memory_used_bytes", COLUMN_BYTES, "memory", "The most in use, by any process"},
    {"mean_sm_clock_mhz", COLUMN_REAL, "MHz", "The multiprocessors' clock"},
    {"mean_power_w", COLUMN_REAL, "watts", "The board's power"},
    {"max_temperature_c", COLUMN_REAL, "max C", "Its temperature"},
    {"throttled_share", COLUMN_SHARE, "throttled", "Samples slowed by power or heat, 0 to 1"},
};

const struct table_definition TABLE_resource_use = {
    "resource_use", "The periodic samples, over the whole session whatever the filters.",
    TABLE_COLUMNS(RESOURCE_USE), .sql = SQL_TABLE_RESOURCE_USE, .title = "Samples"};
