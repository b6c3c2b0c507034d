/* Holds finished records in place of the buffer while another process keeps the writer from the
 * file. On the writer. It takes up to 170 MB, which is freed when the last of them is. */
#pragma once

#include "preload/queue/records.h"

/* What has been written for a record. All zeros while it has no row. */
struct row_state {
    int64_t row_id;  /* Of a provisional row. */
    uint32_t commit; /* The one that first held the row. */
    bool is_pending; /* The row says that the operation has not run. */
};

/* Frees a finished record of the buffer, and returns its copy. NULL if there is no room for one. */
struct record *spares_replace(struct record *record);

/* Whether it is such a copy, as the next three need. */
bool spares_hold(const struct record *record);
struct row_state *spares_state(const struct record *record);
const struct library_link *spares_library_link(const struct record *record);
void spares_free(struct record *record);

bool spares_are_in_use(void);
bool spares_are_running_out(void);
