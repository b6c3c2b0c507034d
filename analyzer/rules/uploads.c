#include "analyzer/rules/uploads.h"

#include "analyzer/analysis/copy_places.h"
#include "analyzer/symbols/python_stacks.h"
#include "analyzer/text/text.h"

#include <string.h>

/* A step that uploads a model's weights has many of them, and each feeds about one product. */
enum { LEAST_WEIGHTS = 16, MOST_PRODUCTS_PER_WEIGHT = 2 };

/* The ranges in which FSDP and DeepSpeed bring a layer's parameters to the device. */
static const char *const OFFLOADERS[] = {
    "FSDP::pre_forward",
    "FSDP::pre_backward",
    "FSDP::all_gather",
    "FSDP::forward_prefetch",
    "FSDP::backward_prefetch",
    "FullyShardedDataParallel._pre_forward",
    "FullyShardedDataParallel._pre_backward",
    "fetch_sub_module",
};

/* Accelerate and Diffusers open no range, and DeepSpeed's is only in NVTX. */
static const struct {
    const char *file, *function;
} OFFLOADING_FRAMES[] = {
    {"accelerate/", "set_module_tensor_to_device"},
    {"diffusers/hooks/group_offloading.py", "onload_"},
    {"deepspeed/", "fetch_sub_module"},
};

struct size_use {
    size_t count;
    bool is_offloaded;
};

static bool is_large_upload(const struct operation *op) {
    return copy_is_large(op) && texts_equal(op->site->activity->direction, "HtoD");
}

/* An import, or a recording whose memory could not be read. */
static bool has_unknown_data(const struct operation *op) {
    return is_large_upload(op) && !(op->flags & (OPERATION_SAME_DATA | OPERATION_NEW_DATA));
}

static bool is_in_offloader(const struct steady_state *steady, const struct site *site) {
    for (size_t i = 0; site->range && i < COUNT_OF(OFFLOADERS); i++)
        if (strstr(site->range->path, OFFLOADERS[i]))
            return true;
    const struct python_stack *stack =
        python_stacks_of_call(analysis_python_stacks(steady->analysis), site->stack_id);
    for (size_t depth = 0; depth < stack->count; depth++)
        for (size_t i = 0; i < COUNT_OF(OFFLOADING_FRAMES); i++)
            if (text_ends_with(stack->frames[depth].function, OFFLOADING_FRAMES[i].function) &&
                python_code_is_in(stack->frames[depth].file, OFFLOADING_FRAMES[i].file))
                return true;
    return false;
}

static struct size_use *use_of(struct map *sizes, const struct operation *op) {
    return memory_check(
        map_put(sizes, &op->bytes, sizeof op->bytes, sizeof(struct size_use), NULL));
}

/* Batches come once a step, or feed many products each; the parts of one array have one size. */
static bool look_like_weights(const struct steady_state *steady,
                              const struct categories *categories, const struct device *device,
                              const struct map *sizes) {
    size_t steps = steady->steps->steady_count, uploads = 0, layer_sizes = 0, products = 0;
    MAP_EACH (const struct size_use, use, sizes) {
        uploads += use->count >= 2 * steps ? use->count : 0;
        layer_sizes += use->count >= 2 * steps;
    }
    if (!steps || layer_sizes < 2 || uploads < LEAST_WEIGHTS * steps)
        return false;
    ARRAY_EACH (op, steady->operations)
        products += op->site->activity->device == device &&
                    category_of_site(categories, op->site).traits & KERNEL_PRODUCT;
    return 2 * products >= uploads && products <= MOST_PRODUCTS_PER_WEIGHT * uploads;
}

void uploads_mark_repeated(const struct steady_state *steady, const struct categories *categories,
                           struct costed_copy *copies, size_t count) {
    struct map sizes = {0};
    int64_t uploaded_bytes = 0, downloaded_bytes = 0;
    for (const struct costed_copy *copy = copies; copy < copies + count; copy++) {
        const struct operation *op = copy->op;
        uploaded_bytes += is_large_upload(op) ? op->bytes : 0;
        downloaded_bytes += texts_equal(op->site->activity->direction, "DtoH") ? op->bytes : 0;
        if (has_unknown_data(op)) {
            struct size_use *use = use_of(&sizes, op);
            use->count++;
            use->is_offloaded = use->is_offloaded || is_in_offloader(steady, op->site);
        }
    }
    /* Data that makes a round trip may still be on its way when the recorder looks at the buffer.
     */
    bool is_round_trip = downloaded_bytes > uploaded_bytes / 2;
    bool are_weights =
        count && !is_round_trip &&
        look_like_weights(steady, categories, copies->op->site->activity->device, &sizes);
    for (struct costed_copy *copy = copies; copy < copies + count; copy++) {
        const struct operation *op = copy->op;
        if (has_unknown_data(op)) {
            const struct size_use *use = use_of(&sizes, op);
            if (use->is_offloaded)
                copy->repetition = REPEATS_OFFLOADED;
            else if (are_weights && use->count >= 2 * steady->steps->steady_count)
                copy->repetition = REPEATS_LIKE_WEIGHTS;
        } else if (is_large_upload(op) && !(op->flags & OPERATION_NEW_DATA) && !is_round_trip) {
            copy->repetition = REPEATS_SAME_DATA;
        }
    }
    map_clear(&sizes);
}
