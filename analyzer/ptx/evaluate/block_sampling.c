#include "analyzer/ptx/evaluate/block_sampling.h"

#include "support/hash.h"
#include "support/map.h"

#include <math.h>

enum { CORNERS = 8, PICK_LIMIT = 96, FIRST_PICKS = 8, BOX_PICKS = 4, BOX_LIMIT = 512 };
enum { CHEAP_PART_OF_BUDGET = 80, FEW_BLOCKS = 16, RECOUNT_PICKS = 8192 };

/* What a block does. Blocks that do the same share one. */
struct outcome {
    double work[PTX_SITE_KINDS];
    struct ptx_counts sites[];
};

struct box {
    uint32_t first[3], size[3];
    const struct outcome *corners[CORNERS]; /* NULL where the steps did not reach. */
    const struct outcome *picks[PICK_LIMIT];
    size_t pick_count;
    bool exact, disagrees;
    double variance[PTX_SITE_KINDS]; /* Of the box's estimated sum. */
};

struct sampler {
    struct machine *machine;
    struct map outcomes, by_block;
    ARRAY(struct box) boxes;
    uint64_t draws;
    int64_t most_steps, total_steps;
    double scale[PTX_SITE_KINDS]; /* The most that one block does. */
};

static double volume(const uint32_t size[3]) {
    return (double)size[0] * size[1] * size[2];
}

static double mean_steps(const struct sampler *sampler) {
    return (double)sampler->total_steps / (double)MAX(map_count(&sampler->by_block), 1);
}

static const struct outcome *keep_outcome(struct sampler *sampler) {
    const struct machine *machine = sampler->machine;
    size_t count = machine->code->sites.count, size = count * sizeof *machine->tally;
    uint64_t key = hash_bytes(0, machine->tally, size);
    bool added;
    struct outcome *outcome =
        memory_check(map_put(&sampler->outcomes, &key, sizeof key, sizeof *outcome + size, &added));
    for (size_t i = 0; added && i < count; i++) {
        enum ptx_site_kind kind = machine->code->sites.items[i].kind;
        outcome->sites[i] = machine->tally[i];
        outcome->work[kind] +=
            kind == PTX_ARITHMETIC ? machine->tally[i].amount : machine->tally[i].actual;
        sampler->scale[kind] = MAX(sampler->scale[kind], outcome->work[kind]);
    }
    return outcome;
}

/* NULL if the steps do not suffice. */
static const struct outcome *evaluate(struct sampler *sampler, const uint32_t index[3]) {
    const size_t key_size = 3 * sizeof *index;
    const struct outcome **outcome = map_get(&sampler->by_block, index, key_size);
    if (outcome)
        return *outcome;
    int64_t before = sampler->machine->steps_left;
    if (before < sampler->most_steps + sampler->most_steps / 4 ||
        !machine_run_block(sampler->machine, index))
        return NULL;
    sampler->total_steps += before - sampler->machine->steps_left;
    sampler->most_steps = MAX(sampler->most_steps, before - sampler->machine->steps_left);
    outcome = memory_check(map_put(&sampler->by_block, index, key_size, sizeof *outcome, NULL));
    return *outcome = keep_outcome(sampler);
}

static bool add_corner(struct sampler *sampler, struct box *box, unsigned corner) {
    uint32_t index[3];
    for (int axis = 0; axis < 3; axis++)
        index[axis] = box->first[axis] + (corner >> axis & 1) * (box->size[axis] - 1);
    box->corners[corner] = evaluate(sampler, index);
    return box->corners[corner];
}

static void nth_block(const struct box *box, uint64_t n, uint32_t index[3]) {
    for (int axis = 0; axis < 3; n /= box->size[axis++])
        index[axis] = box->first[axis] + (uint32_t)(n % box->size[axis]);
}

/* Picks every block of a small box, or else one at random from each of `count` equal
 * stretches of it. They are the same in every run. */
static bool add_picks(struct sampler *sampler, struct box *box, size_t count) {
    bool all = !box->pick_count && volume(box->size) <= (double)count;
    for (size_t n = 0; n < (all ? (size_t)volume(box->size) : count); n++) {
        uint32_t index[3];
        uint64_t first = (uint64_t)(volume(box->size) / (double)count * (double)n);
        uint64_t length = (uint64_t)ceil(volume(box->size) / (double)count);
        nth_block(box, all ? n : first + hash_bytes(sampler->draws++, "", 0) % length, index);
        const struct outcome *outcome = evaluate(sampler, index);
        if (!outcome)
            return false;
        box->picks[box->pick_count++] = outcome;
    }
    box->exact = all;
    return true;
}

static void measure_spread(struct box *box) {
    const struct outcome *seen[CORNERS + PICK_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < CORNERS + box->pick_count; i++) {
        seen[count] = i < CORNERS ? box->corners[i] : box->picks[i - CORNERS];
        box->disagrees |= seen[count] && seen[count] != seen[0];
        count += seen[count] != NULL;
    }
    for (int kind = 0; kind < PTX_SITE_KINDS && count > 1; kind++) {
        double mean = 0, squares = 0;
        for (size_t i = 0; i < count; i++)
            mean += seen[i]->work[kind] / (double)count;
        for (size_t i = 0; i < count && box->disagrees && !box->exact; i++)
            squares += pow(seen[i]->work[kind] - mean, 2) / (double)(count - 1);
        box->variance[kind] = squares * pow(volume(box->size), 2) / (double)MAX(box->pick_count, 1);
    }
}

static bool sample_box(struct sampler *sampler, struct box *box, size_t picks) {
    bool complete = add_corner(sampler, box, 0) && add_corner(sampler, box, CORNERS - 1) &&
                    add_picks(sampler, box, picks);
    for (unsigned corner = 1; corner < CORNERS - 1; corner++)
        complete = complete && add_corner(sampler, box, corner);
    measure_spread(box);
    return complete;
}

static bool sum_every_block(struct sampler *sampler, struct ptx_counts *sums) {
    struct machine *machine = sampler->machine;
    const struct box *grid = sampler->boxes.items;
    for (uint64_t n = 0; n < (uint64_t)volume(grid->size); n++) {
        uint32_t index[3];
        nth_block(grid, n, index);
        const struct outcome **known = map_get(&sampler->by_block, index, sizeof index);
        if (!known && !machine_run_block(machine, index)) {
            memset(sums, 0, machine->code->sites.count * sizeof *sums);
            return false;
        }
        for (size_t i = 0; i < machine->code->sites.count; i++)
            ptx_counts_add(&sums[i], known ? &(*known)->sites[i] : &machine->tally[i], 1);
    }
    return true;
}

/* The longest axis along which corners differ, or else the longest. */
static int axis_to_split(const struct box *box) {
    int best = 0;
    uint64_t best_score = 0;
    for (int axis = 0; axis < 3; axis++) {
        bool differs = false;
        for (unsigned corner = 0; corner < CORNERS; corner++)
            differs |= box->corners[corner] != box->corners[corner ^ 1U << axis];
        uint64_t score = (uint64_t)differs << 32 | box->size[axis];
        best = score > best_score ? axis : best;
        best_score = MAX(score, best_score);
    }
    return best;
}

static struct box *least_certain(const struct sampler *sampler) {
    struct box *worst = NULL;
    double worst_score = -1;
    ARRAY_EACH (box, sampler->boxes) {
        double score = 0;
        for (int kind = 0; kind < PTX_SITE_KINDS; kind++)
            score += box->variance[kind] / pow(MAX(sampler->scale[kind], 1), 2);
        if (box->disagrees && !box->exact && score > worst_score) {
            worst = box;
            worst_score = score;
        }
    }
    return worst;
}

static bool split(struct sampler *sampler, struct box *box) {
    struct box halves[2] = {0};
    int axis = axis_to_split(box);
    for (int i = 0; i < 2; i++) {
        memcpy(halves[i].first, box->first, sizeof box->first);
        memcpy(halves[i].size, box->size, sizeof box->size);
        halves[i].first[axis] += i * (box->size[axis] / 2);
        halves[i].size[axis] = (box->size[axis] + i) / 2;
        if (!sample_box(sampler, &halves[i], BOX_PICKS))
            return false;
    }
    *box = halves[0];
    ARRAY_PUSH(sampler->boxes, halves[1]);
    return true;
}

/* The picks that decided where to split would bias the sum, so each box gets fresh ones. */
static void pick_again(struct sampler *sampler, double blocks) {
    double affordable = (double)sampler->machine->steps_left / mean_steps(sampler) / 2;
    double spare = MIN(affordable, RECOUNT_PICKS), uneven = 0;
    ARRAY_EACH (box, sampler->boxes)
        uneven += box->disagrees && !box->exact ? volume(box->size) : 0;
    if (affordable < (double)sampler->boxes.count * BOX_PICKS)
        return;
    ARRAY_EACH (box, sampler->boxes) {
        struct box fresh = *box;
        double share = volume(box->size) / (box->disagrees ? uneven : 2 * blocks);
        fresh.pick_count = 0;
        if (box->exact ||
            !add_picks(sampler, &fresh, (size_t)MIN(BOX_PICKS + spare * share, PICK_LIMIT)))
            continue;
        measure_spread(&fresh);
        *box = fresh;
    }
}

static void refine(struct sampler *sampler, double blocks) {
    int64_t reserve = sampler->machine->steps_left / 4 * 3;
    for (struct box *box; sampler->machine->steps_left > reserve &&
                          sampler->boxes.count < BOX_LIMIT && (box = least_certain(sampler));)
        if (!split(sampler, box))
            break;
    pick_again(sampler, blocks);
}

static double sum_boxes(const struct sampler *sampler, struct ptx_counts *sums) {
    double work[PTX_SITE_KINDS] = {0}, variance[PTX_SITE_KINDS] = {0}, error = 0;
    ARRAY_EACH (box, sampler->boxes) {
        size_t count = MAX(box->pick_count, 1);
        double weight = volume(box->size) / (double)count;
        for (size_t n = 0; n < count; n++) {
            const struct outcome *outcome = box->pick_count ? box->picks[n] : box->corners[0];
            for (size_t i = 0; i < sampler->machine->code->sites.count; i++)
                ptx_counts_add(&sums[i], &outcome->sites[i], weight);
            for (int kind = 0; kind < PTX_SITE_KINDS; kind++) {
                work[kind] += weight * outcome->work[kind];
                variance[kind] += box->variance[kind] / (double)count;
            }
        }
    }
    for (struct ptx_counts *sum = sums; sum < sums + sampler->machine->code->sites.count; sum++)
        *sum = (struct ptx_counts){round(sum->requests), round(sum->actual), round(sum->ideal),
                                   round(sum->amount)};
    for (int kind = 0; kind < PTX_SITE_KINDS; kind++)
        if (variance[kind] > 0)
            error = MAX(error, MIN(2 * sqrt(variance[kind]) / MAX(work[kind], 1), 1));
    return error;
}

static void sample_grid(struct sampler *sampler, struct ptx_counts *sums,
                        struct ptx_estimate *estimate) {
    struct machine *machine = sampler->machine;
    struct box *grid = sampler->boxes.items;
    int64_t cheap_steps = machine->steps_left / CHEAP_PART_OF_BUDGET;
    sample_box(sampler, grid, FIRST_PICKS);
    while (!grid->exact && sampler->total_steps < cheap_steps / 2 &&
           grid->pick_count < PICK_LIMIT && add_picks(sampler, grid, 1))
        continue;
    measure_spread(grid);
    if (machine->steps_left <= 0) {
        estimate->out_of_steps = true;
        for (size_t i = 0; i < machine->code->sites.count; i++)
            sums[i] = machine->tally[i];
        return;
    }
    double steps = estimate->blocks * mean_steps(sampler);
    bool worthwhile =
        grid->disagrees || steps < (double)cheap_steps || estimate->blocks <= FEW_BLOCKS;
    if (worthwhile && 1.5 * steps < (double)machine->steps_left && sum_every_block(sampler, sums)) {
        estimate->blocks_evaluated = estimate->blocks;
        return;
    }
    if (grid->disagrees)
        refine(sampler, estimate->blocks);
    estimate->relative_error = sum_boxes(sampler, sums);
    estimate->blocks_evaluated = (double)map_count(&sampler->by_block);
}

void grid_sum(struct machine *machine, struct ptx_counts *sums, struct ptx_estimate *estimate) {
    struct sampler sampler = {.machine = machine};
    struct box grid = {0};
    memcpy(grid.size, machine->launch->grid, sizeof grid.size);
    ARRAY_PUSH(sampler.boxes, grid);
    estimate->blocks = volume(grid.size);
    sample_grid(&sampler, sums, estimate);
    ARRAY_FREE(sampler.boxes);
    map_clear(&sampler.outcomes);
    map_clear(&sampler.by_block);
}
