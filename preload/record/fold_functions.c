#include "preload/record/fold_functions.h"

#include "schema/distribution.h"

#include <stdlib.h>

static bool add_rollup(struct distribution *into, sqlite3_value **columns) {
    struct distribution from = {.count = sqlite3_value_int64(columns[0]),
                                .total_ns = sqlite3_value_int64(columns[1]),
                                .squared_deviations = sqlite3_value_double(columns[2])};
    const void *histogram = sqlite3_value_blob(columns[3]);
    return distribution_merge(into, &from) &&
           distribution_decode(into, histogram, sqlite3_value_bytes(columns[3]));
}

static void add(sqlite3_context *context, int count, sqlite3_value **values) {
    if (sqlite3_value_type(values[0]) == SQLITE_NULL)
        return;
    struct distribution *sum = sqlite3_aggregate_context(context, sizeof *sum);
    if (!sum || !(count == 1 ? distribution_add(sum, sqlite3_value_int64(values[0]))
                             : add_rollup(sum, values)))
        sqlite3_result_error_nomem(context);
}

static void finish_deviations(sqlite3_context *context) {
    struct distribution *sum = sqlite3_aggregate_context(context, 0);
    if (sum && sum->count)
        sqlite3_result_double(context, sum->squared_deviations);
    if (sum)
        distribution_clear(sum);
}

static void finish_histogram(sqlite3_context *context) {
    struct distribution *sum = sqlite3_aggregate_context(context, 0);
    size_t size = 0;
    void *bytes = sum && sum->count ? distribution_encode(sum, &size) : NULL;
    if (bytes)
        sqlite3_result_blob64(context, bytes, size, free);
    if (sum)
        distribution_clear(sum);
}

static void add_bits(sqlite3_context *context, int count, sqlite3_value **values) {
    (void)count;
    int64_t *bits = sqlite3_value_type(values[0]) == SQLITE_NULL
                        ? NULL
                        : sqlite3_aggregate_context(context, sizeof *bits);
    if (bits)
        *bits |= sqlite3_value_int64(values[0]);
}

static void finish_bits(sqlite3_context *context) {
    const int64_t *bits = sqlite3_aggregate_context(context, 0);
    if (bits)
        sqlite3_result_int64(context, *bits);
}

void fold_functions_register(sqlite3 *database) {
    sqlite3_create_function(database, "squared_deviations", -1, SQLITE_UTF8, NULL, NULL, add,
                            finish_deviations);
    sqlite3_create_function(database, "histogram", -1, SQLITE_UTF8, NULL, NULL, add,
                            finish_histogram);
    sqlite3_create_function(database, "any_bits", 1, SQLITE_UTF8, NULL, NULL, add_bits,
                            finish_bits);
}
