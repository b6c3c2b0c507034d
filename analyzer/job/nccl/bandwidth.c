#include "analyzer/job/nccl/bandwidth.h"

#include "analyzer/report/session_tables.h"

#include <math.h>
#include <string.h>

struct shortest {
    double ns;
    int64_t ranks; /* That timed it. */
};

struct membership {
    int64_t ranks;
    const struct job_member *last;
    bool is_unsure;
};

/* What a run's ranks have in common. */
struct pooled_calls {
    struct map calls;         /* A match -> struct shortest */
    struct map communicators; /* A name -> struct membership */
};

static void pool_member(struct pooled_calls *pool, const struct job_member *member,
                        const struct collective_totals *totals) {
    ARRAY_EACH (call, totals->timed) {
        struct shortest *shortest = memory_check(
            map_put(&pool->calls, &call->match, sizeof call->match, sizeof *shortest, NULL));
        shortest->ns =
            shortest->ranks++ ? fmin(shortest->ns, call->transfer_ns) : call->transfer_ns;
    }
    ARRAY_EACH (kind, totals->kinds) {
        const char *name = kind->communicator;
        if (!name)
            continue;
        struct membership *own =
            memory_check(map_put(&pool->communicators, name, strlen(name), sizeof *own, NULL));
        own->ranks += own->last != member;
        own->last = member;
        own->is_unsure |= !kind->is_one_rank;
    }
}

/* Of a kind's calls, those that the most ranks timed: under sampling the last rank may not have. */
struct matched_time {
    int64_t ranks, calls;
    double own_ns, shortest_ns;
};

static struct matched_time *match_times(const struct pooled_calls *pool,
                                        const struct collective_totals *totals) {
    struct matched_time *times = memory_zeroed(totals->kinds.count + 1, sizeof *times);
    ARRAY_EACH (call, totals->timed) {
        const struct shortest *shortest = map_get(&pool->calls, &call->match, sizeof call->match);
        struct matched_time *time = &times[call->kind];
        int64_t size = totals->kinds.items[call->kind].ranks;
        /* More ranks than it has are of several communicators, which have no names to tell by. */
        if (!shortest || shortest->ranks < MAX(time->ranks, 2) ||
            (size != UNKNOWN && shortest->ranks > size))
            continue;
        if (shortest->ranks > time->ranks)
            *time = (struct matched_time){.ranks = shortest->ranks};
        time->calls++;
        time->own_ns += call->transfer_ns;
        time->shortest_ns += shortest->ns;
    }
    return times;
}

/* NCCL does not tell the size of a communicator that was split off, but all who use it do. */
static int64_t count_ranks(const struct pooled_calls *pool, const struct job_run *run,
                           const struct collective_kind *kind) {
    const char *name = kind->communicator;
    const struct membership *own = name ? map_get(&pool->communicators, name, strlen(name)) : NULL;
    bool is_pairwise = !kind->function || strcmp(kind->function, "send") == 0 ||
                       strcmp(kind->function, "recv") == 0;
    bool has_all = !run->missing && run->members.items[0]->identity.world_size != UNKNOWN;
    return own && !own->is_unsure && has_all && !is_pairwise ? own->ranks : UNKNOWN;
}

static void add_rows(struct table *table, const struct pooled_calls *pool,
                     const struct job_run *run, const struct collective_totals *totals) {
    struct matched_time *times = match_times(pool, totals);
    size_t first_row = table->row_count;
    for (size_t i = 0; i < totals->kinds.count; i++) {
        struct collective_kind kind = totals->kinds.items[i];
        const struct matched_time *time = &times[i];
        if (kind.ranks == UNKNOWN)
            kind.ranks = count_ranks(pool, run, &kind);
        struct collective_waits waits = {NAN, NAN};
        if (time->calls)
            waits = (struct collective_waits){time->shortest_ns / (double)time->calls,
                                              1 - time->shortest_ns / time->own_ns};
        collective_totals_add_row(table, &kind, waits);
    }
    table_sort(table, first_row, "gpu_ns");
    free(times);
}

static void fill_run(const struct survey *survey, const struct job_run *run, struct table *table) {
    struct pooled_calls pool = {0};
    ARRAY_EACH (member, run->members) {
        if (!run->is_compared || !job_member_is_peer(*member))
            continue;
        struct rank_calls calls = survey_rank_calls(survey, *member);
        pool_member(&pool, *member, &calls.totals);
        rank_calls_clear(&calls);
    }
    ARRAY_EACH (member, run->members) {
        struct rank_calls calls = survey_rank_calls(survey, *member);
        table->session_id = (*member)->identity.id;
        add_rows(table, job_member_is_peer(*member) ? &pool : &(struct pooled_calls){0}, run,
                 &calls.totals);
        rank_calls_clear(&calls);
    }
    table->session_id = NULL;
    map_clear(&pool.calls);
    map_clear(&pool.communicators);
}

void bandwidth_fill(const struct survey *survey, struct table *table) {
    ARRAY_EACH (run, survey->runs)
        fill_run(survey, run, table);
}

const struct table_definition *bandwidth_section(const struct survey *survey, struct table *table) {
    static struct table_definition definition;
    definition = TABLE_collectives;
    definition.title = "Collectives, each on the rank that spends longest in it";
    struct table all = definition_empty_table(&definition);
    bandwidth_fill(survey, &all);
    table_sort(&all, 0, "gpu_ns");
    *table = definition_empty_table(&definition);
    struct map seen = {0};
    for (size_t i = 0; i < all.row_count; i++) {
        const struct value *row = table_row(&all, i);
        const struct value *function = &row[table_column(&all, "collective")];
        char *key = memory_format(
            "%s %.0f %.0f", function->type == SQLITE_TEXT ? (const char *)function->bytes : "",
            value_number(&row[table_column(&all, "ranks")]),
            value_number(&row[table_column(&all, "bytes")]));
        bool is_new = false;
        memory_check(map_put(&seen, key, strlen(key), 0, &is_new));
        if (is_new)
            table_add_row(table, row);
        free(key);
    }
    map_clear(&seen);
    table_clear(&all);
    return &definition;
}
