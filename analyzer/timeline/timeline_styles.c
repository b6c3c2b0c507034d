#include "analyzer/timeline/timeline_styles.h"

#include "analyzer/text/words.h"

#include <inttypes.h>
#include <math.h>

struct style_key {
    const void *category, *subject, *location, *remark;
    int64_t thread, flags;
};

static const struct {
    int32_t flag;
    const char *remark;
} REMARKS[] = {
    {OPERATION_FIRST_LAUNCH, "A first launch, which may include set-up."},
    {OPERATION_IDLE_STREAM, "On an idle stream, so it may include launch latency."},
    {OPERATION_INTERLEAVED, "May include another thread's work."},
    {OPERATION_IN_GRAPH, "A node of a graph."},
    {OPERATION_PENDING, "Had not finished at the last commit. When it started is not known."},
    {OPERATION_SUSPECT, "Not known to have finished when a sticky error struck."},
};

/* Returns the style if it is new, for the caller to fill. */
static struct style *find(struct styler *styler, const struct style_key *key, uint32_t *index) {
    struct timeline *timeline = styler->timeline;
    bool added = false;
    uint32_t *slot =
        memory_check(map_put(&styler->indices, key, sizeof *key, sizeof *slot, &added));
    if (added) {
        *slot = (uint32_t)timeline->styles.count;
        ARRAY_PUSH(timeline->styles,
                   (struct style){.category = key->category, .thread = key->thread});
    }
    *index = *slot;
    return added ? &timeline->styles.items[*slot] : NULL;
}

static void add_fact(char **facts, const char *prefix, const char *text) {
    if (text)
        words_append(facts, "%s%s%s", *facts ? "\n" : "", prefix, text);
}

static void set_facts(struct styler *styler, struct style *style, char *facts) {
    style->facts = analysis_intern(styler->timeline->analysis, facts);
    free(facts);
}

static const char *category_of(const struct operation *op) {
    const struct activity *activity = op->site->activity;
    if (op->duration_ns == UNKNOWN)
        return "fault";
    return activity->is_communication ? "communication" : operation_kind_name(activity->kind);
}

static char *describe_activity(const struct activity *activity) {
    const struct launch_shape *shape = &activity->shape;
    char *facts = NULL;
    if (shape->grid[0] != UNKNOWN) {
        words_append(&facts, "grid %s, block %s", words_extent(shape->grid).text,
                     words_extent(shape->block).text);
        if (shape->registers != UNKNOWN)
            words_append(&facts, ", %" PRId64 " registers", shape->registers);
        if (!isnan(activity->occupancy))
            words_append(&facts, ", occupancy %s", words_share(activity->occupancy).text);
    } else if (activity->source_memory && activity->target_memory) {
        words_append(&facts, "%s to %s memory", activity->source_memory, activity->target_memory);
    }
    return facts;
}

uint32_t styler_operation(struct styler *styler, const struct operation *op) {
    const struct site *site = op->site;
    const struct activity *activity = site->activity;
    const char *range = site->range ? site->range->family->label : NULL;
    const char *caller = site->caller ? site->caller->location : NULL;
    struct style_key key = {category_of(op), activity->by_shape, caller, range, site->thread, 0};
    for (size_t i = 0; i < COUNT_OF(REMARKS); i++)
        key.flags |= op->flags & REMARKS[i].flag;
    uint32_t index = 0;
    struct style *style = find(styler, &key, &index);
    if (!style)
        return index;
    style->name = activity->name;
    style->label = abbreviations_get(&styler->timeline->analysis->abbreviations, activity->name);
    char *facts = describe_activity(activity);
    add_fact(&facts, "from ", caller);
    add_fact(&facts, "in ", range);
    for (size_t i = 0; i < COUNT_OF(REMARKS); i++)
        add_fact(&facts, "", key.flags & REMARKS[i].flag ? REMARKS[i].remark : NULL);
    set_facts(styler, style, facts);
    return index;
}

uint32_t styler_plain(struct styler *styler, const char *category, const char *name,
                      const char *location, const char *remark) {
    uint32_t index = 0;
    struct style *style =
        find(styler, &(struct style_key){category, name, location, remark, UNKNOWN, 0}, &index);
    if (style) {
        char *facts = NULL;
        style->name = style->label = name;
        add_fact(&facts, "from ", location);
        add_fact(&facts, "", remark);
        set_facts(styler, style, facts);
    }
    return index;
}

uint32_t styler_gap(struct styler *styler, const struct idle_gap *gap) {
    if (gap->is_unobserved)
        return styler_plain(styler, "unobserved", "not timed", NULL,
                            "Work that was not timed may have run here.");
    return styler_plain(styler, idle_cause_name(gap->main_cause), idle_cause_label(gap->main_cause),
                        NULL, "The device is idle, and this is the largest cause.");
}
