/* A kernel's blocks use the multiprocessors so that few warps are resident. */
#include "analyzer/rules/shape_waste.h"
#include "schema/occupancy.h"

#include <string.h>

#define LOW 0.4

enum { WARP = 32, LARGEST_BLOCK = 1024, USUAL_BLOCK = 256 };

/* Half is low too when only the blocks' small size causes it. Libraries trade occupancy for
 * registers on purpose, and a small grid is another fault. */
static double waste_of(const struct activity *activity, const struct launch_fit *fit) {
    if (!(fit->waves > 1) || kernel_is_from_library(activity->name))
        return 0;
    double occupancy = fit->theoretical_occupancy;
    bool is_low = occupancy < LOW || (occupancy <= 0.5 && strcmp(fit->limiter, "blocks") == 0);
    return is_low ? 1 - occupancy : 0;
}

static double occupancy_with(const struct activity *activity, struct launch_shape shape) {
    struct occupancy occupancy;
    shape.resident_clusters = 0; /* That was for the shape that ran. */
    return occupancy_compute(&activity->device->limits, &shape, &occupancy) ? occupancy.theoretical
                                                                            : 0;
}

/* Of equally good sizes, the nearest to the usual one. */
static int best_block(const struct activity *activity, double *best) {
    int best_threads = 0;
    struct launch_shape shape = activity->shape;
    shape.block[1] = shape.block[2] = 1;
    *best = 0;
    for (int threads = WARP; threads <= LARGEST_BLOCK; threads += WARP) {
        shape.block[0] = threads;
        double occupancy = occupancy_with(activity, shape);
        if (occupancy > *best + 1e-9 || (occupancy > *best - 1e-9 && threads <= USUAL_BLOCK)) {
            *best = occupancy;
            best_threads = threads;
        }
    }
    return best_threads;
}

static char *advise_on_limiter(const struct activity *activity, const struct launch_fit *fit) {
    bool is_registers = strcmp(fit->limiter, "registers") == 0;
    struct launch_shape halved = activity->shape;
    if (is_registers) {
        halved.registers /= 2;
    } else {
        halved.static_shared_bytes /= 2;
        halved.dynamic_shared_bytes /= 2;
    }
    struct words gain = words_share(occupancy_with(activity, halved));
    return is_registers
               ? memory_format("No block size does much better. With %d registers a thread (see "
                               "__launch_bounds__) it would be %s; check that none spill.",
                               (int)halved.registers, gain.text)
               : memory_format("No block size does much better. With half the shared memory a "
                               "block it would be %s.",
                               gain.text);
}

static void describe(const struct activity *activity, const struct launch_fit *fit,
                     struct finding *finding) {
    words_append(&finding->evidence,
                 "occupancy is %s, limited by %s (%s a block, %d registers a thread, %s shared).",
                 words_share(fit->theoretical_occupancy).text, fit->limiter,
                 words_counted(fit->block_threads, "thread").text, (int)activity->shape.registers,
                 words_bytes(fit->shared_bytes).text);
    double best = 0;
    int threads = best_block(activity, &best);
    finding->recommendation =
        best >= 1.25 * fit->theoretical_occupancy
            ? memory_format("Use blocks of %d threads, which gives %s%s.", threads,
                            words_share(best).text,
                            fit->shared_bytes > 0 ? " if a block needs no more shared memory" : "")
            : advise_on_limiter(activity, fit);
}

void rule_low_occupancy(struct rule_context *context) {
    shape_rule_apply(context, &(struct shape_rule){waste_of, describe});
}
