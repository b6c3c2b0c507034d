#include "analyzer/export/prometheus.h"

#include "analyzer/export/prometheus.sql.h"
#include "analyzer/text/terminal.h"
#include "analyzer/text/words.h"
#include "schema/rows.h"

#include <math.h>
#include <string.h>

/* A name that ends in _total is a counter, and any other a gauge. */
static const struct {
    const char *name, *sql, *help;
} FAMILIES[] = {
    {"session_info", SQL_METRIC_SESSION_INFO, "Always 1; the labels describe the process"},
    {"device_info", SQL_METRIC_DEVICE_INFO, "Always 1; the labels describe the device"},
    {"start_time_seconds", SQL_METRIC_START_TIME, "Unix time at which the session began"},
    {"update_time_seconds", SQL_METRIC_UPDATE_TIME, "Unix time of the session's last commit"},
    {"finished", SQL_METRIC_FINISHED, "1 after a clean exit; 0 while running or after a kill"},
    {"operations_total", SQL_METRIC_OPERATIONS, "Operations submitted, timed or not"},
    {"dropped_operations_total", SQL_METRIC_DROPPED, "Operations counted whose rows were lost"},
    {"device_busy_seconds_total", SQL_METRIC_BUSY,
     "Union of timed operations; an upper bound for them in a recording"},
    {"kernel_launches_total", SQL_METRIC_KERNEL_LAUNCHES, "Launches, timed or not"},
    {"kernel_timed_launches_total", SQL_METRIC_KERNEL_TIMED_LAUNCHES, "Launches that were timed"},
    {"kernel_seconds_total", SQL_METRIC_KERNEL_TIME, "Sum of the timed launches' durations"},
    {"copy_bytes_total", SQL_METRIC_COPY_BYTES, "Bytes copied, timed or not"},
    {"copy_seconds_total", SQL_METRIC_COPY_TIME, "Sum of the timed copies' durations"},
    {"host_call_seconds_total", SQL_METRIC_CALL_TIME,
     "Host time in calls that wait, allocate, free or load"},
    {"api_errors_total", SQL_METRIC_ERRORS, "Failed calls"},
    {"pending_operations", SQL_METRIC_PENDING, "Operations stored as unfinished"},
    {"oldest_pending_seconds", SQL_METRIC_OLDEST_PENDING,
     "Age of the oldest unfinished operation at the last commit"},
    {"device_memory_bytes", SQL_METRIC_MEMORY, "Device memory that the process holds"},
    {"device_memory_peak_bytes", SQL_METRIC_PEAK_MEMORY, "The most device memory that it has held"},
    {"pinned_memory_bytes", SQL_METRIC_PINNED_MEMORY, "Pinned host memory that the process holds"},
    {"cpu_utilization_ratio", SQL_METRIC_CPU,
     "Share in use of the cores allowed, in the last sample"},
    {"gpu_utilization_ratio", SQL_METRIC_GPU, "NVML's utilisation, in the last sample"},
    {"gpu_power_watts", SQL_METRIC_POWER, "Power, in the last sample"},
    {"gpu_temperature_celsius", SQL_METRIC_TEMPERATURE, "Temperature, in the last sample"},
};

struct activity_total {
    int64_t calls, timed_calls;
    double total_ns;
    double bytes;          /* NAN until some are known. */
    struct coverage *busy; /* Its device's. */
};

static struct activity_total *total_of(struct session *session, struct map *activities,
                                       struct map *devices, int64_t id) {
    bool added = false;
    struct activity_total *total =
        memory_check(map_put(activities, &id, sizeof id, sizeof *total, &added));
    if (added) {
        int64_t device = session_run(session, SQL_GET_ACTIVITY_DEVICE, VALUES(value_integer(id)));
        total->busy =
            memory_check(map_put(devices, &device, sizeof device, sizeof *total->busy, NULL));
        total->bytes = NAN;
    }
    return total;
}

static void add_operation(struct activity_total *total, sqlite3_stmt *row) {
    int64_t start_ns = column_integer(row, 1), duration_ns = column_integer(row, 2);
    int64_t bytes = column_integer(row, 3);
    total->calls++;
    if (bytes >= 0)
        total->bytes = (isnan(total->bytes) ? 0 : total->bytes) + (double)bytes;
    if (duration_ns < 0 || duration_ns > LARGEST_NUMBER || start_ns < -LARGEST_NUMBER ||
        start_ns > LARGEST_NUMBER)
        return;
    total->timed_calls++;
    total->total_ns += (double)duration_ns;
    coverage_add(total->busy, start_ns, start_ns + duration_ns);
}

static struct value key_of(const void *value) {
    return value_integer(*(const int64_t *)map_key(value));
}

/* Fills the temporary tables that the families read. */
static void total_operations(struct session *session) {
    struct map activities = {0}, devices = {0};
    session_script(session, SQL_CREATE_TOTALS);
    sqlite3_stmt *row = session_query(session, SQL_LIST_OPERATIONS_TO_TOTAL, NO_VALUES);
    while (session_step(session, row)) {
        int64_t flags = column_integer(row, 4);
        if (flags & OPERATION_PENDING)
            session_run(session, SQL_ADD_PENDING, VALUES(value_integer(column_integer(row, 5))));
        if (!(flags & OPERATION_REFUSED))
            add_operation(total_of(session, &activities, &devices, column_integer(row, 0)), row);
    }
    MAP_EACH (struct activity_total, total, &activities)
        session_run(session, SQL_ADD_ACTIVITY_TOTAL,
                    VALUES(key_of(total), value_integer(total->calls),
                           value_integer(total->timed_calls), value_real(total->total_ns),
                           value_real(total->bytes)));
    MAP_EACH (struct coverage, busy, &devices)
        if (busy->started)
            session_run(session, SQL_ADD_DEVICE_TOTAL,
                        VALUES(key_of(busy), value_integer(busy->total_ns)));
    map_clear(&activities);
    map_clear(&devices);
}

/* Appends `name="value",` for each of the first columns that is not NULL. */
static void append_labels(sqlite3_str *labels, sqlite3_stmt *row, int count) {
    for (int column = 0; column < count; column++) {
        if (!column_text(row, column))
            continue;
        char *safe = terminal_escape(column_text(row, column));
        sqlite3_str_appendf(labels, "%s%s=\"", sqlite3_str_length(labels) ? "," : "",
                            sqlite3_column_name(row, column));
        for (const char *c = safe; *c; c++) {
            sqlite3_str_appendchar(labels, *c == '"' || *c == '\\', '\\');
            sqlite3_str_appendchar(labels, 1, *c);
        }
        sqlite3_str_appendchar(labels, 1, '"');
        free(safe);
    }
}

static void collect(struct session *session, struct session *samples) {
    total_operations(session);
    sqlite3_stmt *identity = session_query(session, SQL_METRIC_SESSION_LABELS, NO_VALUES);
    if (!session_step(session, identity))
        return;
    for (size_t family = 0; family < COUNT_OF(FAMILIES); family++) {
        sqlite3_stmt *row = session_query(session, FAMILIES[family].sql, NO_VALUES);
        while (session_step(session, row)) {
            int last = sqlite3_column_count(row) - 1;
            if (!isfinite(column_real(row, last)))
                continue;
            sqlite3_str *labels = sqlite3_str_new(NULL);
            append_labels(labels, identity, sqlite3_column_count(identity));
            append_labels(labels, row, last);
            session_run(samples, SQL_ADD_SAMPLE,
                        VALUES(value_integer((int64_t)family),
                               value_text(sqlite3_str_value(labels)),
                               value_real(column_real(row, last))));
            sqlite3_free(sqlite3_str_finish(labels));
        }
    }
}

static void print_family(struct session *samples, size_t family, FILE *out) {
    const char *name = FAMILIES[family].name;
    sqlite3_stmt *row =
        session_query(samples, SQL_LIST_SAMPLES, VALUES(value_integer((int64_t)family)));
    for (bool first = true; session_step(samples, row); first = false) {
        if (first)
            fprintf(out, "# HELP warpline_%s %s.\n# TYPE warpline_%s %s\n", name,
                    FAMILIES[family].help, name, strstr(name, "_total") ? "counter" : "gauge");
        fprintf(out, "warpline_%s{%s} ", name, column_text(row, 0));
        double value = column_real(row, 1);
        if (value == floor(value))
            fprintf(out, "%.0f", value);
        else
            fputs(words_exact(value).text, out);
        fputc('\n', out);
    }
}

bool prometheus_write(struct inputs *inputs, const struct filter *filter, FILE *out,
                      struct error *error) {
    struct session *samples = session_scratch("a temporary file", error);
    if (!samples)
        return false;
    session_script(samples, SQL_CREATE_SAMPLES);
    bool ok = true;
    for (size_t i = 0; ok && i < inputs->files.count; i++) {
        struct session *session = inputs_open(inputs, i, filter, error);
        if (session)
            collect(session, samples);
        ok = session && session_check(session, error);
        session_close(session);
    }
    for (size_t family = 0; ok && family < COUNT_OF(FAMILIES); family++)
        print_family(samples, family, out);
    ok = ok && session_check(samples, error);
    session_close(samples);
    return ok;
}
