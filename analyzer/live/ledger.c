#include "analyzer/live/ledger.h"

#include "analyzer/trace/sort.h"

enum { BLOCK_IDS = 1 << 16 };

#define LAST_ID (INT64_MAX - BLOCK_IDS)

void amounts_add(struct ledger_amounts *into, const struct ledger_amounts *more) {
    into->calls += more->calls;
    into->timed_calls += more->timed_calls;
    into->total_ns += more->total_ns;
    into->bytes += more->bytes;
    into->timed_bytes += more->timed_bytes;
    into->pending_calls += more->pending_calls;
}

static void add_to(amounts_list *list, size_t subject, const struct ledger_amounts *more) {
    while (list->count <= subject)
        ARRAY_PUSH(*list, (struct ledger_amounts){0});
    amounts_add(&list->items[subject], more);
}

static sqlite3_stmt *query_ids(const struct ledger_reader *reader, const char *sql,
                               int64_t first_id, int64_t last_id) {
    return session_query(reader->session, sql,
                         VALUES(value_integer(first_id), value_integer(last_id)));
}

static bool next_row(const struct ledger_reader *reader, sqlite3_stmt *rows,
                     struct ledger_row *row) {
    if (!session_step(reader->session, rows))
        return false;
    *row = (struct ledger_row){
        .id = column_integer(rows, 0),
        .is_open = sqlite3_column_int(rows, 1),
        .subject = reader->subject_of(column_integer(rows, 2), reader->context),
        .call_ns = column_integer(rows, 3),
        .start_ns = column_integer(rows, 4),
        .amounts = {sqlite3_column_double(rows, 5), sqlite3_column_double(rows, 6),
                    sqlite3_column_double(rows, 7), sqlite3_column_double(rows, 8),
                    sqlite3_column_double(rows, 9), sqlite3_column_double(rows, 10)}};
    return true;
}

static struct ledger_block *block_of(const struct ledger *ledger, int64_t id) {
    return &ledger->blocks.items[COUNT_BELOW(ledger->blocks, id + 1) - 1];
}

static int64_t last_id_of(const struct ledger *ledger, const struct ledger_block *block) {
    return MIN(block->first_id + BLOCK_IDS - 1, ledger->last_id);
}

/* One that has gone was folded, which its block then finds out. */
static void update_open(struct ledger *ledger, const struct ledger_reader *reader) {
    size_t kept = 0;
    ARRAY_EACH (open, ledger->open) {
        struct ledger_row row;
        sqlite3_stmt *rows = query_ids(reader, ledger->source->read_sql, open->id, open->id);
        while (next_row(reader, rows, &row)) {
            if (row.is_open) {
                ledger->open.items[kept++] = row;
            } else {
                add_to(&block_of(ledger, row.id)->closed, row.subject, &row.amounts);
                reader->on_row(&row, reader->context);
            }
        }
    }
    ledger->open.count = kept;
}

static void reread(const struct ledger *ledger, const struct ledger_reader *reader,
                   struct ledger_block *block) {
    struct ledger_row row;
    sqlite3_stmt *rows =
        query_ids(reader, ledger->source->read_sql, block->first_id, last_id_of(ledger, block));
    ARRAY_FREE(block->closed);
    for (block->rows = 0; next_row(reader, rows, &row); block->rows++)
        if (!row.is_open)
            add_to(&block->closed, row.subject, &row.amounts);
}

/* Folding goes in order of id but passes over open rows, so only a well-filled block that has not
 * changed shows that no later one has. */
static void forget_folded(struct ledger *ledger, const struct ledger_reader *reader) {
    size_t kept = 0;
    bool is_past_folding = false;
    ARRAY_EACH (block, ledger->blocks) {
        if (!is_past_folding) {
            int64_t rows = session_run(
                reader->session, ledger->source->count_sql,
                VALUES(value_integer(block->first_id), value_integer(last_id_of(ledger, block))));
            is_past_folding = rows == block->rows && rows > BLOCK_IDS / 2;
            if (rows != block->rows)
                reread(ledger, reader, block);
        }
        if (block->rows)
            ledger->blocks.items[kept++] = *block;
    }
    ledger->blocks.count = kept;
}

static void append(struct ledger *ledger, const struct ledger_row *row) {
    if (!ledger->blocks.count ||
        row->id >= ledger->blocks.items[ledger->blocks.count - 1].first_id + BLOCK_IDS)
        ARRAY_PUSH(ledger->blocks, (struct ledger_block){.first_id = row->id});
    struct ledger_block *block = &ledger->blocks.items[ledger->blocks.count - 1];
    block->rows++;
    ledger->last_id = row->id;
    if (row->is_open)
        ARRAY_PUSH(ledger->open, *row);
    else
        add_to(&block->closed, row->subject, &row->amounts);
}

bool ledger_update(struct ledger *ledger, const struct ledger_reader *reader, size_t most_rows) {
    update_open(ledger, reader);
    forget_folded(ledger, reader);
    struct ledger_row row;
    sqlite3_stmt *rows = query_ids(reader, ledger->source->read_sql, ledger->last_id + 1, LAST_ID);
    for (size_t count = 0; next_row(reader, rows, &row); count++) {
        if (count == most_rows) {
            sqlite3_reset(rows);
            return false;
        }
        append(ledger, &row);
        reader->on_row(&row, reader->context);
    }
    return true;
}

void ledger_add_totals(const struct ledger *ledger, amounts_list *totals) {
    ARRAY_EACH (block, ledger->blocks)
        for (size_t subject = 0; subject < block->closed.count; subject++)
            add_to(totals, subject, &block->closed.items[subject]);
    ARRAY_EACH (row, ledger->open)
        add_to(totals, row->subject, &row->amounts);
}

void ledger_clear(struct ledger *ledger) {
    ARRAY_EACH (block, ledger->blocks)
        ARRAY_FREE(block->closed);
    ARRAY_FREE(ledger->blocks);
    ARRAY_FREE(ledger->open);
    ledger->last_id = 0;
}
