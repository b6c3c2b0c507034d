#include "schema/entry_points.h"

#include "support/macros.h"

#include <string.h>

#define DESCRIBE(name, suffix, since, form, role, wrapper)                                         \
    {"cu" #name #suffix, "cu" #name, since, form, ROLE_##role},

const struct entry_point ENTRY_POINTS[ENTRY_POINT_COUNT] = {EACH_ENTRY_POINT(DESCRIBE)};

const struct entry_point *entry_point_find(const char *symbol) {
    for (size_t i = 0; i < ENTRY_POINT_COUNT; i++)
        if (strcmp(ENTRY_POINTS[i].symbol, symbol) == 0)
            return &ENTRY_POINTS[i];
    return NULL;
}

bool entry_point_names_work(const char *name) {
    static const char *const PREFIXES[] = {"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"};
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (strncmp(name, PREFIXES[i], strlen(PREFIXES[i])) == 0)
            return true;
    return false;
}
