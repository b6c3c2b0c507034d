#include "analyzer/job/grouping.h"

#include "analyzer/text/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED_RANGES = 12 };

/* Ranks that do not seem to overlap are still one job if their clocks could be this far apart. */
#define CLOCK_SKEW_NS (60.0 * NS_PER_S)

struct cluster {
    char *kind; /* What sessions must share to be one job. */
    struct interval lifetime;
    struct job_run run;
    struct map ranks;
};

typedef ARRAY(struct cluster) cluster_list;

/* A launcher's name for the job lets its ranks run different programs. Otherwise their names may
 * differ only in digits, as process titles with a rank in them do. */
static char *kind_of(const struct identity *identity) {
    const char *key = identity->launch_key ? identity->launch_key : "";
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
    const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;
    int order = COMPARE(a->identity.lifetime.start_ns, b->identity.lifetime.start_ns);
    return order ? order : COMPARE(a, b);
}

/* The busiest session of each rank comes first. */
static int compare_ranks(const void *left, const void *right) {
    const struct identity *a = &(*(struct member *const *)left)->identity;
    const struct identity *b = &(*(struct member *const *)right)->identity;
    if (a->rank != b->rank)
        return COMPARE(a->rank, b->rank);
    return a->operations != b->operations && identity_has_rank(a)
               ? COMPARE(b->operations, a->operations)
               : compare_starts(left, right);
}

static void join(struct cluster *cluster, struct member *member) {
    const struct identity *identity = &member->identity;
    ARRAY_PUSH(cluster->run.members, member);
    cluster->lifetime.end_ns = MAX(cluster->lifetime.end_ns, identity->lifetime.end_ns);
    memory_check(map_put(&cluster->ranks, &identity->rank, sizeof identity->rank, 0, NULL));
}

/* The latest cluster of this kind among the first `count`, or NULL. */
static struct cluster *latest_of_kind(const cluster_list *clusters, size_t count,
                                      const char *kind) {
    while (count--)
        if (clusters->items[count].run.members.count &&
            strcmp(clusters->items[count].kind, kind) == 0)
            return &clusters->items[count];
    return NULL;
}

static cluster_list cluster_by_overlap(struct survey *survey) {
    ARRAY(struct member *) order = {0};
    ARRAY_EACH (member, survey->members)
        ARRAY_PUSH(order, member);
    ARRAY_SORT(order, compare_starts);
    cluster_list clusters = {0};
    ARRAY_EACH (member, order) {
        const struct identity *identity = &(*member)->identity;
        char *kind = kind_of(identity);
        struct cluster *cluster = latest_of_kind(&clusters, clusters.count, kind);
        /* With no clock in common, only a rank that is still free shows that they belong together.
         */
        bool overlaps =
            cluster && (identity->lifetime.start_ns == UNKNOWN
                            ? !map_get(&cluster->ranks, &identity->rank, sizeof(int64_t))
                            : identity->lifetime.start_ns <= cluster->lifetime.end_ns);
        if (overlaps) {
            free(kind);
        } else {
            ARRAY_PUSH(clusters, (struct cluster){.kind = kind, .lifetime = identity->lifetime});
            cluster = &clusters.items[clusters.count - 1];
        }
        join(cluster, *member);
    }
    ARRAY_FREE(order);
    return clusters;
}

static bool completes(const struct cluster *earlier, const struct cluster *later) {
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
    const struct identity *first = &run->members.items[0]->identity;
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
    cluster_list clusters = cluster_by_overlap(survey);
    for (size_t i = 1; i < clusters.count; i++) {
        struct cluster *later = &clusters.items[i];
        struct cluster *earlier = latest_of_kind(&clusters, i, later->kind);
        if (!earlier || !completes(earlier, later))
            continue;
        ARRAY_EACH (member, later->run.members)
            join(earlier, *member);
        ARRAY_FREE(later->run.members);
    }
    ARRAY_EACH (cluster, clusters) {
        if (cluster->run.members.count) {
            cluster->run.number = survey->runs.count + 1;
            ARRAY_SORT(cluster->run.members, compare_ranks);
            check_ranks(&cluster->run);
            ARRAY_PUSH(survey->runs, cluster->run);
        }
        free(cluster->kind);
        map_clear(&cluster->ranks);
    }
    ARRAY_FREE(clusters);
}
