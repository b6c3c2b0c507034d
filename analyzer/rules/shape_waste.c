#include "analyzer/rules/shape_waste.h"

#include <string.h>

/* Of one kernel on one device. */
struct kernel_loss {
    double ns, worst_ns;
    const struct shape_time *worst;
    size_t shapes;
};

static struct finding finding_of(const struct shape_rule *rule, const struct kernel_loss *loss) {
    const struct shape_time *time = loss->worst;
    const struct activity *activity = time->activity;
    const struct caller *caller = time->longest->site->caller;
    struct launch_fit fit = launch_fit_of(activity);
    struct shape_evidence shape = {
        .activity = activity,
        .fit = fit,
        .waste = rule->waste_of(activity, &fit),
        .launches = time->launches,
        .total_ns = time->total_ns,
        .other_shapes = loss->shapes - 1,
        .launched_from = caller && caller->has_function ? caller->location : NULL,
        .is_from_library = shape_is_chosen_by_library(activity->name),
    };
    struct finding finding = {.ceiling_ns = loss->ns,
                              .place = {PLACE_OPERATION, activity->name},
                              .example = finding_example_of(time->longest)};
    rule->set_evidence(&shape, &finding);
    return finding;
}

void shape_waste_find(const struct shape_rule *rule, const struct rule_input *input,
                      struct findings *found) {
    struct map losses = {0};
    ARRAY_EACH (time, input->shape_times) {
        if (!time->improvable_ns)
            continue;
        struct launch_fit fit = launch_fit_of(time->activity);
        double ns = rule->waste_of(time->activity, &fit) * (double)time->improvable_ns;
        if (!(ns > 0))
            continue;
        const void *key[] = {time->activity->name, time->activity->device};
        struct kernel_loss *loss =
            memory_check(map_put(&losses, key, sizeof key, sizeof *loss, NULL));
        loss->ns += ns;
        loss->shapes++;
        if (ns > loss->worst_ns) {
            loss->worst_ns = ns;
            loss->worst = time;
        }
    }
    MAP_EACH (struct kernel_loss, loss, &losses)
        if (loss->ns >= input->steady->least_ns)
            ARRAY_PUSH(found->list, finding_of(rule, loss));
    map_clear(&losses);
}

bool shape_is_chosen_by_library(const char *name) {
    static const char *const PARTS[] = {"at::native",
                                        "at_cuda_detail",
                                        "cudnn",
                                        "cublas",
                                        "cutlass",
                                        "cub::",
                                        "thrust::",
                                        "_xmma_",
                                        "nvjet_",
                                        "maxwell_",
                                        "pascal_",
                                        "volta_",
                                        "turing_",
                                        "ampere_",
                                        "hopper_",
                                        "fmha_",
                                        "flash_",
                                        "flash::",
                                        "fbgemm",
                                        "Cijk_",
                                        "grad_engine",
                                        "_alg0_engine",
                                        "implicit_convolve",
                                        "winograd",
                                        "regular_fft",
                                        "vector_fft",
                                        "fft2d_",
                                        "gemv2",
                                        "gemmk1"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (strstr(name, PARTS[i]))
            return true;
    return false;
}
