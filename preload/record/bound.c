#include "preload/record/bound.h"

#include "preload/record/clock.h"
#include "preload/record/fold.h"
#include "preload/record/fold.sql.h"
#include "preload/record/fold_functions.h"
#include "preload/record/recorder.h"
#include "schema/store.h"

#define MEASURE_EVERY_NS (5 * NS_PER_S)

enum {
    MOST_HEADROOM_BYTES = 64 << 20, /* For the journal, and for what one commit adds. */
    MOST_SUMMARY_BYTES = 4 << 20,
    MOST_JOURNAL_BYTES = 4 << 20,
    MOST_FOLDED_BYTES = 1 << 19,
};

static struct fold fold = {.width_ns = NS_PER_S}, committed_fold = {.width_ns = NS_PER_S};
static int64_t measured_ns, folded_since_measured_bytes;
static bool is_stuck;

int64_t bound_share(enum bound_share share, int64_t most_bytes) {
    int64_t max_size_bytes = recorder_settings()->max_size_bytes;
    return max_size_bytes ? MIN(max_size_bytes / share, most_bytes) : most_bytes;
}

static int64_t journal_limit_bytes(void) {
    return bound_share(SHARE_COMMIT, MOST_JOURNAL_BYTES);
}

void bound_start(struct session *session) {
    fold_functions_register(session_database(session));
    session_limit_journal(session, journal_limit_bytes());
}

static bool is_full(struct session *session) {
    int64_t max_size_bytes = recorder_settings()->max_size_bytes;
    return session_run(session, SQL_USED_BYTES, NO_VALUES) >
           max_size_bytes - MIN(max_size_bytes / 2, MOST_HEADROOM_BYTES);
}

static bool shrink_summaries(struct session *session) {
    int64_t most_bytes = bound_share(SHARE_SUMMARIES, MOST_SUMMARY_BYTES), now_ns = clock_now_ns();
    if (now_ns - measured_ns < MEASURE_EVERY_NS && folded_since_measured_bytes < most_bytes / 2)
        return false;
    measured_ns = now_ns;
    folded_since_measured_bytes = 0;
    if (fold_summary_bytes(&fold, session) <= most_bytes)
        return false;
    fold_summaries(&fold, session, most_bytes / 2);
    return true;
}

bool bound_step(struct session *session) {
    if (!recorder_settings()->max_size_bytes)
        return false;
    if (shrink_summaries(session))
        return true;
    is_stuck = false;
    if (!is_full(session))
        return false;
    int64_t step_bytes = bound_share(SHARE_COMMIT, MOST_FOLDED_BYTES);
    folded_since_measured_bytes += step_bytes;
    if (fold_oldest(&fold, session, step_bytes / BOUND_ROW_BYTES))
        return true;
    session_run(session, SQL_FOLD_DROP_LIVE_ALLOCATIONS,
                VALUES(value_integer(step_bytes / BOUND_ROW_BYTES)));
    is_stuck = sqlite3_changes(session_database(session)) == 0;
    store_note(session, "storage",
               is_stuck ? "Names and code alone fill --max-size, so operations were only counted."
                        : "To stay within --max-size, old allocations are not listed.");
    return !is_stuck;
}

void bound_settle(bool committed) {
    if (committed)
        committed_fold = fold;
    else
        fold = committed_fold;
}

enum bound_room bound_room(struct session *session) {
    if (!recorder_settings()->max_size_bytes)
        return ROOM_FOR_ROWS;
    if (!session_shrink_journal(session, 2 * journal_limit_bytes()))
        return ROOM_FOR_NOTHING;
    return is_stuck ? ROOM_FOR_COUNTS : ROOM_FOR_ROWS;
}
