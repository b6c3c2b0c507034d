#include "analyzer/trace/interleaved.h"

#include "analyzer/trace/sort.h"

#include <math.h>

#define LEAST_WEIGHT 1e-6 /* Keeps a running sum of weights well above its rounding error. */

/* How long one shape's operations take when nothing is interleaved with them. A unit is a byte, or
 * a whole operation if it moves none. */
struct usual_rate {
    double trusted_ns, trusted_units;
    double least_ns_per_unit;
};

/* An interleaved operation's claim on the time between its events. */
struct claim {
    struct operation *operation;
    double weight; /* The part of that time which it would usually take. */
    double ns_per_weight_at_start;
};

struct claim_edge {
    int64_t time_ns;
    struct claim *claim;
    int64_t is_start;
};

struct stream_sweep {
    int64_t time_ns, open_claims;
    double open_weight;
    double ns_per_weight; /* What a claim of weight 1 would have been given so far. */
};

static double units_of(const struct operation *op) {
    return (double)MAX(op->bytes, 1);
}

static bool has_all(const struct operation *op, int32_t flags) {
    return (op->flags & flags) == flags && op->duration_ns > 0;
}

/* By shape, for the caller to free. NULL if no operation has all of `doubtful_flags`. */
static struct usual_rate *learn_usual_rates(const struct trace *trace, int32_t doubtful_flags) {
    bool is_needed = false;
    ARRAY_EACH (op, trace->operations)
        is_needed |= has_all(op, doubtful_flags);
    if (!is_needed)
        return NULL;
    struct usual_rate *rates = memory_zeroed(trace->shapes.count, sizeof *rates);
    for (size_t i = 0; i < trace->shapes.count; i++)
        rates[i].least_ns_per_unit = INFINITY;
    ARRAY_EACH (op, trace->operations) {
        struct usual_rate *usual = &rates[op->site->activity->by_shape->index];
        usual->least_ns_per_unit =
            fmin(usual->least_ns_per_unit, (double)op->duration_ns / units_of(op));
        if (!has_all(op, doubtful_flags) && !(op->flags & OPERATION_FIRST_LAUNCH)) {
            usual->trusted_ns += (double)op->duration_ns;
            usual->trusted_units += units_of(op);
        }
    }
    return rates;
}

/* If every operation of the shape was interleaved, the fastest of them is the best guess. */
static double expected_ns(const struct usual_rate *rates, const struct operation *op) {
    const struct usual_rate *usual = &rates[op->site->activity->by_shape->index];
    double ns_per_unit = usual->trusted_units > 0 ? usual->trusted_ns / usual->trusted_units
                                                  : usual->least_ns_per_unit;
    return fmin(ns_per_unit * units_of(op), (double)op->duration_ns);
}

static void sweep_to(struct map *streams, const struct claim_edge *edge) {
    struct claim *claim = edge->claim;
    struct operation *op = claim->operation;
    int64_t key[] = {(int64_t)op->site->activity->device->index, op->site->stream};
    struct stream_sweep *stream =
        memory_check(map_put(streams, key, sizeof key, sizeof *stream, NULL));
    if (stream->open_claims)
        stream->ns_per_weight += (double)(edge->time_ns - stream->time_ns) / stream->open_weight;
    else
        *stream = (struct stream_sweep){0};
    stream->time_ns = edge->time_ns;
    stream->open_claims += edge->is_start ? 1 : -1;
    stream->open_weight += edge->is_start ? claim->weight : -claim->weight;
    if (edge->is_start) {
        claim->ns_per_weight_at_start = stream->ns_per_weight;
        return;
    }
    double share_ns = claim->weight * (stream->ns_per_weight - claim->ns_per_weight_at_start);
    op->duration_ns = llround(fmin(share_ns, (double)op->duration_ns));
}

void interleaved_divide(struct trace *trace) {
    struct usual_rate *rates = learn_usual_rates(trace, OPERATION_INTERLEAVED);
    if (!rates)
        return;
    ARRAY(struct claim) claims = {0};
    ARRAY_EACH (op, trace->operations) {
        if (!has_all(op, OPERATION_INTERLEAVED))
            continue;
        double weight = fmax(expected_ns(rates, op) / (double)op->duration_ns, LEAST_WEIGHT);
        ARRAY_PUSH(claims, (struct claim){.operation = op, .weight = weight});
    }
    ARRAY(struct claim_edge) edges = {0};
    ARRAY_EACH (claim, claims) {
        const struct operation *op = claim->operation;
        ARRAY_PUSH(edges, (struct claim_edge){op->end_ns - op->duration_ns, claim, true});
        ARRAY_PUSH(edges, (struct claim_edge){op->end_ns, claim, false});
    }
    SORT_BY_KEY(edges);
    struct map streams = {0};
    ARRAY_EACH (edge, edges)
        sweep_to(&streams, edge);
    map_clear(&streams);
    ARRAY_FREE(edges);
    ARRAY_FREE(claims);
    free(rates);
}

void interleaved_cut_spot_checks(struct trace *trace) {
    if (!trace->has_spot_checks)
        return;
    struct usual_rate *rates = learn_usual_rates(trace, INTERLEAVED_SPOT_CHECK);
    if (!rates)
        return;
    ARRAY_EACH (op, trace->operations)
        if (has_all(op, INTERLEAVED_SPOT_CHECK))
            op->duration_ns = llround(expected_ns(rates, op));
    free(rates);
}
