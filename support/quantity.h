/* Reads the amounts that people type. Each function fails on anything negative or left over. */
#pragma once

#include "support/error.h"

#include <stdint.h>

/* "250ms", "1.5s", "10m", "2h"; also ns, us, min and d. A bare number is seconds. */
bool quantity_duration_ns(const char *text, int64_t *duration_ns, struct error *error);

/* "500MB", "2G", "64MiB". A GB is 10^9 bytes. A bare number is bytes. */
bool quantity_size_bytes(const char *text, int64_t *size_bytes, struct error *error);

/* "5%" or "5" gives 0.05. */
bool quantity_share(const char *text, double *share, struct error *error);
