#include "analyzer/ptx/evaluate/thread_block.h"

#include "analyzer/ptx/evaluate/divergence.h"

#include <stddef.h>
#include <string.h>

/* `thread` is the index of the warp's first thread, and becomes that of the next warp's. */
static void start_warp(struct evaluator *evaluator, uint32_t thread[3], uint32_t thread_count) {
    const struct ir *ir = evaluator->ir;
    struct warp_value *index = &evaluator->registers[REG_THREAD];
    evaluator->lanes = ALL_LANES >> (WARP_LANES - thread_count);
    for (int axis = 0; axis < 3; axis++) {
        index[axis].known = ALL_LANES;
        index[axis].uniform = true;
    }
    for (int lane = 0; lane < WARP_LANES; lane++) {
        for (int axis = 0; axis < 3; axis++) {
            index[axis].lanes[lane] = thread[axis];
            index[axis].uniform &= thread[axis] == index[axis].lanes[0];
        }
        for (int axis = 0; axis < 3 && ++thread[axis] == evaluator->launch->block[axis]; axis++)
            thread[axis] = 0;
    }
    for (size_t reg = FIXED_REGISTERS + ir->constants.count; reg < ir->register_count; reg++)
        memset(&evaluator->registers[reg], 0, offsetof(struct warp_value, lanes));
    for (size_t i = 0; i < evaluator->local_word_count; i++)
        memset(evaluator->local_words[i].known_bytes, 0, WARP_LANES);
    evaluator->steps_left -= 4 + (int64_t)(ir->register_count + evaluator->local_word_count) / 16;
}

bool thread_block_run(struct evaluator *evaluator, const uint32_t index[3]) {
    const uint32_t *size = evaluator->launch->block;
    uint32_t thread[3] = {0}, threads = size[0] * size[1] * size[2];
    memset(evaluator->block_counts, 0,
           evaluator->ir->sites.count * sizeof *evaluator->block_counts);
    evaluator->steps_left -= (int64_t)evaluator->ir->sites.count;
    for (uint32_t axis = 0; axis < 3; axis++)
        evaluator_set_register(evaluator, REG_BLOCK + axis, index[axis]);
    for (uint32_t first = 0; first < threads && evaluator->steps_left > 0; first += WARP_LANES) {
        start_warp(evaluator, thread, MIN(threads - first, WARP_LANES));
        divergence_run_warp(evaluator);
    }
    return evaluator->steps_left > 0;
}
