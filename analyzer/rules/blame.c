#include "analyzer/rules/blame.h"

#include "analyzer/analysis/tally.h"

enum detail { BY_LINE, BY_RANGE, BY_NAME, DETAILS };

struct place {
    const char *text;
    double share;
};

void blame_add(struct blame *blame, const struct analysis *analysis, const struct site *site,
               int64_t ns) {
    if (!blame->ns)
        blame->ns = memory_zeroed(analysis->sites.count, sizeof *blame->ns);
    blame->ns[site->index] = MIN(blame->ns[site->index] + ns, INT64_MAX / 2);
}

const struct site *blame_worst_site(const struct blame *blame, const struct analysis *analysis) {
    const struct site *worst = NULL;
    for (size_t i = 0; blame->ns && i < analysis->sites.count; i++)
        if (blame->ns[i] > (worst ? blame->ns[worst->index] : 0))
            worst = analysis->sites.items[i];
    return worst;
}

static const char *text_of(const struct site *site, enum detail detail) {
    if (detail == BY_NAME)
        return site->activity ? site->activity->name : site->api;
    if (detail == BY_RANGE)
        return site->range ? site->range->family->brief : NULL;
    return location_of(site->caller, site->range);
}

static struct place worst_place(const struct blame *blame, const struct analysis *analysis,
                                enum detail detail) {
    struct map sums = {0};
    struct place worst = {0};
    double all_ns = 0, worst_ns = 0;
    for (size_t i = 0; blame->ns && i < analysis->sites.count; i++) {
        const char *text = text_of(analysis->sites.items[i], detail);
        all_ns += (double)blame->ns[i];
        if (!text || !blame->ns[i])
            continue;
        double *sum_ns = memory_check(map_put(&sums, &text, sizeof text, sizeof *sum_ns, NULL));
        *sum_ns += (double)blame->ns[i];
        if (*sum_ns > worst_ns) {
            worst_ns = *sum_ns;
            worst.text = text;
        }
    }
    map_clear(&sums);
    worst.share = ratio_of(worst_ns, all_ns);
    return worst;
}

void blame_locate(const struct blame *blame, const struct analysis *analysis,
                  struct finding *finding) {
    struct place place = worst_place(blame, analysis, BY_LINE);
    if (place.share < 1.0 / 3) {
        struct place range = worst_place(blame, analysis, BY_RANGE);
        place = range.share > place.share ? range : place;
    }
    if (!place.text) {
        place = worst_place(blame, analysis, BY_NAME);
        finding->is_kernel = place.text != NULL;
    }
    finding->location = memory_copy_text(place.text);
    finding->location_share = place.text && place.share < 0.8 ? place.share : 0;
}
