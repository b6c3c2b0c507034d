#include "preload/queue/tallies.h"

#include "preload/base/hot.h"

enum { MAX_EXACT_TALLIES = 1 << 14 };

static struct call_tally *_Atomic first;
static atomic_int count;

struct call_tally *tallies_find(const struct tally_table *table, const struct activity_key *key) {
    return map_get(&table->by_key, key, sizeof *key);
}

struct call_tally *tallies_get(struct tally_table *table, const struct activity_key *key) {
    struct call_tally *tally = tallies_find(table, key);
    if (tally)
        return tally;
    struct activity_key kept = *key;
    if (count >= MAX_EXACT_TALLIES) {
        kept.shape = (struct launch_dimensions){0};
        kept.graph_id = 0;
    }
    bool added = false;
    tally = map_put(&table->by_key, &kept, sizeof kept, sizeof *tally, &added);
    if (!tally || !added)
        return tally;
    count++;
    tally->key = kept;
    tally->next = first;
    while (!atomic_compare_exchange_weak(&first, &tally->next, tally))
        ;
    return tally;
}

HOT_CODE void tallies_count(struct call_tally *tally, int64_t amount, bool dropped) {
    if (amount)
        tally->amount += amount;
    if (dropped)
        tally->dropped++;
    tally->calls++;
}

void tallies_count_host_call(struct tally_table *table, uint16_t entry, int32_t result,
                             int64_t duration_ns) {
    struct activity_key key = {.entry = entry, .result = result, .is_host_call = true};
    struct call_tally *tally = tallies_get(table, &key);
    if (tally)
        tallies_count(tally, duration_ns, false);
}

void tallies_note_duration(struct call_tally *tally, int64_t duration_ns, bool is_first_launch) {
    int64_t typical_ns = tally->typical_ns;
    if (typical_ns && is_first_launch)
        return;
    typical_ns = typical_ns ? typical_ns + (duration_ns - typical_ns) / 8 : duration_ns;
    atomic_store_explicit(&tally->typical_ns, typical_ns, memory_order_relaxed);
}

struct call_tally *tallies_first(void) {
    return first;
}
