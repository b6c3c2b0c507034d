/* Sorts and searches records whose first member is an int64_t key. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In place and in linear time. `size` is a multiple of 8. Equal keys end in no particular order. */
void sort_by_key(void *records, size_t count, size_t size);

/* How many of the sorted records have a key below this one. */
size_t sort_count_below(const void *records, size_t count, size_t size, int64_t key);

/* The same for an ARRAY. */
#define SORT_BY_KEY(array) sort_by_key((array).items, (array).count, sizeof *(array).items)
#define COUNT_BELOW(array, key)                                                                    \
    sort_count_below((array).items, (array).count, sizeof *(array).items, key)
