/* Turns what PyTorch and NCCL say of a collective into its signature. */
#pragma once

#include "analyzer/import/vocabulary/tensors.h"
#include "schema/tables.h"

/* Any number may be UNKNOWN, and the communicator NULL. */
struct collective_facts {
    const char *name; /* In any spelling, such as "_allgather_base" or "AllGather". */
    const char *communicator;
    struct element_type type;
    int64_t input_elements, output_elements, ranks; /* The elements are this rank's. */
};

/* The signature's `function` for a name, as a constant, or NULL if it is no collective's. */
const char *collectives_function(const char *name);

/* False if the name is no collective's. The signature points to the facts' communicator. */
bool collectives_describe(const struct collective_facts *facts,
                          struct library_signature_row *signature);

/* The same for a range such as "nccl:all_reduce", whose inputs tensors.h can read. */
bool collectives_describe_range(const char *name, const char *shapes, const char *types,
                                struct library_signature_row *signature);

/* Whether a kernel that is launched during a collective's call carries it out. */
bool collectives_include_kernel(const char *kernel);
