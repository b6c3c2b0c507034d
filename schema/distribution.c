#include "schema/distribution.h"

#include "support/macros.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Durations under 128 ns have a bucket each; from there, each doubling has 64. */
enum { STEP_BITS = 6, STEPS = 1 << STEP_BITS, BUCKETS = (64 - STEP_BITS) * STEPS, GROWTH = 8 };

static int bucket_of(int64_t duration_ns) {
    if (duration_ns < STEPS)
        return (int)MAX(duration_ns, 0);
    int shift = 63 - __builtin_clzll(duration_ns) - STEP_BITS;
    return shift * STEPS + (int)(duration_ns >> shift);
}

static int shift_of(int bucket) {
    return MAX(bucket / STEPS - 1, 0);
}

int64_t distribution_bucket_floor_ns(int bucket) {
    return (int64_t)(bucket - shift_of(bucket) * STEPS) << shift_of(bucket);
}

/* Sums wrap instead of trapping, since a damaged file can hold any numbers. */
static int64_t sum(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static bool count_in(struct distribution *d, int bucket, int64_t count) {
    int old_end = d->first_bucket + d->bucket_count;
    if (!d->buckets || bucket < d->first_bucket || bucket >= old_end) {
        int first = MAX(bucket - GROWTH, 0);
        int end = MIN(bucket + GROWTH, BUCKETS);
        if (d->buckets) {
            first = MIN(first, d->first_bucket);
            end = MAX(end, old_end);
        }
        int64_t *wider = calloc(end - first, sizeof *wider);
        if (!wider)
            return false;
        if (d->buckets)
            memcpy(wider + (d->first_bucket - first), d->buckets, d->bucket_count * sizeof *wider);
        free(d->buckets);
        d->buckets = wider;
        d->first_bucket = first;
        d->bucket_count = end - first;
    }
    d->buckets[bucket - d->first_bucket] = sum(d->buckets[bucket - d->first_bucket], count);
    return true;
}

/* Chan's formula for pooling squared deviations. */
static void merge_moments(struct distribution *into, const struct distribution *from) {
    double ours = (double)into->count, theirs = (double)from->count;
    if (into->count > 0) {
        double shift = (double)from->total_ns / theirs - (double)into->total_ns / ours;
        into->squared_deviations += shift * shift * ours * theirs / (ours + theirs);
    }
    into->squared_deviations += from->squared_deviations;
    into->min_ns = into->count ? MIN(into->min_ns, from->min_ns) : from->min_ns;
    into->max_ns = into->count ? MAX(into->max_ns, from->max_ns) : from->max_ns;
    into->count = sum(into->count, from->count);
    into->total_ns = sum(into->total_ns, from->total_ns);
}

bool distribution_add(struct distribution *distribution, int64_t duration_ns) {
    merge_moments(distribution, &(struct distribution){.count = 1,
                                                       .total_ns = duration_ns,
                                                       .min_ns = duration_ns,
                                                       .max_ns = duration_ns});
    return count_in(distribution, bucket_of(duration_ns), 1);
}

bool distribution_merge(struct distribution *into, const struct distribution *from) {
    if (from->count <= 0)
        return true;
    merge_moments(into, from);
    for (int i = 0; i < from->bucket_count; i++)
        if (from->buckets[i] && !count_in(into, from->first_bucket + i, from->buckets[i]))
            return false;
    return true;
}

void distribution_clear(struct distribution *distribution) {
    free(distribution->buckets);
    *distribution = (struct distribution){0};
}

double distribution_quantile(const struct distribution *distribution, double share) {
    double wanted = MAX(ceil(share * (double)distribution->count), 1);
    double seen = 0;
    for (int i = 0; i < distribution->bucket_count; i++) {
        seen += (double)distribution->buckets[i];
        if (seen < wanted)
            continue;
        int bucket = distribution->first_bucket + i;
        double width = ldexp(1, shift_of(bucket));
        double middle = (double)distribution_bucket_floor_ns(bucket) + (width - 1) / 2;
        return fmin(fmax(middle, (double)distribution->min_ns), (double)distribution->max_ns);
    }
    return NAN;
}

double distribution_standard_deviation(const struct distribution *distribution) {
    return distribution->count > 0
               ? sqrt(distribution->squared_deviations / (double)distribution->count)
               : NAN;
}

static unsigned char *put_number(unsigned char *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *out++ = (unsigned char)(number | 0x80);
    *out++ = (unsigned char)number;
    return out;
}

void *distribution_encode(const struct distribution *distribution, size_t *size) {
    enum { LONGEST_PAIR = 2 + 10 };
    unsigned char *bytes = malloc((size_t)distribution->bucket_count * LONGEST_PAIR + 1);
    if (!bytes)
        return NULL;
    unsigned char *end = bytes;
    for (int i = 0, last = 0; i < distribution->bucket_count; i++) {
        if (!distribution->buckets[i])
            continue;
        int bucket = distribution->first_bucket + i;
        end = put_number(put_number(end, bucket - last), distribution->buckets[i]);
        last = bucket;
    }
    *size = end - bytes;
    return bytes;
}

static bool get_number(const unsigned char *bytes, size_t size, size_t *at, uint64_t *number) {
    *number = 0;
    for (int shift = 0; *at < size && shift < 63; shift += 7) {
        unsigned char byte = bytes[(*at)++];
        *number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool distribution_decode(struct distribution *distribution, const void *bytes, size_t size) {
    uint64_t bucket = 0;
    for (size_t at = 0; at < size;) {
        uint64_t distance = 0, count = 0;
        if (!get_number(bytes, size, &at, &distance) || !get_number(bytes, size, &at, &count))
            return false;
        bucket += distance;
        if (bucket >= BUCKETS || !count_in(distribution, (int)bucket, (int64_t)count))
            return false;
    }
    return true;
}
