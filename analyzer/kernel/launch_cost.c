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

/* A call's work is charged to its longest kernel. With no whole call, that may be the wrong one. */
static struct launch_cost cost_of_product(const struct product *product) {
    double share = product->rows.whole_count && product->call->flops >= 0
                       ? (double)product->rows.count / (double)product->launches
                       : NAN;
    return (struct launch_cost){share * (double)product->call->flops,
                                share * product->floors.compute_ns,
                                share * product->floors.memory_ns, NAN};
}

static void fill_cost(struct launch_cost *cost, struct launch_cost product) {
    if (isnan(product.flops))
        return;
    cost->flops = product.flops;
    cost->compute_floor_ns = product.compute_floor_ns;
    cost->memory_floor_ns = fmax(cost->memory_floor_ns, product.memory_floor_ns);
}

/* The launches of a shape that have no row are a mix of its products, as those with rows are. */
static void add_products(struct launch_costs *costs, const struct trace *trace,
                         const struct products *products) {
    ARRAY_EACH (site, trace->sites) {
        const struct product *product = products_of_site(products, *site);
        if (product && product->launches)
            fill_cost(&costs->by_site[(*site)->index], cost_of_product(product));
    }
    struct launch_cost *mixes = memory_zeroed(trace->shapes.count, sizeof *mixes);
    ARRAY_EACH (product, products->all) {
        if (!(*product)->launches)
            continue;
        struct launch_cost cost = cost_of_product(*product);
        struct launch_cost *mix = &mixes[(*product)->activity->by_shape->index];
        mix->flops += (*product)->share_of_shape * cost.flops;
        mix->compute_floor_ns += (*product)->share_of_shape * cost.compute_floor_ns;
        mix->memory_floor_ns += (*product)->share_of_shape * cost.memory_floor_ns;
    }
    for (size_t i = 0; i < trace->shapes.count; i++)
        if (mixes[i].flops > 0)
            fill_cost(&costs->by_shape[i], mixes[i]);
    free(mixes);
}

struct launch_costs launch_costs_of(const struct trace *trace,
                                    const struct kernel_profiles *profiles,
                                    const struct products *products) {
    struct launch_costs costs = {0};
    costs.by_site = list_costs(profiles->by_site, trace->sites.count);
    costs.by_shape = list_costs(profiles->by_shape, trace->shapes.count);
    add_products(&costs, trace, products);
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
