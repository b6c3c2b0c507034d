#include "analyzer/timeline/curves.h"

#include "analyzer/timeline/curves.sql.h"
#include "analyzer/trace/checked.h"

static const struct {
    const char *name, *sql;
} SOURCES[] = {
    {"memory", SQL_CURVE_MEMORY},
    {"pinned", SQL_CURVE_PINNED},
    {"gpu", SQL_CURVE_GPU},
    {"cpu", SQL_CURVE_CPU},
};

void curve_thin(struct curve *curve, size_t most_points) {
    struct curve_point *points = curve->points.items;
    size_t count = curve->points.count, kept = 0;
    if (count <= most_points)
        return;
    int64_t stretch_ns =
        (points[count - 1].time_ns - points->time_ns) / (int64_t)MAX(most_points / 3, 1) + 1;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t lowest = first, highest = first;
        int64_t start_ns = points[first].time_ns;
        for (; end < count && points[end].time_ns - start_ns < stretch_ns; end++) {
            lowest = points[end].value < points[lowest].value ? end : lowest;
            highest = points[end].value > points[highest].value ? end : highest;
        }
        for (size_t i = first; i < end; i++)
            if (i == lowest || i == highest || i == end - 1)
                points[kept++] = points[i];
    }
    curve->points.count = kept;
    curve->is_thinned = true;
}

/* Of the points before the selection, the last gives the level at its start. */
static void add_point(struct curve *curve, struct interval selection, struct curve_point point) {
    if (point.time_ns <= selection.start_ns)
        curve->points.count = 0;
    point.time_ns = MAX(point.time_ns, selection.start_ns);
    if (curve->points.count)
        point.time_ns = MAX(point.time_ns, curve->points.items[curve->points.count - 1].time_ns);
    ARRAY_PUSH(curve->points, point);
}

curve_list curves_of(const struct trace *trace) {
    curve_list curves = {0};
    for (size_t i = 0; i < COUNT_OF(SOURCES); i++) {
        struct curve *curve = NULL;
        sqlite3_stmt *row = session_query(trace->session, SOURCES[i].sql,
                                          VALUES(value_integer(trace->filter->device)));
        while (session_step(trace->session, row)) {
            int64_t device = column_integer(row, 0);
            struct curve_point point = {
                checked_moment(trace, column_integer(row, 1)),
                checked_amount(trace, column_integer(row, 2), &(int64_t){0})};
            if (point.time_ns > trace->selection.end_ns || point.value == UNKNOWN)
                continue;
            if (!curve || curve->device != device) {
                ARRAY_PUSH(curves, (struct curve){.name = SOURCES[i].name, .device = device});
                curve = &curves.items[curves.count - 1];
            }
            add_point(curve, trace->selection, point);
        }
    }

    return curves;
}

void curves_clear(curve_list *curves) {
    ARRAY_EACH (curve, *curves)
        ARRAY_FREE(curve->points);
    ARRAY_FREE(*curves);
}
