/* NCCL's calls, with their bandwidth as nccl-tests reckons it. */
#include "analyzer/tables/collective_totals.h"
#include "analyzer/text/text.h"

#include <math.h>

static const struct column COLLECTIVES[] = {
    SESSION_COLUMN,
    {"collective", COLUMN_TEXT, "collective",
     "`all_reduce`, `send` and so on. `group` is different ones that a graph holds as one"},
    {"communicator", COLUMN_TEXT, NULL, "NCCL's hash for it, or an import's process group"},
    {"ranks", COLUMN_INTEGER, "ranks", "Of the communicator"},
    {"bytes", COLUMN_BYTES, "size",
     "Of one call: NCCL's count times the element's size, so for one rank in an `all_gather`"},
    {"calls", COLUMN_COUNT, "calls", "How many, with those that have no kernel or were replayed"},
    {"gpu_ns", COLUMN_NS, "GPU time",
     "Of the timed ones, waiting included. Calls that share a kernel divide it by their bytes"},
    {"algorithm_gbps", COLUMN_REAL, NULL,
     "The whole buffer over the time. For a job's sessions together that is each call's shortest "
     "time on any rank. One session alone cannot tell waiting apart, so its figure is a lower "
     "bound"},
    {"bus_gbps", COLUMN_REAL, "bus GB/s", "The same, scaled to what each link carries"},
    {"best_bus_gbps", COLUMN_REAL, "at best", "Of this rank's fastest call, which waited least"},
    {"waiting_share", COLUMN_SHARE, "waiting",
     "0 to 1: the part of the time spent waiting for other ranks. It needs their sessions"},
    {"timed_calls", COLUMN_COUNT, NULL, "Those that have a time"},
    {"replayed_calls", COLUMN_COUNT, NULL, "Those that ran in graphs, which have none"},
};

struct volume {
    double buffer_bytes, bus_bytes;
};

static bool is_one_of(const char *function, const char *const *names) {
    while (*names && !texts_equal(function, *names))
        names++;
    return *names != NULL;
}

#define IS_ONE_OF(function, ...) is_one_of(function, (const char *const[]){__VA_ARGS__, NULL})

static struct volume volume_of(const struct collective_kind *kind) {
    double bytes = kind->bytes == UNKNOWN ? NAN : (double)kind->bytes;
    double ranks = kind->ranks == UNKNOWN ? NAN : (double)kind->ranks;
    const char *function = kind->function;
    if (IS_ONE_OF(function, "all_reduce"))
        return (struct volume){bytes, 2 * bytes * (ranks - 1) / ranks};
    if (IS_ONE_OF(function, "all_gather", "reduce_scatter", "all_to_all", "gather", "scatter"))
        return (struct volume){bytes * ranks, bytes * (ranks - 1)};
    if (IS_ONE_OF(function, "broadcast", "reduce", "send", "recv"))
        return (struct volume){bytes, kind->ranks == 1 ? 0 : bytes};
    return (struct volume){NAN, NAN};
}

void collective_totals_add_row(struct table *table, const struct collective_kind *kind,
                               struct collective_waits waits) {
    struct volume volume = volume_of(kind);
    double ns = isnan(waits.transfer_ns) ? kind->transfer_ns / (double)kind->timed_calls
                                         : waits.transfer_ns;
    table_add(table, VALUES(value_text(kind->function), value_text(kind->communicator),
                            value_integer(kind->ranks), value_integer(kind->bytes),
                            value_integer(kind->calls),
                            value_rounded(kind->timed_calls ? kind->gpu_ns : NAN),
                            value_real(volume.buffer_bytes / ns), value_real(volume.bus_bytes / ns),
                            value_real(volume.bus_bytes / kind->least_transfer_ns),
                            value_real(waits.waiting_share), value_integer(kind->timed_calls),
                            value_integer(kind->replayed_calls)));
}

static void compute_collectives(struct analysis *analysis, struct table *table) {
    struct collective_totals totals = collective_totals_of(analysis_trace(analysis));
    ARRAY_EACH (kind, totals.kinds)
        collective_totals_add_row(table, kind, (struct collective_waits){NAN, NAN});
    collective_totals_clear(&totals);
}

const struct table_definition TABLE_collectives = {
    "collectives",
    "One row for each of NCCL's functions, communicator and size.",
    TABLE_COLUMNS(COLLECTIVES),
    .compute = compute_collectives,
    .sort_by = "gpu_ns",
    .title = "Collectives (the times include any wait for other ranks)"};
