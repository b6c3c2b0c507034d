#include "analyzer/rules/idle_places.h"

#include "analyzer/rules/code_place.h"

#define NEARLY_ALL 0.8
#define ALL_BUT_CHANCE 0.95
#define MOST (2.0 / 3)

enum { FEW = 3 };

struct group {
    const char *text;
    struct idle_sum sum;
    const struct site *worst_site;
    int64_t ns_of_operator; /* The part with the same location as that site, operator and all. */
};

typedef ARRAY(struct group) group_list;

static const char *text_of(const struct site *site, enum place_grouping grouping) {
    const struct range *range = site->range;
    if (grouping == BY_LINE) {
        const char *location = caller_location(site->caller, range);
        if (site->caller && location == site->caller->location)
            location = site->caller->line_location;
        return location ? location : site->activity ? site->activity->name : site->api;
    }
    while (grouping == BY_OUTER_RANGE && range && range->parent && range->parent->family->brief &&
           range->parent->family->role != ROLE_STEP && range->parent->family->role != ROLE_RUN)
        range = range->parent;
    return range && grouping != BY_NOTHING ? range->family->brief : NULL;
}

/* Ties go by site, so that a report is the same every time. */
static int compare_groups(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return a->sum.ns != b->sum.ns ? COMPARE(b->sum.ns, a->sum.ns)
                                  : COMPARE(a->worst_site->index, b->worst_site->index);
}

/* The largest first. Sites that the grouping cannot place are left out, but for BY_NOTHING. */
static group_list groups_of(const struct idle_loss *loss, enum place_grouping grouping) {
    struct map by_text = {0};
    ARRAY_EACH (site, loss->steady->trace->sites) {
        const struct idle_sum *sum = &loss->by_site[(*site)->index];
        const char *text = sum->ns ? text_of(*site, grouping) : NULL;
        if (!sum->ns || (!text && grouping != BY_NOTHING))
            continue;
        struct group *group =
            memory_check(map_put(&by_text, &text, sizeof text, sizeof *group, NULL));
        group->text = text;
        idle_sum_add(&group->sum, sum);
        if (!group->worst_site || sum->ns > loss->by_site[group->worst_site->index].ns)
            group->worst_site = *site;
    }
    ARRAY_EACH (site, loss->steady->trace->sites) {
        int64_t ns = grouping == BY_LINE && (*site)->caller ? loss->by_site[(*site)->index].ns : 0;
        const char *text = ns ? text_of(*site, grouping) : NULL;
        struct group *group = text ? map_get(&by_text, &text, sizeof text) : NULL;
        const struct caller *worst = group ? group->worst_site->caller : NULL;
        if (worst && text == worst->line_location && worst->location == (*site)->caller->location)
            group->ns_of_operator += ns;
    }
    group_list groups = {0};
    MAP_EACH (struct group, group, &by_text)
        ARRAY_PUSH(groups, *group);
    map_clear(&by_text);
    ARRAY_SORT(groups, compare_groups);
    return groups;
}

static struct finding_place finding_place_of(const struct group *group) {
    const struct activity *activity = group->worst_site->activity;
    bool is_operation = activity && group->text == activity->name;
    bool is_one_operator = (double)group->ns_of_operator > ALL_BUT_CHANCE * (double)group->sum.ns;
    return (struct finding_place){.kind = is_operation ? PLACE_OPERATION : PLACE_TEXT,
                                  .text = is_one_operator ? group->worst_site->caller->location
                                                          : group->text,
                                  .is_before = is_operation && activity->kind != OPERATION_COPY};
}

static struct idle_place place_of(const struct idle_loss *loss, const struct group *group,
                                  enum place_grouping grouping) {
    return (struct idle_place){
        {.ceiling_ns = (double)MIN(group->sum.ceiling_ns, loss->most_gain_ns),
         .place = finding_place_of(group),
         .example = group->sum.longest},
        idle_loss_evidence(loss, &group->sum),
        group->worst_site,
        .grouping = grouping,
        .text = group->text};
}

static bool find_total(const struct idle_loss *loss, struct group *total) {
    group_list all = groups_of(loss, BY_NOTHING);
    bool is_found = all.count;
    if (is_found)
        *total = all.items[0];
    ARRAY_FREE(all);
    return is_found;
}

static void name_largest(struct idle_evidence *idle, const group_list *groups) {
    for (size_t i = 0; i < COUNT_OF(idle->largest); i++) {
        const struct group *group = i < groups->count ? &groups->items[i] : NULL;
        struct finding_place place = group ? finding_place_of(group) : (struct finding_place){0};
        idle->largest[i] = (struct idle_share){place.text, place.kind == PLACE_OPERATION,
                                               group ? group->sum.ns : 0};
    }
}

/* Of the sites whose stacks pass through the place's function or line. */
static struct group code_group_of(const struct idle_loss *loss, const struct idle_place *place) {
    struct group group = {0};
    ARRAY_EACH (site, loss->steady->trace->sites) {
        const struct idle_sum *sum = &loss->by_site[(*site)->index];
        if (!sum->ns || !idle_place_holds(place, *site))
            continue;
        idle_sum_add(&group.sum, sum);
        if (!group.worst_site || sum->ns > loss->by_site[group.worst_site->index].ns)
            group.worst_site = *site;
    }
    return group;
}

/* A stall comes before the code of its site, and not in it. */
static void place_in_code(const struct idle_loss *loss, double least_ns, struct idle_place *place) {
    struct python_stacks *reader = analysis_python_stacks(loss->steady->analysis);
    timed_stack_list stacks = {0};
    ARRAY_EACH (site, loss->steady->trace->sites) {
        int64_t ns = loss->cause == IDLE_HOST_STALL ? 0 : loss->by_site[(*site)->index].ns;
        const struct python_stack *stack =
            ns ? python_stacks_of_call(reader, (*site)->stack_id) : NULL;
        if (stack && stack->count)
            ARRAY_PUSH(stacks, (struct timed_stack){stack, stack->count, ns});
    }
    struct code_place code = code_place_find(&stacks, PYTHON_PACKAGE, least_ns);
    ARRAY_FREE(stacks);
    if (!code.ns)
        return;
    struct idle_place found = {.grouping = BY_CODE,
                               .reader = reader,
                               .frame = code.lines[0].frame,
                               .is_one_line = (double)code.lines[0].ns >= least_ns};
    struct group group = code_group_of(loss, &found);
    if (!group.worst_site)
        return;
    group.text = found.is_one_line ? code_frame_text(found.frame, NULL, loss->texts)
                                   : code_place_lines(&code, loss->texts);
    *place = place_of(loss, &group, BY_CODE);
    place->reader = reader;
    place->frame = found.frame;
    place->is_one_line = found.is_one_line;
    for (size_t i = 0; !found.is_one_line && i < COUNT_OF(code.lines) && code.lines[i].frame; i++) {
        const struct code_line *line = &code.lines[i];
        place->idle.largest[i] = (struct idle_share){
            code_frame_text(line->frame, code_line_callee(line), loss->texts), false, line->ns};
    }
}

bool idle_place_of_all(const struct idle_loss *loss, struct idle_place *place) {
    struct group total;
    if (!find_total(loss, &total))
        return false;
    *place = place_of(loss, &total, BY_NOTHING);
    for (enum place_grouping grouping = BY_LINE; grouping < place->grouping; grouping++) {
        if (grouping == BY_CODE) {
            place_in_code(loss, NEARLY_ALL * (double)total.sum.ns, place);
            continue;
        }
        group_list groups = groups_of(loss, grouping);
        int64_t most_ns = groups.count ? groups.items[0].sum.ns : 0;
        int64_t named_ns = place->idle.largest[0].ns;
        if (most_ns && (double)most_ns >= NEARLY_ALL * (double)total.sum.ns)
            *place = place_of(loss, &groups.items[0], grouping);
        else if (most_ns > named_ns && 4 * named_ns < total.sum.ns)
            name_largest(&place->idle, &groups);
        ARRAY_FREE(groups);
    }
    return true;
}

idle_place_list idle_places_of_each(const struct idle_loss *loss) {
    idle_place_list places = {0};
    struct group total;
    if (!find_total(loss, &total))
        return places;
    group_list lines = groups_of(loss, BY_LINE);
    double held_ns = 0;
    for (size_t i = 0; i < MIN(lines.count, FEW); i++) {
        if ((double)lines.items[i].sum.ns < loss->steady->least_ns)
            break;
        held_ns += (double)lines.items[i].sum.ns;
        ARRAY_PUSH(places, place_of(loss, &lines.items[i], BY_LINE));
    }
    ARRAY_FREE(lines);
    struct idle_place all;
    if (held_ns < MOST * (double)total.sum.ns) {
        places.count = 0;
        if ((double)total.sum.ns >= loss->steady->least_ns && idle_place_of_all(loss, &all))
            ARRAY_PUSH(places, all);
    }
    return places;
}

bool idle_place_holds(const struct idle_place *place, const struct site *site) {
    if (place->grouping != BY_CODE)
        return text_of(site, place->grouping) == place->text;
    const struct python_stack *stack = python_stacks_of_call(place->reader, site->stack_id);
    const struct python_frame *frame =
        code_frame_in(&(struct timed_stack){stack, .count = stack->count}, place->frame);
    return frame && (!place->is_one_line || frame->line == place->frame->line);
}
