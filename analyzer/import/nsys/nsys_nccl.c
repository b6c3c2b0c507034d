#include "analyzer/import/nsys/nsys_nccl.h"

#include "analyzer/import/nsys/nsys_nccl.sql.h"
#include "analyzer/import/vocabulary/collectives.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The columns of SQL_READ_NCCL_RANGES. */
enum { PROCESS, THREAD, START_NS, END_NS, NAME, DOMAIN, JSON, BLOB };

/* A blob starts with four numbers of 64 bits: its domain, its schema, and two sizes. */
enum { BLOB_SCHEMA = 8, BLOB_PAYLOAD_SIZE = 16, BLOB_HEADER_SIZE = 32 };

/* Of nvToolsExtPayload.h. */
enum { TYPE_INT = 5, TYPE_UINT64 = 18, TYPE_SIZE = 22 };

static const char COMMUNICATOR[] = "NCCL communicator ID";

struct field {
    int64_t offset, size;
};

/* One call, or the calls of a group taken together. */
struct nccl_work {
    const char *function; /* "group" if the calls differ. */
    int64_t calls, bytes;
    uint64_t communicator; /* 0 if it is not known, or the calls differ. */
};

struct nccl_reader {
    struct session *export;
    struct staging *staging;
    struct map fields, ranks, devices;
    int64_t process, thread, group_depth;
    struct nccl_work group, received; /* The second has a group's `recv` calls. */
};

static bool read_json_field(const char *json, const char *name, uint64_t *value) {
    const char *at = strstr(json, name);
    if (!at || at[strlen(name)] != '"')
        return false;
    at += strlen(name);
    at += strspn(at, "\": \t\r\n");
    errno = 0;
    *value = strtoull(at, NULL, 0);
    return isdigit((unsigned char)*at) && !errno;
}

static uint64_t little_endian(const char *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return le64toh(value);
}

/* Its size is 0 if the schema lacks it. `name` must be a constant. */
static struct field find_field(struct nccl_reader *reader, int64_t domain, int64_t schema,
                               const char *name) {
    const int64_t key[] = {domain, schema, (intptr_t)name};
    bool added = false;
    struct field *field =
        memory_check(map_put(&reader->fields, key, sizeof key, sizeof *field, &added));
    if (!added)
        return *field;
    sqlite3_stmt *row =
        session_query(reader->export, SQL_FIND_PAYLOAD_FIELD,
                      VALUES(value_integer(domain), value_integer(schema), value_text(name)));
    while (session_step(reader->export, row)) {
        int64_t offset = column_integer(row, 0), type = column_integer(row, 1);
        if (offset >= 0 && (type == TYPE_INT || type == TYPE_UINT64 || type == TYPE_SIZE))
            *field = (struct field){offset, type == TYPE_INT ? sizeof(int32_t) : sizeof(int64_t)};
    }
    return *field;
}

static bool read_field(struct nccl_reader *reader, sqlite3_stmt *row, const char *name,
                       uint64_t *value) {
    if (column_text(row, JSON) && read_json_field(column_text(row, JSON), name, value))
        return true;
    const char *blob = sqlite3_column_blob(row, BLOB);
    int64_t room = sqlite3_column_bytes(row, BLOB) - BLOB_HEADER_SIZE;
    if (room < 0)
        return false;
    int64_t size = (int64_t)little_endian(blob + BLOB_PAYLOAD_SIZE, sizeof size);
    int64_t schema = (int64_t)little_endian(blob + BLOB_SCHEMA, sizeof schema);
    if (size <= 0 || size > room)
        return false;
    struct field field = find_field(reader, column_integer(row, DOMAIN), schema, name);
    if (!field.size || field.offset > size - field.size)
        return false;
    *value = little_endian(blob + BLOB_HEADER_SIZE + field.offset, field.size);
    return true;
}

static int64_t read_count(struct nccl_reader *reader, sqlite3_stmt *row, const char *name) {
    uint64_t value = 0;
    return read_field(reader, row, name, &value) && value <= INT64_MAX ? (int64_t)value : UNKNOWN;
}

static uint64_t read_communicator(struct nccl_reader *reader, sqlite3_stmt *row) {
    uint64_t id = 0;
    return read_field(reader, row, COMMUNICATOR, &id) ? id : 0;
}

/* Only the call that makes a communicator gives its size. */
static void note_ranks(struct nccl_reader *reader, sqlite3_stmt *row) {
    int64_t ranks = read_count(reader, row, "No. of ranks");
    uint64_t id = ranks > 0 && ranks <= INT32_MAX ? read_communicator(reader, row) : 0;
    if (id)
        *(int64_t *)memory_check(map_put(&reader->ranks, &id, sizeof id, sizeof ranks, NULL)) =
            ranks;
}

static bool has_one_device(struct nccl_reader *reader) {
    bool added = false;
    int64_t *count = memory_check(
        map_put(&reader->devices, &reader->process, sizeof reader->process, sizeof *count, &added));
    if (added)
        *count = session_run(reader->export, SQL_COUNT_PROCESS_DEVICES,
                             VALUES(value_integer(reader->process)));
    return *count == 1;
}

static void merge(struct nccl_work *group, struct nccl_work call) {
    if (!group->calls) {
        *group = call;
        return;
    }
    group->calls++;
    group->bytes = tensors_add(group->bytes, call.bytes);
    if (strcmp(group->function, call.function) != 0)
        group->function = "group";
    if (group->communicator != call.communicator)
        group->communicator = 0;
}

/* A group can hold a call for each of several devices, and those sizes do not add up. */
static void add_work(struct nccl_reader *reader, sqlite3_stmt *row, struct nccl_work work) {
    int64_t start_ns = column_integer(row, START_NS), end_ns = column_integer(row, END_NS);
    if (!work.function || !staging_holds_time(start_ns) || !staging_holds_time(end_ns))
        return;
    bool is_one = work.calls == 1 || has_one_device(reader);
    char communicator[sizeof "0x" + 2 * sizeof work.communicator];
    snprintf(communicator, sizeof communicator, "0x%" PRIx64, work.communicator);
    const int64_t *ranks = map_get(&reader->ranks, &work.communicator, sizeof work.communicator);
    staging_add_host_event(
        reader->staging,
        &(struct host_event){
            HOST_LIBRARY_CALL, work.function, reader->process, reader->thread, start_ns,
            end_ns - start_ns,
            .signature = &ROW(library_signature_row, .library = "nccl", .function = work.function,
                              .bytes = is_one ? work.bytes : UNKNOWN,
                              .communicator = work.communicator ? communicator : NULL,
                              .ranks = ranks ? *ranks : UNKNOWN)});
}

/* A group's kernels are launched when it ends. What is received in one that also sends is left out,
 * since the two directions overlap. */
static void end_group(struct nccl_reader *reader, sqlite3_stmt *row) {
    if (reader->group_depth && --reader->group_depth)
        return;
    add_work(reader, row, reader->group.calls ? reader->group : reader->received);
    reader->group = reader->received = (struct nccl_work){0};
}

static void take_range(struct nccl_reader *reader, sqlite3_stmt *row) {
    if (reader->process != column_integer(row, PROCESS) ||
        reader->thread != column_integer(row, THREAD)) {
        reader->process = column_integer(row, PROCESS);
        reader->thread = column_integer(row, THREAD);
        reader->group = reader->received = (struct nccl_work){0};
        reader->group_depth = 0;
    }
    const char *name = column_text(row, NAME) + strlen("nccl");
    const char *function = collectives_function(name);
    if (function) {
        struct nccl_work call = {function, 1, read_count(reader, row, "Message size [bytes]"),
                                 read_communicator(reader, row)};
        if (!reader->group_depth)
            add_work(reader, row, call);
        else
            merge(strcmp(function, "recv") == 0 ? &reader->received : &reader->group, call);
    } else if (strcmp(name, "GroupStart") == 0) {
        reader->group_depth++;
    } else if (strcmp(name, "GroupEnd") == 0) {
        end_group(reader, row);
    }
}

void nsys_nccl_add(struct session *export, struct staging *staging) {
    struct nccl_reader reader = {export, staging, .process = UNKNOWN};
    session_script(export, SQL_GATHER_NCCL_RANGES);
    sqlite3_stmt *row =
        session_query(export, SQL_READ_NCCL_RANGES, VALUES(value_text("ncclComm*")));
    while (session_step(export, row))
        note_ranks(&reader, row);
    row = session_query(export, SQL_READ_NCCL_RANGES, VALUES(value_text("nccl*")));
    while (session_step(export, row))
        take_range(&reader, row);
    map_clear(&reader.fields);
    map_clear(&reader.ranks);
    map_clear(&reader.devices);
}
