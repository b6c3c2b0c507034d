#include "analyzer/symbols/operators.h"

#include "analyzer/symbols/binary.h"
#include "support/demangle.h"

#include <string.h>

/* Part of a longer text. */
struct word {
    const char *start;
    size_t length;
};

/* The part before the bracket of each schema, such as "add_.Tensor". */
typedef ARRAY(struct word) schema_list;

static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:";

/* What follows `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The library registers each operator with a string such as "add_.Tensor(Tensor ...) -> Tensor". */
static schema_list read_schemas(struct binary *binary) {
    static const char ARROW[] = ") -> ";
    schema_list schemas = {0};
    size_t size_bytes = 0;
    const char *from = binary_constants(binary, &size_bytes);
    for (const char *arrow = NULL;
         from && (arrow = memmem(from, size_bytes, ARROW, strlen(ARROW)));) {
        const char *end_of_last = memrchr(from, '\0', arrow - from);
        const char *start = end_of_last ? end_of_last + 1 : from;
        size_t length = strspn(start, NAME_CHARACTERS);
        if (length && start[length] == '(')
            ARRAY_PUSH(schemas, (struct word){start, length});
        size_bytes -= arrow + 1 - from;
        from = arrow + 1;
    }
    return schemas;
}

/* The length of the operator's name if the schema ends in this struct's name, and otherwise 0. */
static size_t match_end(struct word schema, struct word type) {
    if (schema.length < type.length)
        return 0;
    const char *end = schema.start + schema.length - type.length;
    size_t name_length = type.length;
    for (size_t i = 0; i < type.length; i++) {
        if (type.start[i] != (end[i] == '.' ? '_' : end[i]))
            return 0;
        if (end[i] == '.')
            name_length = i;
    }
    return name_length;
}

/* A struct joins an operator's name and its overload's by an underscore, and only the schemas say
 * where: `scatter_reduce` is an overload of `scatter`, and `scatter_add` is not. The linker stores
 * a string that is the end of another only there, as "addmm(..." in "sspaddmm(...". */
static size_t name_length(const schema_list *schemas, struct word type) {
    size_t longest = 0;
    ARRAY_EACH (schema, *schemas) {
        size_t length = match_end(*schema, type);
        if (length && schema->length == type.length)
            return length;
        longest = MAX(longest, length);
    }
    return longest;
}

static char *name_operator(struct operator_names *names, struct binary *binary, struct word type) {
    bool is_new = false;
    schema_list *schemas =
        memory_check(map_put(&names->libraries, &binary, sizeof(void *), sizeof *schemas, &is_new));
    if (is_new)
        *schemas = read_schemas(binary);
    size_t length = name_length(schemas, type);
    return length ? memory_format("aten::%.*s", (int)length, type.start) : NULL;
}

/* The NAME of `at::_ops::NAME::call` or `redispatch`. A call that comes with boxed arguments, as
 * from `torch.ops`, shows only the second. */
static bool is_operator_call(const char *symbol, struct word *type) {
    const char *number = after(symbol, "_ZN2at4_ops");
    char *name = NULL;
    size_t length = number ? strtoul(number, &name, 10) : 0;
    if (!length || strnlen(name, length) < length ||
        !(after(name + length, "4callE") || after(name + length, "10redispatchE")))
        return false;
    *type = (struct word){name, length};
    return true;
}

/* The name of the node whose `apply` this is, or NULL. */
static char *name_node(const char *symbol) {
    if (!after(symbol, "_ZN5torch") || !strstr(symbol, "5applyEO") || strstr(symbol, "6PyNode"))
        return NULL;
    char *plain = memory_check(strndup(symbol, strcspn(symbol, ".")));
    char *function = demangle_without_parameters(plain), *name = NULL;
    const char *method = function ? strrchr(function, ':') : NULL;
    if (method && strcmp(method, ":apply") == 0) {
        const char *generated = after(function, "torch::autograd::generated::");
        const char *start = generated ? generated : function;
        name = memory_check(strndup(start, method - 1 - start));
    }
    free(function);
    free(plain);
    return name;
}

/* Of the libraries, only one has operators, and the symbols of the others take long to read. */
static bool may_have_operators(const struct stack_frame *frame) {
    return frame->module && (!frame->is_library || after(basename(frame->module), "libtorch_cpu"));
}

void operators_find(const stack_frames *stack, struct binary_cache *cache,
                    struct operator_names *names, struct resolved_site *site) {
    struct binary *outermost_binary = NULL;
    struct word outermost = {0};
    source_frames frames = {0};
    for (size_t i = 0; i < stack->count && !site->is_backward; i++) {
        const struct stack_frame *frame = &stack->items[i];
        if (!may_have_operators(frame))
            continue;
        struct binary *binary = binary_cache_get(cache, frame->module, frame->build_id);
        frames.count = 0;
        binary_frames(binary, (uint64_t)frame->address - 1, &frames);
        ARRAY_EACH (source, frames) {
            if (!source->symbol || site->is_backward)
                continue;
            if (is_operator_call(source->symbol, &outermost))
                outermost_binary = binary;
            site->operator_name = name_node(source->symbol);
            site->is_backward =
                site->operator_name || after(source->symbol, "_ZN5torch8autograd6Engine");
        }
    }
    ARRAY_FREE(frames);
    if (!site->operator_name && outermost_binary)
        site->operator_name = name_operator(names, outermost_binary, outermost);
}

void operator_names_clear(struct operator_names *names) {
    MAP_EACH (schema_list, schemas, &names->libraries)
        ARRAY_FREE(*schemas);
    map_clear(&names->libraries);
}
