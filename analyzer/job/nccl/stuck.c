#include "analyzer/job/nccl/stuck.h"

#include "analyzer/text/text.h"
#include "support/hash.h"

#include <string.h>

/* As in the rule `hang`: a shorter wait is taken for work that was interrupted. */
#define LONG_WAIT_NS (5 * NS_PER_S)

struct rank {
    const struct job_member *member;
    struct rank_state state; /* Without its texts. */
    bool has_blocker;
    size_t waits; /* In how many series it is ahead of another rank. */
};

/* One rank's progress in a series. */
struct party {
    struct rank *rank;
    int64_t last, age_ns;
    int64_t first_pending, pending_age_ns; /* 0 if none is known to be unfinished. */
};

struct series {
    struct series_name name;
    ARRAY(struct party) parties;
    int64_t first_mismatch; /* Or 0. */
};

/* Its key is its name. */
struct job_communicator {
    int64_t ranks, captured_calls;
    bool is_unsure;    /* Numbers on it cannot be compared. */
    struct map owners; /* A rank in it -> struct rank * */
};

struct search {
    struct rank *ranks; /* By place in the run. */
    struct map communicators;
    struct map series; /* A hash of its name -> struct series */
    struct map calls;  /* A hash of series and number -> a hash of what was called */
};

bool stuck_series_of(const struct numbered_call *call, struct series_name *series) {
    bool is_send = texts_equal(call->function, "send");
    *series = (struct series_name){call->communicator, UNKNOWN, UNKNOWN};
    if (!is_send && !texts_equal(call->function, "recv"))
        return true;
    series->sender = is_send ? call->rank : call->peer;
    series->receiver = is_send ? call->peer : call->rank;
    return call->rank != UNKNOWN && call->peer != UNKNOWN && call->rank != call->peer;
}

static struct job_communicator *communicator_of(struct search *search, const char *name,
                                                bool *is_new) {
    return memory_check(map_put(&search->communicators, name, strlen(name),
                                sizeof(struct job_communicator), is_new));
}

static uint64_t hash_series(struct series_name name) {
    const int64_t ends[] = {name.sender, name.receiver};
    return hash_bytes(hash_bytes(0, ends, sizeof ends), name.communicator,
                      strlen(name.communicator));
}

static struct series *series_of(struct search *search, struct series_name name) {
    uint64_t key = hash_series(name);
    struct series *series =
        memory_check(map_put(&search->series, &key, sizeof key, sizeof *series, NULL));
    name.communicator = map_key(communicator_of(search, name.communicator, NULL));
    series->name = name;
    return series;
}

/* Ranks are added one after another. */
static struct party *party_of(struct series *series, struct rank *rank) {
    if (!series->parties.count || series->parties.items[series->parties.count - 1].rank != rank)
        ARRAY_PUSH(series->parties, (struct party){.rank = rank});
    return &series->parties.items[series->parties.count - 1];
}

/* A replay's calls have no numbers, so ranks that captured different ones may be out of step. */
static void add_membership(struct search *search, struct rank *rank,
                           const struct numbered_call *own) {
    bool is_new = false;
    struct job_communicator *communicator = communicator_of(search, own->communicator, &is_new);
    communicator->is_unsure |=
        !own->is_whole || (!is_new && communicator->captured_calls != own->captured_calls);
    communicator->captured_calls = own->captured_calls;
    communicator->ranks = MAX(communicator->ranks, own->ranks);
    *(struct rank **)memory_check(
        map_put(&communicator->owners, &own->rank, sizeof own->rank, sizeof rank, NULL)) = rank;
    party_of(series_of(search, (struct series_name){own->communicator, UNKNOWN, UNKNOWN}), rank);
}

static void add_call(struct search *search, struct rank *rank, const struct numbered_call *call) {
    struct series_name name;
    if (!stuck_series_of(call, &name) || call->sequence < 1 || call->sequence == INT64_MAX)
        return;
    struct series *series = series_of(search, name);
    struct party *party = party_of(series, rank);
    if (call->sequence > party->last) {
        party->last = call->sequence;
        party->age_ns = call->age_ns;
    }
    if (call->is_pending && !party->first_pending) {
        party->first_pending = call->sequence;
        party->pending_age_ns = call->age_ns;
    }
    uint64_t key = hash_bytes(hash_series(name), &call->sequence, sizeof call->sequence);
    uint64_t what = hash_bytes((uint64_t)call->bytes, call->function,
                               name.sender == UNKNOWN ? strlen(call->function) : 0);
    bool is_new = false;
    uint64_t *first = memory_check(map_put(&search->calls, &key, sizeof key, sizeof key, &is_new));
    if (is_new)
        *first = what;
    if (*first != what && (!series->first_mismatch || call->sequence < series->first_mismatch))
        series->first_mismatch = call->sequence;
}

static void add_rank(struct search *search, struct rank *rank, const struct rank_calls *calls) {
    const struct rank_state *state = &calls->state;
    rank->state = (struct rank_state){.is_recorded = state->is_recorded,
                                      .is_live = state->is_live,
                                      .is_overdue = state->is_overdue};
    rank->has_blocker = state->blocker != NULL;
    ARRAY_EACH (call, calls->calls)
        (call->function ? add_call : add_membership)(search, rank, call);
}

static void add_idle_party(struct series *series, struct rank *rank) {
    ARRAY_EACH (party, series->parties)
        if (party->rank == rank)
            return;
    if (rank->state.is_recorded)
        ARRAY_PUSH(series->parties, (struct party){.rank = rank});
}

/* Adds the ranks that belong to the series and have made none of its calls. */
static void complete_series(struct search *search, const struct job_run *run,
                            struct series *series) {
    const struct job_communicator *own = communicator_of(search, series->name.communicator, NULL);
    const int64_t ends[] = {series->name.sender, series->name.receiver};
    for (size_t i = 0; series->name.sender != UNKNOWN && i < COUNT_OF(ends); i++) {
        struct rank **end = map_get(&own->owners, &ends[i], sizeof *ends);
        if (end)
            add_idle_party(series, *end);
    }
    if (series->name.sender == UNKNOWN && !run->missing && own->ranks == (int64_t)run->peers &&
        series->parties.count < run->peers)
        for (size_t i = 0; i < run->members.count; i++)
            add_idle_party(series, &search->ranks[i]);
}

static int64_t least_last(const struct series *series) {
    int64_t least = INT64_MAX;
    ARRAY_EACH (party, series->parties)
        least = MIN(least, party->last);
    return least;
}

/* A watchdog that aborts the communicator ends the kernel, so there may be no more to see. */
static bool fell_silent(const struct party *party) {
    return !party->rank->state.is_live && party->last && party->age_ns >= LONG_WAIT_NS;
}

static bool ended_badly(const struct party *party) {
    return party->rank->state.is_overdue ||
           (fell_silent(party) && !party->rank->member->identity.is_clean);
}

/* Whether the absent rank's session would have shown the call, had it come in good time. */
static bool outlasts(const struct party *absent, const struct party *waiting) {
    const struct session_identity *own = &absent->rank->member->identity;
    int64_t end_ns = waiting->rank->member->identity.lifetime.end_ns;
    return own->is_clean ||
           (end_ns != UNKNOWN && own->lifetime.end_ns != UNKNOWN &&
            (double)own->lifetime.end_ns - (double)end_ns + (double)waiting->age_ns >=
                LONG_WAIT_NS);
}

static bool is_held_in_series(const struct party *party) {
    return party->first_pending &&
           (party->rank->state.is_overdue || party->pending_age_ns >= LONG_WAIT_NS);
}

struct judgement {
    enum stuck_cause cause;
    int64_t sequence;
    bool is_root; /* An absent rank waits in no other series. */
};

/* A rank that was killed has lost its last rows, so what the others are seen to wait in counts. */
static struct judgement judge_absence(const struct series *series) {
    int64_t least = least_last(series), pending = INT64_MAX;
    const struct party *absent = NULL;
    bool is_root = false, is_stuck = false;
    ARRAY_EACH (party, series->parties) {
        if (party->last > least)
            continue;
        if (is_held_in_series(party))
            return (struct judgement){0};
        absent = party;
        is_root |= !party->rank->waits;
    }
    ARRAY_EACH (party, series->parties) {
        if (party->last == least)
            continue;
        is_stuck |= ended_badly(party) || (fell_silent(party) && outlasts(absent, party));
        pending = party->first_pending ? MIN(pending, party->first_pending) : pending;
    }
    return (struct judgement){is_stuck ? STUCK_NEVER_CALLED : STUCK_NOWHERE,
                              pending == INT64_MAX ? least + 1 : MAX(least + 1, pending), is_root};
}

static struct judgement judge_devices(const struct series *series) {
    int64_t sequence = INT64_MAX;
    size_t behind = 0;
    ARRAY_EACH (party, series->parties) {
        if (!is_held_in_series(party))
            return (struct judgement){0};
        sequence = MIN(sequence, party->first_pending);
        behind += party->rank->has_blocker;
    }
    bool is_some = behind && behind < series->parties.count;
    return (struct judgement){is_some ? STUCK_DEVICE_BEHIND : STUCK_NOWHERE, sequence, true};
}

static struct judgement judge(const struct series *series) {
    ARRAY_EACH (party, series->parties)
        if (series->first_mismatch && ended_badly(party))
            return (struct judgement){STUCK_MISMATCH, series->first_mismatch, true};
    struct judgement absence = judge_absence(series);
    return absence.cause ? absence : judge_devices(series);
}

static bool explains_more(struct judgement a, struct judgement b) {
    return a.cause && (a.is_root != b.is_root && b.cause ? a.is_root : a.cause > b.cause);
}

static struct stuck_call describe(const struct series *series, struct judgement judgement) {
    struct stuck_call stuck = {judgement.cause, series->name, .sequence = judgement.sequence};
    stuck.series.communicator = memory_copy_text(series->name.communicator);
    ARRAY_EACH (party, series->parties)
        ARRAY_PUSH(stuck.parties, (struct stuck_party){party->rank->member,
                                                       stuck.cause == STUCK_DEVICE_BEHIND
                                                           ? party->rank->has_blocker
                                                           : party->last < judgement.sequence});
    return stuck;
}

static struct stuck_call choose(struct search *search, const struct job_run *run) {
    MAP_EACH (struct series, series, &search->series) {
        complete_series(search, run, series);
        if (communicator_of(search, series->name.communicator, NULL)->is_unsure)
            series->parties.count = 0;
        int64_t least = least_last(series);
        ARRAY_EACH (party, series->parties)
            party->rank->waits += party->last > least;
    }
    const struct series *chosen = NULL;
    struct judgement best = {0};
    MAP_EACH (const struct series, series, &search->series) {
        struct judgement own = series->parties.count > 1 ? judge(series) : (struct judgement){0};
        if (explains_more(own, best)) {
            best = own;
            chosen = series;
        }
    }
    return chosen ? describe(chosen, best) : (struct stuck_call){0};
}

struct stuck_call stuck_find(const struct survey *survey, const struct job_run *run) {
    struct search search = {.ranks = memory_zeroed(run->members.count, sizeof *search.ranks)};
    for (size_t i = 0; i < run->members.count; i++) {
        const struct job_member *member = search.ranks[i].member = run->members.items[i];
        if (!job_member_is_peer(member))
            continue;
        struct rank_calls calls = survey_rank_calls(survey, member);
        add_rank(&search, &search.ranks[i], &calls);
        rank_calls_clear(&calls);
    }
    struct stuck_call stuck = choose(&search, run);
    MAP_EACH (struct series, series, &search.series)
        ARRAY_FREE(series->parties);
    MAP_EACH (struct job_communicator, communicator, &search.communicators)
        map_clear(&communicator->owners);
    map_clear(&search.series);
    map_clear(&search.communicators);
    map_clear(&search.calls);
    free(search.ranks);
    return stuck;
}

void stuck_clear(struct stuck_call *stuck) {
    free((char *)stuck->series.communicator);
    ARRAY_FREE(stuck->parties);
    *stuck = (struct stuck_call){0};
}
