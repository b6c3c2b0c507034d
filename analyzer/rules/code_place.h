/* Finds the innermost Python function that holds most of some time, with all that it calls. */
#pragma once

#include "analyzer/symbols/python_stacks.h"
#include "analyzer/trace/text_pool.h"
#include "support/array.h"

struct timed_stack {
    const struct python_stack *stack;
    size_t count; /* Only so many of its innermost frames are looked at. */
    int64_t ns;
};

typedef ARRAY(struct timed_stack) timed_stack_list;

struct code_line {
    const struct python_frame *frame; /* Or NULL. */
    const struct python_stack *stack; /* That holds the frame. */
    int64_t ns;
};

struct code_place {
    struct code_line
        lines[2]; /* The function's largest. The first has no frame if none is found. */
    int64_t ns;
    int64_t first_line, last_line; /* Of those that have a real part of it. */
};

/* Of the functions of `owner`, or of the user's, that have `least_ns`. */
struct code_place code_place_find(const timed_stack_list *stacks, enum python_owner owner,
                                  double least_ns);

/* The same for one function, wherever it is in each stack. */
struct code_place code_place_of(const timed_stack_list *stacks,
                                const struct python_frame *function);

/* "train.py:12-17 (step)" */
const char *code_place_lines(const struct code_place *place, struct text_pool *texts);

/* The same, or only one line if that has nearly all of it. */
const char *code_place_text(const struct code_place *place, struct text_pool *texts);

/* "train.py:12 (`callee` in step)". `callee` may be NULL. */
const char *code_frame_text(const struct python_frame *frame, const char *callee,
                            struct text_pool *texts);

/* What the line asks of the framework, if that is work that python_work.h knows; or NULL. */
const char *code_line_callee(const struct code_line *line);

static inline bool code_is_same_function(const struct python_frame *a,
                                         const struct python_frame *b) {
    return a->file == b->file && a->function == b->function;
}

/* The stack's outermost frame in that function, or NULL. */
const struct python_frame *code_frame_in(const struct timed_stack *stack,
                                         const struct python_frame *function);
