#include "analyzer/import/read/decimal.h"

#include "support/macros.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>

enum { LARGEST_EXPONENT = 400 };

static const char *skip_digits(const char *text) {
    while (isdigit((unsigned char)*text))
        text++;
    return text;
}

/* The number made of the first `wanted` digits, with zeros supplied past `end`. */
static int64_t leading_digits(const char *digit, const char *end, long wanted) {
    int64_t value = 0;
    for (long i = 0; i <= wanted; i++) {
        digit += digit < end && *digit == '.';
        int next = digit < end ? *digit++ - '0' : 0;
        bool rounding = i == wanted;
        if (__builtin_mul_overflow(value, rounding ? 1 : 10, &value) ||
            __builtin_add_overflow(value, rounding ? next >= 5 : next, &value))
            return UNKNOWN;
    }
    return value;
}

int64_t decimal_scaled(const char *text, int shift) {
    if (!text)
        return UNKNOWN;
    const char *digits = text + (*text == '-' || *text == '+');
    const char *point = skip_digits(digits);
    const char *end = *point == '.' ? skip_digits(point + 1) : point;
    char *rest = (char *)end;
    long exponent = 0;
    if ((*end == 'e' || *end == 'E') && end[1])
        exponent = strtol(end + 1, &rest, 10);
    if (*rest || end - digits == (*point == '.') || exponent > LARGEST_EXPONENT)
        return UNKNOWN;
    int64_t value =
        leading_digits(digits, end, point - digits + shift + MAX(exponent, -LARGEST_EXPONENT));
    return *text == '-' && value != UNKNOWN ? -value : value;
}
