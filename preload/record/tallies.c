#include "preload/record/tallies.h"

#include "preload/record/clock.h"
#include "preload/record/threads.h"

#define ROLLUP_NS (10 * NS_PER_S)

enum { MOST_EXACT_TALLIES = 1 << 14 };

static struct tally *_Atomic first;
static atomic_int count;
static atomic_bool any_operation;
static int64_t last_stored_ns, last_committed_ns;

struct tally *tallies_find(const struct thread *thread, const struct work *work) {
    return map_get(&thread->tallies, work, sizeof *work);
}

struct tally *tallies_get(struct thread *thread, const struct work *work) {
    struct tally *tally = tallies_find(thread, work);
    if (tally)
        return tally;
    struct work key = *work;
    if (count >= MOST_EXACT_TALLIES) {
        key.shape = (struct shape){0};
        key.graph_id = 0;
    }
    bool added = false;
    tally = map_put(&thread->tallies, &key, sizeof key, sizeof *tally, &added);
    if (!tally || !added)
        return tally;
    count++;
    if (!work->is_call)
        any_operation = true;
    tally->work = key;
    tally->next = first;
    while (!atomic_compare_exchange_weak(&first, &tally->next, tally))
        ;
    return tally;
}

void tallies_count(struct tally *tally, int64_t amount, bool dropped) {
    if (amount)
        tally->amount += amount;
    if (dropped)
        tally->dropped++;
    tally->calls++;
}

void tallies_count_call(struct thread *thread, uint16_t entry, int32_t result,
                        int64_t duration_ns) {
    struct work work = {.entry = entry, .result = result, .is_call = true};
    struct tally *tally = thread ? tallies_get(thread, &work) : NULL;
    if (tally)
        tallies_count(tally, duration_ns, false);
}

bool tallies_any_operation(void) {
    return any_operation;
}

int64_t tallies_activity(struct tally *tally, struct session *session) {
    if (!tally->activity_id)
        tally->activity_id = work_store_activity(&tally->work, session);
    return tally->activity_id;
}

/* The row of the current interval is replaced as it grows. */
static void store_rollup(struct tally *tally, struct session *session, int64_t now_ns) {
    const struct work *work = &tally->work;
    struct value id = value_id(tally->rollup_id), none = value_id(0), zero = value_integer(0);
    struct value start = value_integer(tally->rollup_start_ns), end = value_integer(now_ns);
    struct value calls = value_integer(tally->stored.calls - tally->before_rollup.calls);
    struct value amount = value_integer(tally->stored.amount - tally->before_rollup.amount);
    if (work->is_call)
        tally->rollup_id =
            session_insert(session, "call_rollups",
                           VALUES(id, value_integer(work_call_kind(work->entry)),
                                  value_id(work_store_api(work->entry, session)),
                                  value_integer(work->result), start, end, calls, amount));
    else
        tally->rollup_id =
            session_insert(session, "operation_rollups",
                           VALUES(id, value_id(tallies_activity(tally, session)), start, end, calls,
                                  amount, zero, zero, none, none, none, none, none));
}

void tallies_store(struct session *session) {
    int64_t now_ns = clock_now_ns();
    for (struct tally *tally = first; tally; tally = tally->next) {
        struct tally_counts now = {.calls = tally->calls};
        now.amount = tally->amount;
        now.dropped = tally->dropped;
        if (now.calls != tally->stored.calls) {
            if (!tally->rollup_id || now_ns - tally->rollup_start_ns > ROLLUP_NS) {
                tally->rollup_id = 0;
                tally->rollup_start_ns = last_stored_ns;
                tally->before_rollup = tally->stored;
            }
            tally->stored = now;
            store_rollup(tally, session, now_ns);
        }
    }
    last_stored_ns = now_ns;
}

void tallies_total(struct tally_counts *counted, struct tally_counts *stored) {
    *counted = *stored = (struct tally_counts){0};
    for (const struct tally *tally = first; tally; tally = tally->next) {
        if (tally->work.is_call)
            continue;
        counted->calls += tally->calls;
        stored->calls += tally->stored.calls;
        stored->dropped += tally->stored.dropped;
    }
}

void tallies_settle(bool committed) {
    for (struct tally *tally = first; tally; tally = tally->next) {
        if (committed)
            tally->committed = tally->stored;
        else
            tally->stored = tally->committed;
    }
    if (committed) {
        last_committed_ns = last_stored_ns;
    } else {
        last_stored_ns = last_committed_ns;
        tallies_close_rollups();
    }
}

void tallies_close_rollups(void) {
    for (struct tally *tally = first; tally; tally = tally->next)
        tally->rollup_id = tally->activity_id = 0;
}
