#include "analyzer/import/vocabulary/tensors.h"

#include "schema/rows.h"
#include "support/macros.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { TYPE_NAME_SIZE = 48 };

int64_t tensors_multiply(int64_t a, int64_t b) {
    int64_t product = 0;
    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? UNKNOWN : product;
}

int64_t tensors_add(int64_t a, int64_t b) {
    int64_t sum = 0;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? UNKNOWN : sum;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " ");
}

/* Where the item starts, or NULL. */
static const char *find_item(const char *list, size_t index) {
    if (!list || *list != '[')
        return NULL;
    const char *at = list + 1;
    for (size_t depth = 1; index; at++) {
        depth += (*at == '[') - (*at == ']');
        if (!*at || !depth)
            return NULL;
        index -= *at == ',' && depth == 1;
    }
    return skip_spaces(at);
}

bool tensors_shape(const char *list, size_t index, struct tensor_shape *shape) {
    const char *at = find_item(list, index);
    if (!at || *at != '[')
        return false;
    *shape = (struct tensor_shape){.elements = 1};
    for (at = skip_spaces(at + 1); *at != ']'; at = skip_spaces(at + (*at == ','))) {
        if (!isdigit((unsigned char)*at) || shape->axes == TENSOR_MOST_AXES)
            return false;
        char *end = NULL;
        errno = 0;
        int64_t size = strtoll(at, &end, 10);
        /* A script that edits a trace can turn 512 into 512.0. */
        at = skip_spaces(*end == '.' ? end + 1 + strspn(end + 1, "0") : end);
        if (errno || (*at != ',' && *at != ']'))
            return false;
        shape->sizes[shape->axes++] = size;
        shape->elements = tensors_multiply(shape->elements, size);
    }
    return true;
}

struct element_type tensors_type_named(const char *name) {
    static const struct {
        const char *pattern;
        struct element_type type;
    } TYPES[] = {
        {"float", {"fp32", 4}},
        {"bfloat16", {"bf16", 2}},
        {"half", {"fp16", 2}},
        {"double", {"fp64", 8}},
        {"float8_*", {"fp8", 1}},
        {"float4_*_x2", {"fp4", 1}},
        {"signed char", {"int8", 1}},
        {"char", {"int8", 1}},
        {"unsigned char", {"uint8", 1}},
        {"byte", {"uint8", 1}},
        {"bool", {"bool", 1}},
        {"short", {"int16", 2}},
        {"short int", {"int16", 2}},
        {"int", {"int32", 4}},
        {"long", {"int64", 8}},
        {"long int", {"int64", 8}},
        {"long long", {"int64", 8}},
        {"__int64", {"int64", 8}},
        {"complex<float>", {"complex64", 8}},
        {"complexfloat", {"complex64", 8}},
        {"complex<double>", {"complex128", 16}},
        {"complexdouble", {"complex128", 16}},
    };
    const char *space = name ? strstr(name, "c10::") : NULL;
    const char *plain = space ? space + strlen("c10::") : name;
    for (size_t i = 0; plain && i < COUNT_OF(TYPES); i++)
        if (fnmatch(TYPES[i].pattern, plain, FNM_CASEFOLD) == 0)
            return TYPES[i].type;
    return (struct element_type){NULL, UNKNOWN};
}

struct element_type tensors_type(const char *list, size_t index) {
    const char *item = find_item(list, index);
    char name[TYPE_NAME_SIZE] = "";
    if (item)
        memcpy(name, item, MIN(strcspn(item, ",]"), sizeof name - 1));
    return tensors_type_named(name);
}

bool tensors_is_zero(const char *list, size_t index) {
    const char *item = find_item(list, index);
    size_t length = item ? strspn(item, "0.") : 0;
    return length && (item[length] == ',' || item[length] == ']');
}
