#include "analyzer/kernel/launch_cost.h"

#include "analyzer/kernel/efficiency.h"

#include <math.h>

static struct launch_cost cost_of(const struct kernel_profile *profile) {
    if (!profile)
        return (struct launch_cost){NAN, NAN, NAN, NAN};
    struct efficiency efficiency = efficiency_of(profile);
    return (struct launch_cost){efficiency.flops, efficiency.compute_floor_ns,
                                efficiency.memory_floor_ns, efficiency.cache_hit_rate};
}

/* `profiles` may be NULL. */
static struct launch_cost *list_costs(struct kernel_profile *const *profiles, size_t count) {
    struct launch_cost *list = memory_zeroed(count, sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = cost_of(profiles ? profiles[i] : NULL);
    return list;
}

struct launch_costs launch_costs_of(const struct trace *trace,
                                    const struct kernel_profiles *profiles) {
    struct launch_costs costs = {0};
    costs.by_site = list_costs(profiles->by_site, trace->sites.count);
    costs.by_shape = list_costs(profiles->by_shape, trace->shapes.count);
    ARRAY_EACH (item, profiles->all) {
        const struct kernel_profile *profile = *item;
        if (!profile->has_timeline)
            ARRAY_PUSH(costs.counted, (struct counted_launches){profile->activity, cost_of(profile),
                                                                (double)profile->measured->launches,
                                                                profile->measured->duration_ns});
    }
    return costs;
}

void launch_costs_clear(struct launch_costs *costs) {
    free(costs->by_site);
    free(costs->by_shape);
    ARRAY_FREE(costs->counted);
}
