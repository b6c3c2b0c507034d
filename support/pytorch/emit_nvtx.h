/* Takes apart the names of the ranges that PyTorch's `emit_nvtx` pushes, for recordings and
 * imports.
 *
 * `getNvtxStr` in torch/csrc/profiler/util.cpp appends up to four fields to an operator's name:
 *
 *     aten::mm, seq = 4, op_id = 17, sizes = [[8, 8], [8, 8]], input_op_ids = [(15,0), (16,0)]
 *
 * The numbers make every name unique. */
#pragma once

#include "support/pytorch/names.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EMIT_NVTX_SEQUENCE ", seq = "
#define EMIT_NVTX_SIZES ", sizes = "

/* The length of a name up to its first number, or the whole length if it has none. */
static inline size_t emit_nvtx_plain_length(const char *name) {
    static const char *const FIELDS[] = {EMIT_NVTX_SEQUENCE, ", op_id = "};
    for (const char *comma = name; (comma = strchr(comma, ',')); comma++) {
        for (size_t i = 0; comma > name && i < sizeof FIELDS / sizeof *FIELDS; i++) {
            size_t length = strlen(FIELDS[i]);
            if (strncmp(comma, FIELDS[i], length) != 0)
                continue;
            size_t digits = strspn(comma + length, "0123456789");
            if (digits && (!comma[length + digits] || comma[length + digits] == ','))
                return (size_t)(comma - name);
        }
    }
    return strlen(name);
}

/* Where a name's fields begin, or its end. Old versions have no `op_id`, so the sizes may be the
 * only field. */
static inline const char *emit_nvtx_fields(const char *name) {
    const char *fields = name + emit_nvtx_plain_length(name);
    const char *sizes = *fields ? NULL : strstr(name, EMIT_NVTX_SIZES "[");
    return sizes && sizes > name ? sizes : fields;
}

/* -1 if the fields have none. */
static inline int64_t emit_nvtx_sequence(const char *fields) {
    size_t length = strlen(EMIT_NVTX_SEQUENCE);
    return strncmp(fields, EMIT_NVTX_SEQUENCE, length) ? -1 : strtoll(fields + length, NULL, 10);
}

/* The list of sizes, and its length. NULL if there is none, or it is empty or cut off. */
static inline const char *emit_nvtx_sizes(const char *fields, size_t *length) {
    const char *list = strstr(fields, EMIT_NVTX_SIZES);
    list = list ? list + strlen(EMIT_NVTX_SIZES) : "";
    size_t depth = 0;
    for (const char *at = list; *list == '[' && *at; at++) {
        depth += (*at == '[') - (*at == ']');
        *length = (size_t)(at + 1 - list);
        if (!depth)
            return at > list + 1 ? list : NULL;
    }
    return NULL;
}

/* Only what autograd sees has a sequence number, so that tells an `autograd.Function` from a range
 * of the user's. */
static inline bool emit_nvtx_is_operator(const char *plain_name, const char *fields) {
    return emit_nvtx_sequence(fields) >= 0 || pytorch_is_operator(plain_name);
}
