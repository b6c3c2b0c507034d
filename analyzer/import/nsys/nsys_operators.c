#include "analyzer/import/nsys/nsys_operators.h"

#include "analyzer/import/vocabulary/collectives.h"
#include "analyzer/import/vocabulary/products.h"
#include "support/emit_nvtx.h"

static const char SEQUENCE[] = ", seq = ", SIZES[] = ", sizes = ";

/* For the caller to free. NULL if the fields have no sizes, or those are cut off. */
static char *copy_sizes(const char *fields) {
    const char *list = strstr(fields, SIZES);
    list = list ? list + strlen(SIZES) : "";
    size_t depth = 0;
    for (const char *at = list; *list == '[' && *at; at++) {
        depth += (*at == '[') - (*at == ']');
        if (!depth)
            return at > list + 1 ? memory_check(strndup(list, at + 1 - list)) : NULL;
    }
    return NULL;
}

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

/* Old versions have no `op_id`, so the sizes may be the only field. */
static const char *find_fields(const char *name) {
    const char *fields = name + emit_nvtx_plain_length(name);
    const char *sizes = *fields ? NULL : strstr(name, SIZES);
    return sizes && sizes > name && sizes[strlen(SIZES)] == '[' ? sizes : fields;
}

void nsys_operators_add_range(struct staging *staging, struct host_event range) {
    const char *fields = range.name ? find_fields(range.name) : "";
    if (!*fields) {
        staging_add_host_event(staging, &range);
        return;
    }
    char *name = memory_check(strndup(range.name, fields - range.name));
    char *sizes = copy_sizes(fields);
    range.name = name;
    range.shapes = sizes;
    add_library_call(staging, range);
    if (pytorch_is_operator(name)) {
        range.kind = HOST_OPERATOR;
        range.role = pytorch_operator_role(name, strncmp(fields, SEQUENCE, strlen(SEQUENCE)) == 0);
    }
    staging_add_host_event(staging, &range);
    free(sizes);
    free(name);
}
