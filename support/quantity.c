#include "support/quantity.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name; /* NULL ends a table. */
    double scale;
};

/* Not `strtod`, whose decimal point follows the locale of the program that we are loaded into. */
static bool parse(const char *text, const struct unit *units, double *amount) {
    double digits = 0, divisor = 0;
    bool any = false;
    for (; isdigit((unsigned char)*text) || (*text == '.' && divisor == 0); text++) {
        if (*text == '.') {
            divisor = 1;
            continue;
        }
        digits = digits * 10 + (*text - '0');
        divisor *= 10;
        any = true;
    }
    text += strspn(text, " ");
    for (; any && units->name; units++) {
        if (strcasecmp(text, units->name) == 0) {
            *amount = digits * units->scale / fmax(divisor, 1);
            return *amount < 4e18;
        }
    }
    return false;
}

bool quantity_duration_ns(const char *text, int64_t *duration_ns, struct error *error) {
    static const struct unit UNITS[] = {{"ns", 1},      {"us", 1e3}, {"ms", 1e6},   {"s", 1e9},
                                        {"", 1e9},      {"m", 60e9}, {"min", 60e9}, {"h", 3600e9},
                                        {"d", 86400e9}, {NULL, 0}};
    double amount = 0;
    if (!parse(text, UNITS, &amount))
        return error_set(error, "'%s' is not a duration, such as 250ms, 30s, 10m or 2h", text);
    *duration_ns = llround(amount);
    return true;
}

bool quantity_size_bytes(const char *text, int64_t *size_bytes, struct error *error) {
    static const struct unit UNITS[] = {
        {"", 1},         {"B", 1},    {"K", 1e3},      {"KB", 1e3},     {"KiB", 0x1p10},
        {"M", 1e6},      {"MB", 1e6}, {"MiB", 0x1p20}, {"G", 1e9},      {"GB", 1e9},
        {"GiB", 0x1p30}, {"T", 1e12}, {"TB", 1e12},    {"TiB", 0x1p40}, {NULL, 0}};
    double amount = 0;
    if (!parse(text, UNITS, &amount))
        return error_set(error, "'%s' is not a size, such as 500MB or 2GiB", text);
    *size_bytes = llround(amount);
    return true;
}

bool quantity_share(const char *text, double *share, struct error *error) {
    static const struct unit UNITS[] = {{"%", 0.01}, {"", 0.01}, {NULL, 0}};
    return parse(text, UNITS, share) ||
           error_set(error, "'%s' is not a percentage, such as 5%%", text);
}
