#include "analyzer/import/vocabulary/collectives.h"

#include "analyzer/text/text.h"

#include <ctype.h>
#include <string.h>

/* What NCCL's count is. */
enum counted { COUNTS_INPUT, COUNTS_OUTPUT, COUNTS_SHARE, COUNTS_NOTHING };

static const struct collective {
    const char *start; /* Of its name, in lower case and without underscores. */
    const char *function;
    enum counted counted;
} COLLECTIVES[] = {
    {"allreducebarrier", "barrier", COUNTS_NOTHING},
    {"barrier", "barrier", COUNTS_NOTHING},
    {"allreduce", "all_reduce", COUNTS_INPUT},
    {"allgather", "all_gather", COUNTS_INPUT},
    {"reducescatter", "reduce_scatter", COUNTS_OUTPUT},
    {"broadcast", "broadcast", COUNTS_INPUT},
    {"bcast", "broadcast", COUNTS_INPUT},
    {"reduce", "reduce", COUNTS_INPUT},
    {"alltoall", "all_to_all", COUNTS_SHARE},
    {"gather", "gather", COUNTS_INPUT},
    {"scatter", "scatter", COUNTS_OUTPUT},
    {"send", "send", COUNTS_INPUT},
    {"recv", "recv", COUNTS_INPUT},
};

static const struct collective *find_collective(const char *name) {
    char plain[24] = "";
    for (size_t length = 0; name && *name && length < sizeof plain - 1; name++)
        if (*name != '_')
            plain[length++] = (char)tolower((unsigned char)*name);
    for (size_t i = 0; i < COUNT_OF(COLLECTIVES); i++)
        if (text_starts_with(plain, COLLECTIVES[i].start))
            return &COLLECTIVES[i];
    return NULL;
}

const char *collectives_function(const char *name) {
    const struct collective *collective = find_collective(name);
    return collective ? collective->function : NULL;
}

static int64_t count_of(enum counted counted, const struct collective_facts *facts) {
    if (counted == COUNTS_INPUT)
        return facts->input_elements;
    if (counted == COUNTS_OUTPUT)
        return facts->output_elements;
    bool has_share = counted == COUNTS_SHARE && facts->ranks > 0 && facts->input_elements >= 0;
    return has_share ? facts->input_elements / facts->ranks : UNKNOWN;
}

bool collectives_describe(const struct collective_facts *facts,
                          struct library_signature_row *signature) {
    const struct collective *collective = find_collective(facts->name);
    if (collective)
        *signature =
            ROW(library_signature_row, .library = "nccl", .function = collective->function,
                .data_type = facts->type.name,
                .bytes = tensors_multiply(count_of(collective->counted, facts), facts->type.bytes),
                .communicator = facts->communicator,
                .ranks = facts->ranks > 0 ? facts->ranks : UNKNOWN);
    return collective != NULL;
}

bool collectives_describe_range(const char *name, const char *shapes, const char *types,
                                struct library_signature_row *signature) {
    if (!text_starts_with(name, "nccl:"))
        return false;
    struct collective_facts facts = {
        name + strlen("nccl:"), NULL, tensors_type(types, 0), 0, UNKNOWN, UNKNOWN};
    struct tensor_shape shape;
    size_t inputs = 0;
    for (; tensors_shape(shapes, inputs, &shape); inputs++) {
        bool is_alike = texts_equal(tensors_type(types, inputs).name, facts.type.name);
        facts.input_elements =
            tensors_add(facts.input_elements, is_alike ? shape.elements : UNKNOWN);
    }
    if (!inputs || tensors_type(types, inputs).name)
        facts.input_elements = UNKNOWN;
    return collectives_describe(&facts, signature);
}

bool collectives_include_kernel(const char *kernel) {
    return strstr(kernel, "ccl") || strstr(kernel, "oneRankReduce");
}
