#include "analyzer/rules/pytorch_signs.h"

#include "analyzer/rules/python_work.h"
#include "analyzer/text/text.h"

#include <string.h>

static const struct python_stack *stack_of(const struct steady_state *steady,
                                           const struct site *site) {
    return python_stacks_of_call(analysis_python_stacks(steady->analysis), site->stack_id);
}

static const char *operator_of(const struct site *site) {
    return site->caller && site->caller->operator_name ? site->caller->operator_name : "";
}

/* A program may also call CuPy, say, from inside a PyTorch module. */
static bool is_pytorchs(const struct steady_state *steady, const struct site *site) {
    if (text_starts_with(operator_of(site), "aten::") ||
        (site->caller && site->caller->is_backward))
        return true;
    const struct python_stack *stack = stack_of(steady, site);
    return stack->count && stack->frames[0].owner == PYTHON_FRAMEWORK &&
           python_code_is_in(stack->frames[0].file, "torch/");
}

/* `names` are those of `aten::` operators, each with a space on both sides. */
static bool is_one_of(const struct site *site, const char *names) {
    if (!text_starts_with(operator_of(site), "aten::"))
        return false;
    char *word = memory_format(" %s ", operator_of(site) + strlen("aten::"));
    bool found = strstr(names, word);
    free(word);
    return found;
}

enum pytorch_wait pytorch_signs_of_wait(const struct steady_state *steady, const struct site *wait,
                                        bool reads_results) {
    switch (python_work_of(stack_of(steady, wait)).work) {
    case WORK_SYNCHRONIZING:
        return WAIT_IN_SYNCHRONIZE;
    case WORK_SCALER:
        return WAIT_IN_SCALER;
    case WORK_OPTIMIZER:
        return WAIT_IN_OPTIMIZER;
    case WORK_PRINTING:
        return WAIT_TO_PRINT;
    default:
        break;
    }
    if (is_one_of(wait, " item _local_scalar_dense "))
        return WAIT_FOR_ITEM;
    if (is_one_of(wait, " is_nonzero equal allclose "))
        return WAIT_FOR_CONDITION;
    if (is_one_of(wait,
                  " nonzero nonzero_numpy argwhere where masked_select unique _unique _unique2 "
                  "unique_dim unique_consecutive bincount repeat_interleave ") ||
        (reads_results && is_one_of(wait, " index index_put index_put_ _index_put_impl_ ")))
        return WAIT_FOR_SIZE;
    if (is_one_of(wait, " to _to_copy copy_ "))
        return reads_results ? WAIT_FOR_DOWNLOAD : WAIT_FOR_UPLOAD;
    return WAIT_NOT_KNOWN;
}

enum pytorch_allocation pytorch_signs_of_allocation(const struct steady_state *steady,
                                                    const struct site *call) {
    if (python_work_of(stack_of(steady, call)).work == WORK_EMPTYING_CACHE)
        return ALLOCATOR_IS_EMPTIED;
    if (call->activity || !call->api || !is_pytorchs(steady, call))
        return ALLOCATOR_NOT_KNOWN;
    if (strstr(call->api, "Host"))
        return ALLOCATOR_PINS;
    if (strstr(call->api, "Free"))
        return ALLOCATOR_FREES;
    return strstr(call->api, "Malloc") || strstr(call->api, "MemAlloc") ? ALLOCATOR_GROWS
                                                                        : ALLOCATOR_NOT_KNOWN;
}

static enum pytorch_launches launch_kind(const struct steady_state *steady,
                                         const struct site *site) {
    const struct python_stack *stack = stack_of(steady, site);
    const char *kernel = site->activity ? site->activity->name : "";
    if (python_work_of(stack).work == WORK_OPTIMIZER ||
        (site->range && strstr(site->range->path, "Optimizer.step#")))
        return strstr(operator_of(site), "_fused_") ? LAUNCHER_EAGER : LAUNCHER_OPTIMIZER;
    if (text_starts_with(operator_of(site), "CompiledFunction") ||
        (text_starts_with(kernel, "triton_") && strstr(kernel, "_fused_")) ||
        python_work_passes(stack, "torch/_inductor/"))
        return LAUNCHER_COMPILED;
    return is_pytorchs(steady, site) ? LAUNCHER_EAGER : LAUNCHER_NOT_KNOWN;
}

enum pytorch_launches pytorch_signs_of_launches(const struct idle_loss *loss,
                                                const struct idle_place *place) {
    int64_t ns[LAUNCHER_KINDS] = {0}, all_ns = 0;
    ARRAY_EACH (site, loss->steady->trace->sites) {
        int64_t own_ns = loss->by_site[(*site)->index].ns;
        if (own_ns && idle_place_holds(place, *site)) {
            ns[launch_kind(loss->steady, *site)] += own_ns;
            all_ns += own_ns;
        }
    }
    if (ns[LAUNCHER_NOT_KNOWN] >= all_ns - ns[LAUNCHER_NOT_KNOWN])
        return LAUNCHER_NOT_KNOWN;
    return ns[LAUNCHER_OPTIMIZER] > all_ns / 2  ? LAUNCHER_OPTIMIZER
           : ns[LAUNCHER_COMPILED] > all_ns / 4 ? LAUNCHER_COMPILED
                                                : LAUNCHER_EAGER;
}
