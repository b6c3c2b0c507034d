#include "analyzer/trace/sort.h"

#include "support/macros.h"

#include <stdbool.h>
#include <string.h>

enum { DIGIT_BITS = 8, BUCKETS = 1 << DIGIT_BITS, FEW = 24 };

static int64_t key_at(const char *records, size_t size, size_t index) {
    int64_t key = 0;
    memcpy(&key, records + index * size, sizeof key);
    return key;
}

static void swap(char *records, size_t size, size_t a, size_t b) {
    char *first = records + a * size, *second = records + b * size;
    for (size_t at = 0; at < size; at += sizeof(int64_t)) {
        int64_t word = 0;
        memcpy(&word, first + at, sizeof word);
        memcpy(first + at, second + at, sizeof word);
        memcpy(second + at, &word, sizeof word);
    }
}

static void sort_few(char *records, size_t count, size_t size) {
    for (size_t i = 1; i < count; i++)
        for (size_t j = i; j > 0 && key_at(records, size, j - 1) > key_at(records, size, j); j--)
            swap(records, size, j - 1, j);
}

static size_t digit_of(int64_t key, int64_t least, int shift) {
    return ((uint64_t)key - (uint64_t)least) >> shift;
}

/* A radix sort from the highest digit in which the keys differ, so at most eight calls deep. */
void sort_by_key(void *records, size_t count, size_t size) {
    if (count <= FEW) {
        sort_few(records, count, size);
        return;
    }
    int64_t least = INT64_MAX, most = INT64_MIN;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        int64_t key = key_at(records, size, i);
        sorted &= key >= most;
        least = MIN(least, key);
        most = MAX(most, key);
    }
    if (sorted)
        return;
    int shift = MAX(64 - __builtin_clzll((uint64_t)most - (uint64_t)least) - DIGIT_BITS, 0);
    size_t starts[BUCKETS + 1] = {0}, next[BUCKETS];
    for (size_t i = 0; i < count; i++)
        starts[digit_of(key_at(records, size, i), least, shift) + 1]++;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        next[bucket] = starts[bucket];
        starts[bucket + 1] += starts[bucket];
    }
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        while (next[bucket] < starts[bucket + 1]) {
            size_t home = digit_of(key_at(records, size, next[bucket]), least, shift);
            if (home != bucket)
                swap(records, size, next[bucket], next[home]);
            next[home]++;
        }
        if (shift > 0)
            sort_by_key((char *)records + starts[bucket] * size,
                        starts[bucket + 1] - starts[bucket], size);
    }
}

size_t sort_count_below(const void *records, size_t count, size_t size, int64_t key) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (key_at(records, size, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
