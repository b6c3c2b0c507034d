#include "analyzer/rules/blame.h"

#include "analyzer/trace/statistics.h"

enum grouping { BY_LINE, BY_RANGE, BY_NAME };

struct blamed_place {
    const char *text;
    double share;
};

void blame_add(struct blame *blame, const struct trace *trace, const struct site *site,
               int64_t ns) {
    if (!blame->ns)
        blame->ns = memory_zeroed(trace->sites.count, sizeof *blame->ns);
    blame->ns[site->index] = MIN(blame->ns[site->index] + ns, INT64_MAX / 2);
}

const struct site *blame_worst_site(const struct blame *blame, const struct trace *trace) {
    const struct site *worst = NULL;
    for (size_t i = 0; blame->ns && i < trace->sites.count; i++)
        if (blame->ns[i] > (worst ? blame->ns[worst->index] : 0))
            worst = trace->sites.items[i];
    return worst;
}

static const char *text_of(const struct site *site, enum grouping grouping) {
    if (grouping == BY_NAME)
        return site->activity ? site->activity->name : site->api;
    if (grouping == BY_RANGE)
        return site->range ? site->range->family->brief : NULL;
    return caller_location(site->caller, site->range);
}

static struct blamed_place worst_place(const struct blame *blame, const struct trace *trace,
                                       enum grouping grouping) {
    struct map sums = {0};
    struct blamed_place worst = {0};
    double all_ns = 0, worst_ns = 0;
    for (size_t i = 0; blame->ns && i < trace->sites.count; i++) {
        const char *text = text_of(trace->sites.items[i], grouping);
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

struct finding_place blame_locate(const struct blame *blame, const struct trace *trace) {
    struct blamed_place place = worst_place(blame, trace, BY_LINE);
    if (place.share < 1.0 / 3) {
        struct blamed_place range = worst_place(blame, trace, BY_RANGE);
        place = range.share > place.share ? range : place;
    }
    bool is_by_name = !place.text;
    if (is_by_name)
        place = worst_place(blame, trace, BY_NAME);
    if (!place.text)
        return (struct finding_place){0};
    return (struct finding_place){.kind = is_by_name ? PLACE_OPERATION : PLACE_TEXT,
                                  .text = place.text,
                                  .share = place.share < 0.8 ? place.share : 0};
}
