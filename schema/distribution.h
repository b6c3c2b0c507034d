/* A summary of durations that can be merged in any order: exact count, total and extremes, squared
 * deviations, and a histogram whose buckets are under 1.6% wide. A zeroed one is empty.
 *
 * A function that returns false ran out of memory, or was given a damaged histogram. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct distribution {
    int64_t count, total_ns, min_ns, max_ns;
    double squared_deviations; /* The sum, about the mean. */
    int64_t *buckets;          /* Counts for `bucket_count` buckets, from `first_bucket`. */
    int first_bucket, bucket_count;
};

bool distribution_add(struct distribution *distribution, int64_t duration_ns);
bool distribution_merge(struct distribution *into, const struct distribution *from);
void distribution_clear(struct distribution *distribution);

/* By nearest rank, to within 0.8%. NAN when empty. */
double distribution_quantile(const struct distribution *distribution, double share);

/* Of the population. NAN when empty. */
double distribution_standard_deviation(const struct distribution *distribution);

/* The least duration that falls in a bucket. */
int64_t distribution_bucket_floor_ns(int bucket);

/* The stored form, for the caller to free: for each bucket in use, two LEB128 numbers, its distance
 * from the last such bucket and its count. NULL when memory runs out. */
void *distribution_encode(const struct distribution *distribution, size_t *size);

/* Adds a stored histogram's counts to the buckets. The caller sets the other fields. */
bool distribution_decode(struct distribution *distribution, const void *bytes, size_t size);
