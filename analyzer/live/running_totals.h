/* Running totals of a table that a recorder is writing, at a cost that follows the new rows.
 *
 * The recorder appends rows, changes those that are still open, and folds the oldest away. So the
 * totals are kept in blocks of ids, and only a block that has lost rows is read again. */
#pragma once

#include "schema/session.h"
#include "support/array.h"

/* Reals, so that no file can overflow them. */
struct running_amounts {
    double calls, timed_calls, total_ns, bytes, timed_bytes, pending_calls;
};

/* By `name_index`. It may be shorter than the list of names. */
typedef ARRAY(struct running_amounts) amounts_list;

struct running_row {
    int64_t id;
    size_t name_index; /* What it is totalled under. */
    struct running_amounts amounts;
    int64_t call_ns, start_ns; /* Each may be UNKNOWN. */
    bool is_open;              /* It may yet change. */
};

struct running_source {
    /* The rows with ids from ?1 to ?2, in order: id, is_open, activity_id, call_ns, start_ns, and
     * the amounts. */
    const char *read_sql;
    const char *count_sql; /* Of the same rows. */
};

struct running_reader {
    struct session *session;
    size_t (*name_index_of)(int64_t activity_id, void *data);
    /* Told of each row when it is first seen, and again when it closes. */
    void (*on_row)(const struct running_row *row, void *data);
    void *data;
};

struct running_block {
    int64_t first_id, rows; /* Open rows are counted here, but are not in `closed`. */
    amounts_list closed;
};

/* Set `source`, and zero the rest. */
struct running_totals {
    const struct running_source *source;
    ARRAY(struct running_row) open;

    ARRAY(struct running_block) blocks; /* Private, like the rest. */
    int64_t last_id;
};

/* Reads at most `most_rows` new rows. Returns whether those were all. */
bool running_totals_update(struct running_totals *running, const struct running_reader *reader,
                           size_t most_rows);

void running_totals_sum(const struct running_totals *running, amounts_list *totals);
void running_totals_clear(struct running_totals *running);

void running_amounts_add(struct running_amounts *into, const struct running_amounts *more);
