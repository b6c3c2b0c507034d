/* Reads what PyTorch's profilers write of an operator's inputs: lists such as "[[8, 4], [], [4]]"
 * for sizes and "[float, Scalar]" for types. Any list may be NULL, or not well formed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TENSOR_MOST_AXES = 16 };

struct tensor_shape {
    size_t axes;
    int64_t sizes[TENSOR_MOST_AXES];
    int64_t elements; /* UNKNOWN if there are too many to count. */
};

struct element_type {
    const char *name; /* As `library_signatures` has it. */
    int64_t bytes;
};

/* False if the list has no such item, or that is not a list of sizes that are all known. */
bool tensors_shape(const char *list, size_t index, struct tensor_shape *shape);

/* Of an item such as "c10::BFloat16". The name is NULL and the size UNKNOWN for any other text. */
struct element_type tensors_type(const char *list, size_t index);

/* The same for one type, which may also be in ScalarType's spelling, such as "Long". */
struct element_type tensors_type_named(const char *name);

/* Whether the list has this item, and it is a number equal to 0. */
bool tensors_is_zero(const char *list, size_t index);

/* UNKNOWN if either is negative or UNKNOWN, or if the result would overflow. */
int64_t tensors_multiply(int64_t a, int64_t b);
int64_t tensors_add(int64_t a, int64_t b);
