#include "analyzer/rules/code_place.h"

#include "analyzer/rules/python_work.h"
#include "analyzer/trace/trace.h"

#include <inttypes.h>
#include <string.h>

#define NEARLY_ALL 0.8
#define REAL_PART 0.05

struct function_sum {
    const struct python_frame *frame;
    const struct timed_stack *counted; /* So that recursion counts once. */
    size_t height;                     /* Its callers, in the first stack that has it. */
    int64_t ns;
};

const struct python_frame *code_frame_in(const struct timed_stack *stack,
                                         const struct python_frame *function) {
    for (size_t i = stack->count; i-- > 0;)
        if (code_is_same_function(&stack->stack->frames[i], function))
            return &stack->stack->frames[i];
    return NULL;
}

static void keep_if_large(struct code_place *place, const struct code_line *line) {
    if (line->ns > place->lines[0].ns) {
        place->lines[1] = place->lines[0];
        place->lines[0] = *line;
    } else if (line->ns > place->lines[1].ns) {
        place->lines[1] = *line;
    }
    if ((double)line->ns >= REAL_PART * (double)place->ns && line->frame->line > 0) {
        place->first_line = MIN(place->first_line, line->frame->line);
        place->last_line = MAX(place->last_line, line->frame->line);
    }
}

struct code_place code_place_of(const timed_stack_list *stacks,
                                const struct python_frame *function) {
    struct code_place place = {.first_line = INT64_MAX};
    struct map lines = {0};
    ARRAY_EACH (stack, *stacks) {
        const struct python_frame *frame = code_frame_in(stack, function);
        if (!frame)
            continue;
        struct code_line *line =
            memory_check(map_put(&lines, &frame->line, sizeof frame->line, sizeof *line, NULL));
        if (stack->ns > line->ns)
            *line = (struct code_line){frame, stack->stack, line->ns};
        line->ns += stack->ns;
        place.ns += stack->ns;
    }
    MAP_EACH (const struct code_line, line, &lines)
        if (line->frame)
            keep_if_large(&place, line);
    map_clear(&lines);
    return place;
}

/* Of two functions that each hold most of the time, one calls the other, and so holds no less. */
struct code_place code_place_find(const timed_stack_list *stacks, enum python_owner owner,
                                  double least_ns) {
    struct map sums = {0};
    ARRAY_EACH (stack, *stacks) {
        for (size_t i = stack->count; i-- > 0;) {
            const struct python_frame *frame = &stack->stack->frames[i];
            const char *key[] = {frame->file, frame->function};
            if (frame->owner < owner)
                continue;
            struct function_sum *sum =
                memory_check(map_put(&sums, key, sizeof key, sizeof *sum, NULL));
            if (!sum->frame)
                *sum = (struct function_sum){frame, .height = stack->stack->count - i};
            sum->ns += sum->counted == stack ? 0 : stack->ns;
            sum->counted = stack;
        }
    }
    const struct function_sum *best = NULL;
    MAP_EACH (const struct function_sum, sum, &sums)
        if ((double)sum->ns >= least_ns &&
            (!best || sum->ns < best->ns || (sum->ns == best->ns && sum->height > best->height)))
            best = sum;
    struct code_place place = best ? code_place_of(stacks, best->frame) : (struct code_place){0};
    map_clear(&sums);
    return place;
}

static const char *keep(struct text_pool *texts, char *text) {
    const char *kept = text_pool_add(texts, text);
    free(text);
    return kept;
}

const char *code_frame_text(const struct python_frame *frame, const char *callee,
                            struct text_pool *texts) {
    return keep(texts, caller_describe(frame->file, frame->line, frame->function, callee));
}

const char *code_place_lines(const struct code_place *place, struct text_pool *texts) {
    const struct python_frame *frame = place->lines[0].frame;
    if (place->first_line >= place->last_line)
        return code_frame_text(frame, NULL, texts);
    return keep(texts, memory_format("%s:%" PRId64 "-%" PRId64 " (%s)", basename(frame->file),
                                     place->first_line, place->last_line, frame->function));
}

const char *code_place_text(const struct code_place *place, struct text_pool *texts) {
    return (double)place->lines[0].ns >= NEARLY_ALL * (double)place->ns
               ? code_frame_text(place->lines[0].frame, NULL, texts)
               : code_place_lines(place, texts);
}

const char *code_line_callee(const struct code_line *line) {
    return line->frame == line->stack->own ? python_work_of(line->stack).label : NULL;
}
