#include "analyzer/live/running_totals.h"

#include "analyzer/trace/sort.h"

enum { BLOCK_IDS = 1 << 16 };

#define LAST_ID (INT64_MAX - BLOCK_IDS)

void running_amounts_add(struct running_amounts *into, const struct running_amounts *more) {
    into->calls += more->calls;
    into->timed_calls += more->timed_calls;
    into->total_ns += more->total_ns;
    into->bytes += more->bytes;
    into->timed_bytes += more->timed_bytes;
    into->pending_calls += more->pending_calls;
}

static void add_to(amounts_list *list, size_t name_index, const struct running_amounts *more) {
    while (list->count <= name_index)
        ARRAY_PUSH(*list, (struct running_amounts){0});
    running_amounts_add(&list->items[name_index], more);
}

static sqlite3_stmt *query_ids(const struct running_reader *reader, const char *sql,
                               int64_t first_id, int64_t last_id) {
    return session_query(reader->session, sql,
                         VALUES(value_integer(first_id), value_integer(last_id)));
}

static bool next_row(const struct running_reader *reader, sqlite3_stmt *rows,
                     struct running_row *row) {
    if (!session_step(reader->session, rows))
        return false;
    *row = (struct running_row){
        .id = column_integer(rows, 0),
        .is_open = sqlite3_column_int(rows, 1),
        .name_index = reader->name_index_of(column_integer(rows, 2), reader->data),
        .call_ns = column_integer(rows, 3),
        .start_ns = column_integer(rows, 4),
        .amounts = {sqlite3_column_double(rows, 5), sqlite3_column_double(rows, 6),
                    sqlite3_column_double(rows, 7), sqlite3_column_double(rows, 8),
                    sqlite3_column_double(rows, 9), sqlite3_column_double(rows, 10)}};
    return true;
}

static struct running_block *block_of(const struct running_totals *running, int64_t id) {
    return &running->blocks.items[COUNT_BELOW(running->blocks, id + 1) - 1];
}

static int64_t last_id_of(const struct running_totals *running, const struct running_block *block) {
    return MIN(block->first_id + BLOCK_IDS - 1, running->last_id);
}

/* An open row that has gone was folded. `forget_folded` notices that from its block's count. */
static void update_open(struct running_totals *running, const struct running_reader *reader) {
    size_t kept = 0;
    ARRAY_EACH (open, running->open) {
        struct running_row row;
        sqlite3_stmt *rows = query_ids(reader, running->source->read_sql, open->id, open->id);
        while (next_row(reader, rows, &row)) {
            if (row.is_open) {
                running->open.items[kept++] = row;
            } else {
                add_to(&block_of(running, row.id)->closed, row.name_index, &row.amounts);
                reader->on_row(&row, reader->data);
            }
        }
    }
    running->open.count = kept;
}

static void reread(const struct running_totals *running, const struct running_reader *reader,
                   struct running_block *block) {
    struct running_row row;
    sqlite3_stmt *rows =
        query_ids(reader, running->source->read_sql, block->first_id, last_id_of(running, block));
    ARRAY_FREE(block->closed);
    for (block->rows = 0; next_row(reader, rows, &row); block->rows++)
        if (!row.is_open)
            add_to(&block->closed, row.name_index, &row.amounts);
}

/* Folding goes in order of id, but skips open rows. So the search can stop only at an unchanged
 * block that is over half full: a sparse one may hold nothing but skipped rows. */
static void forget_folded(struct running_totals *running, const struct running_reader *reader) {
    size_t kept = 0;
    bool is_past_folding = false;
    ARRAY_EACH (block, running->blocks) {
        if (!is_past_folding) {
            int64_t rows = session_run(
                reader->session, running->source->count_sql,
                VALUES(value_integer(block->first_id), value_integer(last_id_of(running, block))));
            is_past_folding = rows == block->rows && rows > BLOCK_IDS / 2;
            if (rows != block->rows)
                reread(running, reader, block);
        }
        if (block->rows)
            running->blocks.items[kept++] = *block;
    }
    running->blocks.count = kept;
}

static void append(struct running_totals *running, const struct running_row *row) {
    if (!running->blocks.count ||
        row->id >= running->blocks.items[running->blocks.count - 1].first_id + BLOCK_IDS)
        ARRAY_PUSH(running->blocks, (struct running_block){.first_id = row->id});
    struct running_block *block = &running->blocks.items[running->blocks.count - 1];
    block->rows++;
    running->last_id = row->id;
    if (row->is_open)
        ARRAY_PUSH(running->open, *row);
    else
        add_to(&block->closed, row->name_index, &row->amounts);
}

bool running_totals_update(struct running_totals *running, const struct running_reader *reader,
                           size_t most_rows) {
    update_open(running, reader);
    forget_folded(running, reader);
    struct running_row row;
    sqlite3_stmt *rows =
        query_ids(reader, running->source->read_sql, running->last_id + 1, LAST_ID);
    for (size_t count = 0; next_row(reader, rows, &row); count++) {
        if (count == most_rows) {
            sqlite3_reset(rows);
            return false;
        }
        append(running, &row);
        reader->on_row(&row, reader->data);
    }
    return true;
}

void running_totals_sum(const struct running_totals *running, amounts_list *totals) {
    ARRAY_EACH (block, running->blocks)
        for (size_t name_index = 0; name_index < block->closed.count; name_index++)
            add_to(totals, name_index, &block->closed.items[name_index]);
    ARRAY_EACH (row, running->open)
        add_to(totals, row->name_index, &row->amounts);
}

void running_totals_clear(struct running_totals *running) {
    ARRAY_EACH (block, running->blocks)
        ARRAY_FREE(block->closed);
    ARRAY_FREE(running->blocks);
    ARRAY_FREE(running->open);
    running->last_id = 0;
}
