/* The list of the tables that one session gives. Those of several are in job/job_tables.h. */
#pragma once

#include "analyzer/report/reporter.h"
#include "analyzer/tables/definition.h"

/* In the order of a report's sections. `X(name)` stands for the definition `TABLE_name`. */
#define EACH_SESSION_TABLE(X)                                                                      \
    X(sessions)                                                                                    \
    X(session_summary)                                                                             \
    X(profile_analysis)                                                                            \
    X(findings)                                                                                    \
    X(unfinished)                                                                                  \
    X(failed_calls)                                                                                \
    X(device_time)                                                                                 \
    X(idle_time)                                                                                   \
    X(idle_gaps)                                                                                   \
    X(steady_gaps)                                                                                 \
    X(steps)                                                                                       \
    X(performance_snapshot)                                                                        \
    X(line_time)                                                                                   \
    X(package_line_time)                                                                           \
    X(operator_time)                                                                               \
    X(kernel_categories)                                                                           \
    X(kernel_statistics)                                                                           \
    X(kernel_shapes)                                                                               \
    X(library_calls)                                                                               \
    X(memory_access)                                                                               \
    X(roofline)                                                                                    \
    X(runtime_coalescing_profile)                                                                  \
    X(kernel_lines)                                                                                \
    X(graph_launches)                                                                              \
    X(graph_lines)                                                                                 \
    X(graph_contents)                                                                              \
    X(collectives)                                                                                 \
    X(transfers)                                                                                   \
    X(copy_places)                                                                                 \
    X(host_calls)                                                                                  \
    X(range_time)                                                                                  \
    X(memory_use)                                                                                  \
    X(live_allocations)                                                                            \
    X(resource_use)                                                                                \
    X(performance_metrics)                                                                         \
    X(kernel_summary)                                                                              \
    X(api_errors)                                                                                  \
    X(profiling_data)

#define DECLARE_SESSION_TABLE(name) extern const struct table_definition TABLE_##name;
EACH_SESSION_TABLE(DECLARE_SESSION_TABLE)

extern const struct table_definition *const SESSION_TABLES[]; /* Ends with NULL. */

/* Adds the session's rows to a table, which may have a sink. `every_ns` is the length of a period,
 * or UNKNOWN for the whole selection. */
void session_tables_fill(const struct table_definition *definition, struct reporter *reporter,
                         int64_t every_ns, struct table *table);

/* The session's rows, in the periods that its filter asks for. The caller clears the table. */
struct table session_tables_compute(const struct table_definition *definition,
                                    struct reporter *reporter);
