#include "analyzer/report/beside_places.h"

#include "analyzer/analysis/totals.h"
#include "analyzer/report/place_sections.h"
#include "analyzer/report/session_tables.h"

#define LEAST_SHARE 0.01

static const struct value *cell_at(const struct table *table, size_t row, const char *column) {
    return &table_row(table, row)[table_column(table, column)];
}

/* Up to the last whose value is not known to be trivial beside the whole. */
static size_t rows_that_matter(const struct table *table, size_t most, const char *column,
                               double whole) {
    size_t rows = MIN(table->row_count, most);
    while (rows && value_number(cell_at(table, rows - 1, column)) < LEAST_SHARE * whole)
        rows--;
    return rows;
}

/* A library's products have their own table. */
static size_t rows_of_roofline(const struct table *roofline, size_t most) {
    size_t rows = MIN(roofline->row_count, most);
    while (rows && cell_at(roofline, rows - 1, "product")->type != SQLITE_NULL)
        rows--;
    return rows;
}

static bool has_section(const struct report *report, const struct table_definition *definition) {
    ARRAY_EACH (section, report->sections)
        if (section->definition == definition)
            return true;
    return false;
}

static double take_total_ns(struct tally sum) {
    double ns = tally_total_ns(&sum);
    tally_clear(&sum);
    return ns;
}

size_t beside_places_rows(const struct report *report, struct reporter *reporter,
                          const struct table_definition *definition, const struct table *table,
                          size_t most_rows) {
    bool is_repeated = definition == &TABLE_kernel_statistics ||
                       definition == &TABLE_kernel_shapes || definition == &TABLE_library_calls ||
                       definition == &TABLE_host_calls || definition == &TABLE_live_allocations;
    size_t most = is_repeated ? place_sections_rows(most_rows) : most_rows;
    if (!place_sections_are_brief(most_rows))
        return most;
    /* The verdict names the largest kinds of work, where they are what limits the run. */
    if (definition == &TABLE_kernel_categories ||
        (definition == &TABLE_graph_contents && has_section(report, &TABLE_graph_lines)))
        return 0;
    if (definition == &TABLE_roofline)
        return rows_of_roofline(table, most);
    const struct totals *totals = analysis_totals(reporter->analysis);
    double span_ns =
        (double)(reporter->trace->selection.end_ns - reporter->trace->selection.start_ns);
    if (definition == &TABLE_host_calls)
        return rows_that_matter(table, most, "total_ns", span_ns);
    if (definition == &TABLE_transfers)
        return rows_that_matter(table, most, "total_time_ms",
                                take_total_ns(totals_sum(totals)) / NS_PER_MS);
    if (definition == &TABLE_library_calls)
        return rows_that_matter(table, most, "gpu_ns",
                                take_total_ns(totals_sum_of_kind(totals, OPERATION_KERNEL)));
    if (definition == &TABLE_range_time)
        return MAX(rows_that_matter(table, most, "gpu_ns", take_total_ns(totals_sum(totals))),
                   rows_that_matter(table, most, "host_ns", span_ns));
    return most;
}
