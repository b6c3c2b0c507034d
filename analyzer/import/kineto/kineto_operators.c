#include "analyzer/import/kineto/kineto_operators.h"

#include "analyzer/import/vocabulary/collectives.h"
#include "analyzer/import/vocabulary/products.h"

#include <string.h>

/* The second key is that of older versions. */
static const char *either_text(const struct json_record *record, const char *key,
                               const char *old_key) {
    const char *text = json_record_text(record, key);
    return text ? text : json_record_text(record, old_key);
}

/* Old versions write an empty list when shapes were not recorded. */
static const char *shapes_of(const struct json_record *record) {
    const char *shapes = either_text(record, "args.Input Dims", "args.Input dims");
    return shapes && *shapes == '[' && strcmp(shapes, "[]") != 0 ? shapes : NULL;
}

bool kineto_operators_collective(const struct json_record *record,
                                 struct library_signature_row *signature) {
    const struct collective_facts facts = {
        .name = json_record_text(record, "args.Collective name"),
        .communicator = either_text(record, "args.Process Group Name", "args.Process Group ID"),
        .type = tensors_type_named(json_record_text(record, "args.dtype")),
        .input_elements = json_record_integer(record, "args.In msg nelems"),
        .output_elements = json_record_integer(record, "args.Out msg nelems"),
        .ranks = json_record_integer(record, "args.Group size"),
    };
    return collectives_describe(&facts, signature);
}

bool kineto_operators_exported_call(const struct json_record *record,
                                    struct library_signature_row *signature) {
    *signature =
        ROW(library_signature_row, .library = json_record_text(record, "args.library"),
            .function = json_record_text(record, "args.library function"),
            .data_type = json_record_text(record, "args.data type"),
            .m = json_record_integer(record, "args.m"), .n = json_record_integer(record, "args.n"),
            .k = json_record_integer(record, "args.k"),
            .batch = json_record_integer(record, "args.batch"),
            .flops = json_record_integer(record, "args.flops"),
            .bytes = json_record_integer(record, "args.library bytes"),
            .communicator = json_record_text(record, "args.communicator"),
            .ranks = json_record_integer(record, "args.ranks"));
    return signature->library && signature->function;
}

static bool describe_library_call(const struct json_record *record, const char *name,
                                  struct library_signature_row *signature) {
    if (strcmp(name, "record_param_comms") == 0)
        return kineto_operators_collective(record, signature);
    if (!strstr(name, "mm") && !strstr(name, "nccl:"))
        return false;
    const struct operator_inputs inputs = {shapes_of(record),
                                           json_record_text(record, "args.Input type"),
                                           json_record_text(record, "args.Concrete Inputs")};
    return products_describe(name, inputs, signature) ||
           collectives_describe_range(name, inputs.shapes, inputs.types, signature);
}

void kineto_operators_add_library_call(struct staging *staging, const struct json_record *record,
                                       struct host_event event) {
    struct library_signature_row signature;
    if (!event.name || !describe_library_call(record, event.name, &signature))
        return;
    event.kind = HOST_LIBRARY_CALL;
    event.signature = &signature;
    event.sequence = json_record_integer(record, "args.Seq");
    /* Sends and receives are counted apart, and differently on each rank. */
    event.has_sequence = event.sequence >= 0 && strcmp(signature.function, "send") != 0 &&
                         strcmp(signature.function, "recv") != 0;
    staging_add_host_event(staging, &event);
}

/* Older versions give each operator its Python stack. For the caller to free; NULL if it has none.
 */
static char *frames_of(const struct json_record *record) {
    const char *stack = json_record_text(record, "args.Call stack");
    char *frames = stack && *stack ? memory_copy_text(stack) : NULL;
    for (char *at = frames; at && (at = strchr(at, ';'));)
        *at = '\n';
    return frames;
}

void kineto_operators_add(struct staging *staging, const struct json_record *record,
                          struct host_event event) {
    kineto_operators_add_library_call(staging, record, event);
    char *frames = NULL;
    if (event.kind == HOST_OPERATOR && event.name) {
        event.frames = frames = frames_of(record);
        event.shapes = shapes_of(record);
        event.sequence = json_record_integer(record, "args.Sequence number");
        event.has_sequence = event.sequence >= 0;
        event.role = pytorch_operator_role(event.name, event.has_sequence);
        if (event.role == OPERATOR_OTHER && json_record_integer(record, "args.Fwd thread id") > 0)
            event.role = OPERATOR_NODE;
    }
    staging_add_host_event(staging, &event);
    free(frames);
}
