#include "analyzer/kernel/work.h"

#include "analyzer/kernel/figures.h"

#include <math.h>

static struct work work_of_profile(const struct kernel_profile *profile) {
    if (!profile)
        return (struct work){NAN, NAN, NAN, NAN};
    struct figures figures = figures_of(profile);
    return (struct work){figures.flops, figures.compute_floor_ns, figures.memory_floor_ns,
                         figures.cache_hit_rate};
}

/* `profiles` may be NULL. */
static struct work *list_work(struct kernel_profile *const *profiles, size_t count) {
    struct work *list = memory_zeroed(count, sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = work_of_profile(profiles ? profiles[i] : NULL);
    return list;
}

static void compute(struct analysis *analysis, void *value) {
    static const struct profiles NONE;
    struct session_work *work = value;
    const struct profiles *profiles =
        profiles_have_sources(analysis) ? profiles_of(analysis) : &NONE;
    work->by_site = list_work(profiles->by_site, analysis->sites.count);
    work->by_shape = list_work(profiles->by_shape, analysis->shapes.count);
    ARRAY_EACH (item, profiles->all) {
        const struct kernel_profile *profile = *item;
        if (!profile->has_timeline)
            ARRAY_PUSH(work->counted,
                       (struct counted_work){profile->launches.activity, work_of_profile(profile),
                                             (double)profile->measured->launches,
                                             profile->measured->duration_ns});
    }
}

static void release(void *value) {
    struct session_work *work = value;
    free(work->by_site);
    free(work->by_shape);
    ARRAY_FREE(work->counted);
}

const struct session_work *work_of(struct analysis *analysis) {
    static const struct analysis_part PART = {sizeof(struct session_work), compute, release};
    return analysis_get(analysis, &PART);
}
