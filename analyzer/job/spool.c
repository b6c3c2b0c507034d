#include "analyzer/job/spool.h"

#include "analyzer/job/spool.sql.h"

#include <string.h>

typedef ARRAY(char) byte_list;

struct session *spool_open(struct error *error) {
    struct session *spool = session_scratch("the temporary file", error);
    if (spool) {
        session_script(spool, SQL_CREATE_SPOOL);
        rank_calls_create_tables(spool);
    }
    return spool;
}

static void append(byte_list *bytes, const void *value, size_t size) {
    ARRAY_RESERVE(*bytes, bytes->count + size);
    memcpy(bytes->items + bytes->count, value, size);
    bytes->count += size;
}

/* The workload, and then each item with its name and its shape. */
static byte_list pack(const struct workload *workload) {
    byte_list bytes = {0};
    append(&bytes, workload, sizeof *workload);
    MAP_EACH (const struct workload_item, item, &workload->items) {
        append(&bytes, item, sizeof *item);
        append(&bytes, item->name, strlen(item->name) + 1);
        append(&bytes, item->shape, strlen(item->shape) + 1);
    }
    return bytes;
}

static struct workload unpack(sqlite3_stmt *row, int column) {
    const char *at = memory_check((void *)sqlite3_column_blob(row, column));
    const char *end = at + sqlite3_column_bytes(row, column);
    struct workload workload;
    memcpy(&workload, at, sizeof workload);
    workload.items = (struct map){0};
    for (at += sizeof workload; at < end;) {
        struct workload_item item;
        memcpy(&item, at, sizeof item);
        const char *name = at + sizeof item, *shape = name + strlen(name) + 1;
        workload_item(&workload, item.kind, name, shape)->amounts = item.amounts;
        at = shape + strlen(shape) + 1;
    }
    return workload;
}

static step_cost_list unpack_step_costs(sqlite3_stmt *row, int column) {
    step_cost_list costs = {0};
    const void *bytes = sqlite3_column_blob(row, column);
    if (bytes) {
        size_t size = (size_t)sqlite3_column_bytes(row, column);
        costs.count = costs.capacity = size / sizeof *costs.items;
        costs.items = memcpy(memory_resize(NULL, size, 1), bytes, size);
    }
    return costs;
}

int64_t spool_add(struct session *spool, const struct summary *summary) {
    const struct summary_detail *detail = &summary->detail;
    byte_list run = pack(&detail->run), step = pack(&detail->step);
    const collective_list *collectives = &detail->collectives;
    const step_cost_list *costs = &detail->step_costs;
    session_run(
        spool, SQL_ADD_TO_SPOOL,
        VALUES(value_blob(run.items, run.count), value_blob(step.items, step.count),
               value_blob(collectives->items, collectives->count * sizeof *collectives->items),
               value_blob(costs->items, costs->count * sizeof *costs->items)));
    ARRAY_FREE(run);
    ARRAY_FREE(step);
    int64_t id = sqlite3_last_insert_rowid(session_database(spool));
    rank_calls_write(spool, id, &summary->nccl);
    return id;
}

struct summary_detail spool_read_workloads(struct session *spool, int64_t id) {
    struct summary_detail detail = {0};
    sqlite3_stmt *row = session_query(spool, SQL_READ_SPOOLED_WORKLOADS, VALUES(value_integer(id)));
    if (session_step(spool, row))
        detail = (struct summary_detail){
            .run = unpack(row, 0), .step = unpack(row, 1), .step_costs = unpack_step_costs(row, 2)};
    sqlite3_reset(row);
    return detail;
}

collective_list spool_read_collectives(struct session *spool, int64_t id) {
    collective_list list = {0};
    sqlite3_stmt *row =
        session_query(spool, SQL_READ_SPOOLED_COLLECTIVES, VALUES(value_integer(id)));
    const void *bytes = session_step(spool, row) ? sqlite3_column_blob(row, 0) : NULL;
    if (bytes) {
        list.count = list.capacity = (size_t)sqlite3_column_bytes(row, 0) / sizeof *list.items;
        list.items = memory_resize(NULL, list.count, sizeof *list.items);
        memcpy(list.items, bytes, list.count * sizeof *list.items);
    }
    sqlite3_reset(row);
    return list;
}
