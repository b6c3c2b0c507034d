#include "analyzer/import/nsys/nsys.h"

#include "analyzer/analysis/shape_columns.h"
#include "analyzer/import/nsys/nsys.sql.h"
#include "analyzer/import/read/progress.h"
#include "analyzer/import/vocabulary/api.h"
#include "analyzer/import/vocabulary/pytorch.h"
#include "schema/launcher.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { PID_MASK = 0xFFFFFF, PROGRESS_ROWS = 1 << 14 };

enum nvtx_event {
    NVTX_MARK = 34,
    NVTX_PUSH_POP = 59,
    NVTX_START_END = 60,
    NVTXT_MARK = 65,
    NVTXT_PUSH_POP = 70,
    NVTXT_START_END = 71,
};

/* By CUPTI's numbers, less one for memory. Not every export has the tables that explain them. */
static const char *const COPY_KINDS[] = {
    "unknown", "HtoD", "DtoH", "HtoA", "AtoH",     "AtoA",     "AtoD",
    "DtoA",    "DtoD", "HtoH", "PtoP", "UVM_HtoD", "UVM_DtoH", "UVM_DtoD",
};
static const enum memory_kind MEMORY_KINDS[] = {
    MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE,  MEMORY_ARRAY,
    MEMORY_MANAGED,  MEMORY_DEVICE, MEMORY_MANAGED,
};

static enum memory_kind memory_kind_in(sqlite3_stmt *row, int column) {
    uint64_t kind = column_integer(row, column);
    return kind < COUNT_OF(MEMORY_KINDS) ? MEMORY_KINDS[kind] : MEMORY_UNKNOWN;
}

static int64_t process_in(struct stage *stage, sqlite3_stmt *row) {
    int64_t process = MAX(column_integer(row, 0), 0);
    stage_process(stage, process)->pid = process ? process & PID_MASK : UNKNOWN;
    return process;
}

static int64_t time_in(sqlite3_stmt *row, int column) {
    int type = sqlite3_column_type(row, column);
    return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? column_integer(row, column) : UNKNOWN;
}

static int64_t duration_in(sqlite3_stmt *row) {
    int64_t start_ns = time_in(row, 1), end_ns = time_in(row, 2);
    return stage_holds_time(start_ns) && stage_holds_time(end_ns) ? end_ns - start_ns : UNKNOWN;
}

static struct device_event describe_work(struct stage *stage, sqlite3_stmt *row,
                                         enum operation_kind kind) {
    struct device_event work = stage_blank_event(kind);
    work.process = process_in(stage, row);
    work.start_ns = time_in(row, 1);
    work.duration_ns = duration_in(row);
    work.activity.device = column_integer(row, 3);
    work.stream = column_integer(row, 4);
    work.correlation = column_integer(row, 5);
    work.flags = column_integer(row, 6) > 0 ? OPERATION_IN_GRAPH : 0;
    return work;
}

static void add_kernel(struct stage *stage, sqlite3_stmt *row) {
    struct device_event work = describe_work(stage, row, OPERATION_KERNEL);
    work.name = column_text(row, 7);
    work.symbol = column_text(row, 8);
    work.activity.shape = column_launch_shape(row, 9);
    stage_device_event(stage, &work);
}

static void add_copy(struct stage *stage, sqlite3_stmt *row) {
    struct device_event work = describe_work(stage, row, OPERATION_COPY);
    uint64_t kind = column_integer(row, 8);
    work.bytes = column_integer(row, 7);
    work.activity.direction = COPY_KINDS[kind < COUNT_OF(COPY_KINDS) ? kind : 0];
    /* The driver's own page migrations are never a pageable transfer that the program could pin. */
    bool migration = strncmp(work.activity.direction, "UVM", 3) == 0;
    work.activity.source_memory = migration ? MEMORY_MANAGED : memory_kind_in(row, 9);
    work.activity.target_memory = migration ? MEMORY_MANAGED : memory_kind_in(row, 10);
    stage_device_event(stage, &work);
}

static void add_memset(struct stage *stage, sqlite3_stmt *row) {
    struct device_event work = describe_work(stage, row, OPERATION_MEMSET);
    work.bytes = column_integer(row, 7);
    work.activity.target_memory = memory_kind_in(row, 8);
    stage_device_event(stage, &work);
}

static void add_graph(struct stage *stage, sqlite3_stmt *row) {
    struct device_event work = describe_work(stage, row, OPERATION_GRAPH);
    work.activity.graph_id = sqlite3_column_int64(row, 7);
    stage_device_event(stage, &work);
}

static struct host_event describe_host(struct stage *stage, sqlite3_stmt *row,
                                       enum host_kind kind) {
    return (struct host_event){kind,
                               .name = column_text(row, 4),
                               .process = process_in(stage, row),
                               .thread = column_integer(row, 3),
                               .start_ns = time_in(row, 1),
                               .duration_ns = duration_in(row)};
}

static void add_call(struct stage *stage, sqlite3_stmt *row) {
    char plain[API_NAME_SIZE];
    struct host_event call = describe_host(stage, row, HOST_CALL);
    call.name = api_plain_name(call.name, plain);
    call.correlation = column_integer(row, 5);
    call.result = api_failure(column_integer(row, 6));
    stage_host_event(stage, &call);
}

static void add_pushed_range(struct stage *stage, struct host_event range) {
    size_t length = range.name ? pytorch_plain_length(range.name) : 0;
    char *plain = length && range.name[length] ? memory_check(strndup(range.name, length)) : NULL;
    if (plain) {
        range.name = plain;
        range.kind = pytorch_is_operator(plain) ? HOST_OPERATOR : HOST_RANGE;
    }
    stage_host_event(stage, &range);
    free(plain);
}

static void add_range(struct stage *stage, sqlite3_stmt *row) {
    struct host_event range = describe_host(stage, row, HOST_RANGE);
    int64_t type = column_integer(row, 5);
    if (type == NVTX_PUSH_POP || type == NVTXT_PUSH_POP || type == UNKNOWN) {
        add_pushed_range(stage, range);
    } else if (type == NVTX_START_END || type == NVTXT_START_END) {
        range.kind = HOST_SPAN;
        stage_host_event(stage, &range);
    } else if (type == NVTX_MARK || type == NVTXT_MARK) {
        range.kind = HOST_MARK;
        range.duration_ns = 0;
        stage_host_event(stage, &range);
    }
}

static void add_memory_event(struct stage *stage, sqlite3_stmt *row) {
    stage_memory_event(stage, &(struct memory_event){.kind = column_text(row, 5),
                                                     .process = process_in(stage, row),
                                                     .time_ns = time_in(row, 1),
                                                     .device = column_integer(row, 2),
                                                     .address = column_integer(row, 3),
                                                     .bytes = column_integer(row, 4)});
}

static void describe_device(struct staged_device *device, sqlite3_stmt *row) {
    int column = 4;
    stage_set_text(&device->name, column_text(row, column++));
    stage_set_text(&device->uuid, column_text(row, column++));
#define READ_LIMIT(field) device->limits.field = column_integer(row, column++);
    DEVICE_LIMITS(READ_LIMIT)
}

static void add_device(struct stage *stage, sqlite3_stmt *row) {
    int64_t pid = column_integer(row, 0), device = column_integer(row, 1);
    if (pid == UNKNOWN) {
        describe_device(stage_device(stage, ANY_PROCESS, device), row);
        return;
    }
    MAP_EACH (struct staged_process, process, &stage->processes)
        if (process->pid == pid)
            describe_device(stage_device(stage, *(const int64_t *)map_key(process), device), row);
}

/* Devices come last, because they belong to the processes that the events have shown. */
static const struct {
    const char *sql;
    void (*add)(struct stage *stage, sqlite3_stmt *row);
} TABLES[] = {
    {SQL_READ_NSYS_KERNELS, add_kernel},      {SQL_READ_NSYS_COPIES, add_copy},
    {SQL_READ_NSYS_MEMSETS, add_memset},      {SQL_READ_NSYS_GRAPHS, add_graph},
    {SQL_READ_NSYS_CALLS, add_call},          {SQL_READ_NSYS_RANGES, add_range},
    {SQL_READ_NSYS_MEMORY, add_memory_event}, {SQL_READ_NSYS_DEVICES, add_device},
};

static void describe_process(struct session *export, struct staged_process *process) {
    char *values[LAUNCHER_VARIABLE_COUNT] = {0};
    sqlite3_stmt *row = session_query(export, SQL_READ_NSYS_PROCESS,
                                      VALUES(value_integer(*(const int64_t *)map_key(process))));
    int64_t mpi_rank = UNKNOWN;
    while (session_step(export, row)) {
        stage_set_text(&process->command, column_text(row, 0));
        stage_set_text(&process->host, column_text(row, 1));
        mpi_rank = column_integer(row, 2);
        process->epoch_offset_ns = column_integer(row, 3);
        process->driver_version = column_integer(row, 4);
        const char *name = column_text(row, 5);
        enum launcher_variable variable =
            name ? launcher_variable_named(name, strlen(name)) : LAUNCHER_VARIABLE_COUNT;
        if (variable != LAUNCHER_VARIABLE_COUNT)
            stage_set_text(&values[variable], column_text(row, 6));
    }
    struct launcher_place place = launcher_place_from(values);
    process->rank = mpi_rank == UNKNOWN ? place.rank : mpi_rank;
    process->world_size = place.size;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        free(values[i]);
}

/* An immutable file needs no lock, and gets no side files. One with a log must be read with it. */
static char *read_only_uri(const char *path) {
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, *path == '/' ? "file://" : "file:./");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        sqlite3_str_appendf(uri, isalnum(*c) || *c == '/' ? "%c" : "%%%02x", *c);
    char *log = memory_format("%s-wal", path);
    sqlite3_str_appendall(uri, access(log, F_OK) == 0 ? "?mode=ro" : "?mode=ro&immutable=1");
    free(log);
    return memory_check(sqlite3_str_finish(uri));
}

/* Outside a transaction, so that the views outlast a roll-back after damage. */
static struct session *open_export(const char *path, struct error *error) {
    struct session *export = session_scratch(path, error);
    if (!export)
        return NULL;
    char *uri = read_only_uri(path);
    session_script(export, "COMMIT");
    session_script(export, SQL_PREPARE_NSYS);
    session_run(export, SQL_ATTACH_NSYS, VALUES(value_text(uri)));
    sqlite3_free(uri);
    if (session_run(export, SQL_COUNT_NSYS_TABLES, NO_VALUES) > 0)
        return export;
    if (session_check(export, error))
        error_set(error,
                  "%s: a SQLite file, but neither a session nor an Nsight Systems export "
                  "(it has no StringIds table)",
                  path);
    session_close(export);
    return NULL;
}

bool nsys_recognise(const char *path) {
    struct error ignored;
    struct session *export = open_export(path, &ignored);
    session_close(export);
    return export != NULL;
}

static bool make_views(struct session *export, struct error *error) {
    sqlite3_stmt *plan = session_query(export, SQL_PLAN_NSYS_VIEWS, NO_VALUES);
    if (!session_step(export, plan))
        return session_check(export, error);
    if (column_text(plan, 1))
        return error_set(error, "%s: the export lacks the column %s", session_path(export),
                         column_text(plan, 1));
    char *statements = memory_copy_text(column_text(plan, 0));
    sqlite3_reset(plan);
    session_script(export, statements ? statements : "");
    free(statements);
    return session_check(export, error);
}

static bool survive(struct session *export, const struct stage *stage, struct error *error) {
    struct error damage;
    if (stage->cut_off && !session_check(export, &damage))
        session_roll_back(export);
    return session_check(export, error);
}

static bool read_tables(struct session *export, struct stage *stage, struct error *error) {
    const size_t table_count = COUNT_OF(TABLES);
    for (size_t i = 0; i < table_count; i++) {
        sqlite3_stmt *row = session_query(export, TABLES[i].sql, NO_VALUES);
        for (int64_t count = 1; session_step(export, row); count++) {
            TABLES[i].add(stage, row);
            if (count % PROGRESS_ROWS == 0)
                progress_show("reading", (double)(i + 1) / (double)(table_count + 1));
        }
        if (!survive(export, stage, error))
            return false;
    }
    MAP_EACH (struct staged_process, process, &stage->processes)
        describe_process(export, process);
    if (stage->cut_off && !stage->events)
        return error_set(error, "%s: the file is damaged (cut off before any event)",
                         session_path(export));
    return survive(export, stage, error);
}

bool nsys_read(const char *path, struct stage *stage, struct error *error) {
    stage->source = "nsys";
    struct session *export = open_export(path, error);
    bool ok = export && make_views(export, error) && read_tables(export, stage, error);
    session_close(export);
    return ok;
}
