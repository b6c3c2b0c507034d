/* The half of profile.h that knows no session. */
#include "analyzer/job/profile.h"

#include <string.h>

const char *part_name(enum part part) {
    static const char *const NAMES[PART_IDLE] = {"compute", "exposed_communication",
                                                 "exposed_copy"};
    return part < PART_IDLE ? NAMES[part] : idle_cause_name(part - PART_IDLE);
}

const char *part_label(enum part part) {
    static const char *const LABELS[PART_IDLE] = {"compute", "exposed NCCL", "exposed copies"};
    return part < PART_IDLE ? LABELS[part] : idle_cause_label(part - PART_IDLE);
}

double parts_idle_ns(const double part_ns[PARTS]) {
    double idle_ns = 0;
    for (int part = PART_IDLE; part < PARTS; part++)
        idle_ns += part_ns[part];
    return idle_ns;
}

/* The kind, the shape, a NUL and the name. */
static char *key_of(enum item_kind kind, const char *name, const char *shape, size_t *size) {
    *size = strlen(shape) + strlen(name) + 2;
    return memory_format("%c%s%c%s", '0' + kind, shape, '\0', name);
}

struct item *profile_item(struct profile *profile, enum item_kind kind, const char *name,
                          const char *shape) {
    size_t size = 0;
    char *key = key_of(kind, name, shape, &size);
    struct item *item = memory_check(map_put(&profile->items, key, size, sizeof *item, NULL));
    item->kind = kind;
    item->shape = (const char *)map_key(item) + 1;
    item->name = item->shape + strlen(shape) + 1;
    free(key);
    return item;
}

struct item *profile_find(const struct profile *profile, const struct item *like) {
    size_t size = 0;
    char *key = key_of(like->kind, like->name, like->shape, &size);
    struct item *item = map_get(&profile->items, key, size);
    free(key);
    return item;
}

static void add_amounts(struct amounts *into, const struct amounts *from, double weight) {
    into->calls += weight * from->calls;
    into->bytes += weight * from->bytes;
    into->ns += weight * from->ns;
    into->error_ns += weight * from->error_ns;
}

static void add_measure(struct measure *into, const struct measure *from, double weight) {
    into->value += weight * from->value;
    into->variance += weight * from->variance;
    into->degrees_of_freedom += weight * from->degrees_of_freedom;
}

void profile_add(struct profile *into, const struct profile *from, double weight,
                 bool keeps_shapes) {
    into->steps += weight * from->steps;
    into->time_error_ns += weight * from->time_error_ns;
    for (int figure = 0; figure < FIGURES; figure++) {
        add_measure(&into->means[figure], &from->means[figure], weight);
        add_measure(&into->medians[figure], &from->medians[figure], weight);
    }
    for (int part = 0; part < PARTS; part++)
        into->part_ns[part] += weight * from->part_ns[part];
    MAP_EACH (const struct item, item, &from->items)
        add_amounts(
            &profile_item(into, item->kind, item->name, keeps_shapes ? item->shape : "")->amounts,
            &item->amounts, weight);
}

struct amounts profile_sum(const struct profile *profile, enum item_kind kind) {
    struct amounts sum = {0};
    MAP_EACH (const struct item, item, &profile->items)
        if (item->kind == kind)
            add_amounts(&sum, &item->amounts, 1);
    return sum;
}

void profile_archive(struct archive *archive, struct profile *profile) {
    ARCHIVE_PLAIN(archive, profile->steps);
    ARCHIVE_PLAIN(archive, profile->time_error_ns);
    ARCHIVE_PLAIN(archive, profile->means);
    ARCHIVE_PLAIN(archive, profile->medians);
    ARCHIVE_PLAIN(archive, profile->part_ns);
    const struct item *next = map_first(&profile->items);
    for (size_t left = archive_count(archive, map_count(&profile->items)); left; left--) {
        struct item item = next ? *next : (struct item){0};
        char *name = (char *)item.name, *shape = (char *)item.shape;
        next = map_next(next);
        ARCHIVE_PLAIN(archive, item.kind);
        ARCHIVE_PLAIN(archive, item.amounts);
        archive_text(archive, &name);
        archive_text(archive, &shape);
        if (!archive->is_reading)
            continue;
        if (name && shape && item.kind <= ITEM_WAIT)
            profile_item(profile, item.kind, name, shape)->amounts = item.amounts;
        free(name);
        free(shape);
    }
}

void profile_clear(struct profile *profile) {
    map_clear(&profile->items);
    *profile = (struct profile){0};
}
