/* The kernels inside graphs, and where in the program they came from. */
#include "analyzer/tables/definition.h"

#include "analyzer/tables/graphs.sql.h"

static const struct column GRAPH_CONTENTS[] = {
    SESSION_COLUMN,
    {"graph_id", COLUMN_INTEGER, "graph", "The graph"},
    {"kernel_name", COLUMN_NAME, "kernel", "A kernel that it holds"},
    {"nodes", COLUMN_COUNT, "nodes", "How many of its nodes run that kernel from this place"},
    {"file", COLUMN_TEXT, NULL,
     "The user's innermost source file when they were captured or added"},
    {"line", COLUMN_INTEGER, "line", "The line in it"},
    {"function", COLUMN_TEXT, NULL, "The function there"},
    {"operator", COLUMN_TEXT, NULL, "The framework's outermost operator"},
    {"shapes", COLUMN_TEXT, "shapes", "Of that operator's inputs"},
    {"range", COLUMN_TEXT, NULL, "The ranges that were open then"},
    {"library_function", COLUMN_TEXT, NULL, "The call of cuBLAS or NCCL that made them"},
    {"m", COLUMN_INTEGER, NULL, "Of that call's product, as in `library_calls`"},
    {"n", COLUMN_INTEGER, NULL, "Likewise"},
    {"k", COLUMN_INTEGER, NULL, "Likewise"},
    {"batch", COLUMN_INTEGER, NULL, "Likewise"},
    {"data_type", COLUMN_TEXT, NULL, "Likewise"},
    {"flops", COLUMN_COUNT, NULL, "Of one such call, which may have several nodes"},
    {"package_file", COLUMN_TEXT, NULL, "With the next two, as in `profiling_data`"},
    {"package_line", COLUMN_INTEGER, NULL, "Likewise"},
    {"package_function", COLUMN_TEXT, NULL, "Likewise"},
};

const struct table_definition TABLE_graph_contents = {
    "graph_contents",
    "One row for each graph, kernel in it, and place that it came from. These are not timed one by "
    "one.",
    TABLE_COLUMNS(GRAPH_CONTENTS), .sql = SQL_TABLE_GRAPH_CONTENTS, .title = "Kernels in graphs"};

static const struct column GRAPH_LINES[] = {
    SESSION_COLUMN,
    {"location", COLUMN_TEXT, "captured at", "The line and operator, or else the range"},
    {"file", COLUMN_TEXT, NULL, "The user's innermost source file"},
    {"line", COLUMN_INTEGER, NULL, "The line in it"},
    {"function", COLUMN_TEXT, NULL, "The function there"},
    {"operator", COLUMN_TEXT, NULL, "The framework's outermost operator"},
    {"graphs", COLUMN_COUNT, "graphs", "How many replayed graphs have kernels from there"},
    {"nodes", COLUMN_COUNT, "nodes", "Those kernels, in all of these graphs"},
    {"launches", COLUMN_COUNT, "kernels run", "Each node times its graph's replays"},
};

static void compute_graph_lines(struct analysis *analysis, struct table *table) {
    struct session *session = analysis_trace(analysis)->session;
    if (session_run(session, SQL_HAS_PLACED_NODES, NO_VALUES) == 1)
        table_add_query(table, session, session_query(session, SQL_TABLE_GRAPH_LINES, NO_VALUES));
}

const struct table_definition TABLE_graph_lines = {
    "graph_lines",
    "One row for each line and operator whose kernels were replayed in graphs. A replay is timed "
    "as "
    "a whole, so a line has no time.",
    TABLE_COLUMNS(GRAPH_LINES), .compute = compute_graph_lines,
    .title = "Where the graphs' kernels come from (by count: they are not timed one by one)"};
