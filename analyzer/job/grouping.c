#include "analyzer/job/grouping.h"

#include "analyzer/text/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED_RANGES = 12 };

/* Ranks that do not seem to overlap are still one job if their clocks could be this far apart. */
#define CLOCK_SKEW_NS (60.0 * NS_PER_S)

struct run_candidate {
    char *kind; /* What sessions must share to be one job. */
    struct interval lifetime;
    struct job_run run;
    struct map ranks;
};

typedef ARRAY(struct run_candidate) candidate_list;

/* A launcher's name for the job lets its ranks run different programs. Otherwise their names may
 * differ only in digits, as process titles with a rank in them do. */
static char *kind_of(const struct session_identity *identity) {
    const char *key = identity->job_key ? identity->job_key : "";
    if (!identity_has_rank(identity))
        return memory_format("alone\n%s\n%s", key,
                             identity->command ? identity->command : identity->program);
    char *kind = memory_format("%" PRId64 "\n%s\n", identity->world_size, key);
    for (const char *at = identity->program; *at && !*key; at++)
        if (!isdigit((unsigned char)*at))
            words_append(&kind, "%c", *at);
    return kind;
}

static int compare_starts(const void *left, const void *right) {
    const struct job_member *a = *(struct job_member *const *)left,
                            *b = *(struct job_member *const *)right;
    int order = COMPARE(a->identity.lifetime.start_ns, b->identity.lifetime.start_ns);
    return order ? order : COMPARE(a, b);
}

/* The busiest session of each rank comes first. */
static int compare_ranks(const void *left, const void *right) {
    const struct session_identity *a = &(*(struct job_member *const *)left)->identity;
    const struct session_identity *b = &(*(struct job_member *const *)right)->identity;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->operations != b->operations && identity_has_rank(a)
               ? COMPARE(b->operations, a->operations)
               : compare_starts(left, right);
}

static void join(struct run_candidate *candidate, struct job_member *member) {
    const struct session_identity *identity = &member->identity;
    ARRAY_PUSH(candidate->run.members, member);
    candidate->lifetime.end_ns = MAX(candidate->lifetime.end_ns, identity->lifetime.end_ns);
    memory_check(map_put(&candidate->ranks, &identity->rank, sizeof identity->rank, 0, NULL));
}

/* The latest cluster of this kind among the first `count`, or NULL. */
static struct run_candidate *latest_of_kind(const candidate_list *candidates, size_t count,
                                            const char *kind) {
    while (count--)
        if (candidates->items[count].run.members.count &&
            strcmp(candidates->items[count].kind, kind) == 0)
            return &candidates->items[count];
    return NULL;
}

static candidate_list group_by_overlap(struct survey *survey) {
    ARRAY(struct job_member *) order = {0};
    ARRAY_EACH (member, survey->members)
        ARRAY_PUSH(order, member);
    ARRAY_SORT(order, compare_starts);
    candidate_list candidates = {0};
    ARRAY_EACH (member, order) {
        const struct session_identity *identity = &(*member)->identity;
        char *kind = kind_of(identity);
        struct run_candidate *candidate = latest_of_kind(&candidates, candidates.count, kind);
        /* With no clock in common, only a rank that is still free shows that they belong together.
         */
        bool overlaps =
            candidate && (identity->lifetime.start_ns == UNKNOWN
                              ? !map_get(&candidate->ranks, &identity->rank, sizeof(int64_t))
                              : identity->lifetime.start_ns <= candidate->lifetime.end_ns);
        if (overlaps) {
            free(kind);
        } else {
            ARRAY_PUSH(candidates,
                       (struct run_candidate){.kind = kind, .lifetime = identity->lifetime});
            candidate = &candidates.items[candidates.count - 1];
        }
        join(candidate, *member);
    }
    ARRAY_FREE(order);
    return candidates;
}

static bool completes(const struct run_candidate *earlier, const struct run_candidate *later) {
    bool fits = (double)later->lifetime.start_ns - (double)earlier->lifetime.end_ns < CLOCK_SKEW_NS;
    ARRAY_EACH (member, later->run.members)
        fits &= identity_has_rank(&(*member)->identity) &&
                !map_get(&earlier->ranks, &(*member)->identity.rank, sizeof(int64_t));
    return fits;
}

struct rank_list {
    char *text;
    size_t ranges;
};

static void list_ranks(struct rank_list *list, int64_t first, int64_t last) {
    if (first > last || ++list->ranges > MOST_LISTED_RANGES + 1)
        return;
    if (list->ranges > MOST_LISTED_RANGES) {
        words_append(&list->text, " and more");
        return;
    }
    words_append(&list->text, "%s%" PRId64, list->text ? ", " : "", first);
    if (last > first)
        words_append(&list->text, "-%" PRId64, last);
}

static void check_ranks(struct job_run *run) {
    const struct session_identity *first = &run->members.items[0]->identity;
    run->distinct = run->members.count;
    if (!identity_has_rank(first))
        return;
    struct rank_list missing = {0}, duplicates = {0};
    int64_t previous = -1, twice_from = 0, twice_to = -1;
    size_t twice_count = 0;
    ARRAY_EACH (member, run->members) {
        int64_t rank = (*member)->identity.rank;
        list_ranks(&missing, previous + 1, rank - 1);
        (*member)->is_duplicate = rank == previous;
        run->distinct -= rank == previous;
        if (rank == previous && rank != twice_to) {
            if (rank != twice_to + 1) {
                list_ranks(&duplicates, twice_from, twice_to);
                twice_from = rank;
            }
            twice_to = rank;
            twice_count++;
        }
        previous = rank;
    }
    list_ranks(&duplicates, twice_from, twice_to);
    if (first->world_size != UNKNOWN)
        list_ranks(&missing, previous + 1, first->world_size - 1);
    run->missing = missing.text;
    run->duplicates = duplicates.text;
    run->is_mixed = 2 * twice_count > run->distinct;
}

void grouping_find_runs(struct survey *survey) {
    candidate_list candidates = group_by_overlap(survey);
    for (size_t i = 1; i < candidates.count; i++) {
        struct run_candidate *later = &candidates.items[i];
        struct run_candidate *earlier = latest_of_kind(&candidates, i, later->kind);
        if (!earlier || !completes(earlier, later))
            continue;
        ARRAY_EACH (member, later->run.members)
            join(earlier, *member);
        ARRAY_FREE(later->run.members);
    }
    ARRAY_EACH (candidate, candidates) {
        if (candidate->run.members.count) {
            candidate->run.number = survey->runs.count + 1;
            ARRAY_SORT(candidate->run.members, compare_ranks);
            check_ranks(&candidate->run);
            ARRAY_PUSH(survey->runs, candidate->run);
        }
        free(candidate->kind);
        map_clear(&candidate->ranks);
    }
    ARRAY_FREE(candidates);
}
