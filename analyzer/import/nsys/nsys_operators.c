#include "analyzer/import/nsys/nsys_operators.h"

#include "analyzer/import/vocabulary/collectives.h"
#include "analyzer/import/vocabulary/products.h"
#include "support/pytorch/emit_nvtx.h"

/* The sizes come with no types, so a product has no bytes, and neither has a collective. */
static void add_library_call(struct staging *staging, struct host_event range) {
    struct library_signature_row signature;
    if (!products_describe(range.name, (struct operator_inputs){.shapes = range.shapes},
                           &signature) &&
        !collectives_describe_range(range.name, range.shapes, NULL, &signature))
        return;
    range.kind = HOST_LIBRARY_CALL;
    range.signature = &signature;
    staging_add_host_event(staging, &range);
}

void nsys_operators_add_range(struct staging *staging, struct host_event range) {
    const char *fields = range.name ? emit_nvtx_fields(range.name) : "";
    if (!*fields) {
        staging_add_host_event(staging, &range);
        return;
    }
    char *name = memory_check(strndup(range.name, fields - range.name));
    size_t length = 0;
    const char *list = emit_nvtx_sizes(fields, &length);
    char *sizes = list ? memory_check(strndup(list, length)) : NULL;
    range.name = name;
    range.shapes = sizes;
    add_library_call(staging, range);
    if (emit_nvtx_is_operator(name, fields)) {
        range.kind = HOST_OPERATOR;
        range.sequence = emit_nvtx_sequence(fields);
        range.has_sequence = range.sequence >= 0;
        range.role = pytorch_operator_role(name, range.has_sequence);
    }
    staging_add_host_event(staging, &range);
    free(sizes);
    free(name);
}
