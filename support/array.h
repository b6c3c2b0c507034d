/* Typed growing arrays, on the allocator of "support/memory.h". A zeroed one is empty.
 *
 *     ARRAY(struct gap) gaps = {0};
 *     ARRAY_PUSH(gaps, (struct gap){start_ns, end_ns});
 *     ARRAY_EACH (gap, gaps) total_ns += gap->end_ns - gap->start_ns;
 *     ARRAY_FREE(gaps);
 *
 * The macros evaluate `array` more than once, and a push moves the items. */
#pragma once

#include "support/macros.h"
#include "support/memory.h"

#include <stdlib.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

typedef ARRAY(char *) text_list;

#define ARRAY_RESERVE(array, wanted)                                                               \
    do {                                                                                           \
        if ((wanted) > (array).capacity) {                                                         \
            (array).capacity = MAX((size_t)(wanted), 2 * (array).capacity);                        \
            (array).items = memory_resize((array).items, (array).capacity, sizeof *(array).items); \
        }                                                                                          \
    } while (0)

#define ARRAY_PUSH(array, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(array).items) pushed_ = __VA_ARGS__;                                          \
        ARRAY_RESERVE(array, (array).count + 1);                                                   \
        (array).items[(array).count++] = pushed_;                                                  \
    } while (0)

#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__ (&*(array).items)(item) = (array).items;                                       \
         (item) && (item) < (array).items + (array).count; (item)++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

#define ARRAY_FREE(array)                                                                          \
    (free((array).items), (array).items = NULL, (array).count = (array).capacity = 0)

/* For an array of pointers that owns what they point to. */
#define ARRAY_FREE_WITH_ITEMS(array)                                                               \
    do {                                                                                           \
        ARRAY_EACH (item_, array)                                                                  \
            free(*item_);                                                                          \
        ARRAY_FREE(array);                                                                         \
    } while (0)
