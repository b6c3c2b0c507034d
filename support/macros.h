/* Small things that C lacks. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(items) (sizeof(items) / sizeof((items)[0]))

/* -1, 0 or 1, for `qsort`. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* An integer that was not measured: NULL in SQL and JSON. For a real, that is NAN. */
#define UNKNOWN INT64_MIN

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
