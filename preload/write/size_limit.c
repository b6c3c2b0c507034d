#include "preload/write/size_limit.h"

#include "preload/base/clock.h"
#include "preload/base/settings.h"
#include "preload/base/size_quota.h"
#include "preload/origin/ranges.h"
#include "preload/write/fold.h"
#include "preload/write/fold.sql.h"
#include "preload/write/rollups.h"
#include "schema/store.h"

#define MEASURE_EVERY_NS (5 * NS_PER_S)

enum {
    MAX_HEADROOM_BYTES = 64 << 20, /* For the journal, and for what one commit adds. */
    MAX_SUMMARY_BYTES = 4 << 20,
    MAX_JOURNAL_BYTES = 4 << 20,
    MAX_FOLDED_BYTES = 1 << 19,
};

/* What a failed commit takes back. */
static struct fold_progress {
    struct fold_state fold;
    int64_t paths_expired_ns; /* Only rows from before then use path ids below the next field. */
    uint32_t first_live_path_id;
} progress = {.fold = FOLD_AT_START}, committed_progress = {.fold = FOLD_AT_START};

static int64_t measured_ns, folded_since_measured_bytes;
static bool is_stuck;

static int64_t journal_limit_bytes(void) {
    return size_quota_bytes(QUOTA_COMMIT, MAX_JOURNAL_BYTES);
}

void size_limit_start(struct session *session) {
    fold_prepare(session);
    session_limit_journal(session, journal_limit_bytes());
}

static bool is_full(struct session *session) {
    int64_t max_size_bytes = settings_get()->max_size_bytes;
    return session_run(session, SQL_USED_BYTES, NO_VALUES) >
           max_size_bytes - MIN(max_size_bytes / 2, MAX_HEADROOM_BYTES);
}

static bool shrink_summaries(struct session *session) {
    int64_t max_bytes = size_quota_bytes(QUOTA_SUMMARIES, MAX_SUMMARY_BYTES),
            now_ns = clock_now_ns();
    if (now_ns - measured_ns < MEASURE_EVERY_NS && folded_since_measured_bytes < max_bytes / 2)
        return false;
    measured_ns = now_ns;
    folded_since_measured_bytes = 0;
    if (fold_summary_bytes(&progress.fold, session) <= max_bytes)
        return false;
    rollups_forget_rows();
    fold_shrink_summaries(&progress.fold, session, max_bytes / 2, now_ns);
    return true;
}

/* Range names such as "step 1234" make paths without end. So every thread is made to store its
 * paths again from time to time, and once the rows from before that are folded, the older paths can
 * go. */
static void drop_old_paths(struct session *session, int64_t max_rows) {
    if (progress.fold.until_ns > progress.paths_expired_ns &&
        fold_drop_paths(session, progress.first_live_path_id, max_rows)) {
        progress.first_live_path_id = ranges_expire_paths();
        progress.paths_expired_ns = clock_now_ns();
    }
}

bool size_limit_make_room(struct session *session) {
    if (!settings_get()->max_size_bytes)
        return false;
    if (shrink_summaries(session))
        return true;
    is_stuck = false;
    if (!is_full(session))
        return false;
    int64_t step_bytes = size_quota_bytes(QUOTA_COMMIT, MAX_FOLDED_BYTES);
    if (fold_drop_excess_dependencies(session, step_bytes / QUOTA_BYTES_PER_ROW)) {
        store_note(session, "storage",
                   "To stay within --max-size, the oldest dependencies were dropped first.");
        return true;
    }
    folded_since_measured_bytes += step_bytes;
    if (fold_oldest(&progress.fold, session, step_bytes / QUOTA_BYTES_PER_ROW)) {
        drop_old_paths(session, step_bytes / QUOTA_BYTES_PER_ROW);
        return true;
    }
    session_run(session, SQL_FOLD_DROP_LIVE_ALLOCATIONS,
                VALUES(value_integer(step_bytes / QUOTA_BYTES_PER_ROW)));
    is_stuck = sqlite3_changes(session_database(session)) == 0;
    store_note(session, "storage",
               is_stuck ? "Names and code alone fill --max-size, so operations were only counted."
                        : "To stay within --max-size, old allocations are not listed.");
    return !is_stuck;
}

void size_limit_after_commit(bool succeeded) {
    if (succeeded)
        committed_progress = progress;
    else
        progress = committed_progress;
}

enum session_room size_limit_room(struct session *session) {
    if (!settings_get()->max_size_bytes)
        return ROOM_FOR_ROWS;
    if (!session_shrink_journal(session, 2 * journal_limit_bytes()))
        return ROOM_FOR_NOTHING;
    return is_stuck ? ROOM_FOR_COUNTS : ROOM_FOR_ROWS;
}
