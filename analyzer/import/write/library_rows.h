/* Stores the products and collectives that ran work, and their signatures. */
#pragma once

#include "analyzer/import/write/conversion.h"

/* Set `conversion`, and zero the rest. */
struct library_rows {
    struct conversion *conversion;
    struct map signatures, invocations, kernels;
};

/* The library call in which a CUDA call was made, as `attributed_calls` has it. */
struct library_call_origin {
    int64_t number, signature_id, sequence;
};

/* The operation's `library_call_id`, or 0 if it is no part of a library's work. */
int64_t library_rows_call_of(struct library_rows *rows, const struct device_event_row *operation,
                             struct library_call_origin origin);

void library_rows_finish(struct library_rows *rows);
