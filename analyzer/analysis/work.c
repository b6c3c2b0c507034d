#include "analyzer/analysis/work.h"

#include <math.h>

struct work_list {
    struct work *items;
};

static void compute(struct analysis *analysis, void *value) {
    struct work_list *list = value;
    list->items = memory_zeroed(analysis->activities.count, sizeof *list->items);
    for (size_t i = 0; i < analysis->activities.count; i++)
        list->items[i] = (struct work){NAN, NAN, NAN, NAN};
}

static void release(void *value) {
    free(((struct work_list *)value)->items);
}

const struct work *work_of(struct analysis *analysis) {
    static const struct analysis_part PART = {sizeof(struct work_list), compute, release};
    return ((struct work_list *)analysis_get(analysis, &PART))->items;
}
