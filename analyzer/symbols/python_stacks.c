#include "analyzer/symbols/python_stacks.h"

#include "analyzer/symbols/python_stacks.sql.h"
#include "support/array.h"

#include <string.h>

/* The text is its key. */
struct name {
    bool has_owner;
    enum python_owner owner;
};

static struct name *name_of(struct python_stacks *reader, int64_t id) {
    struct name **name = memory_check(map_put(&reader->names, &id, sizeof id, sizeof *name, NULL));
    if (*name)
        return *name;
    sqlite3_stmt *row = session_query(reader->session, SQL_TEXT_OF_NAME, VALUES(value_integer(id)));
    const char *text = session_step(reader->session, row) ? column_text(row, 0) : NULL;
    text = text ? text : "";
    *name = memory_check(map_put(&reader->texts, text, strlen(text), sizeof **name, NULL));
    sqlite3_reset(row);
    return *name;
}

static struct python_frame frame_of(struct python_stacks *reader, sqlite3_stmt *row) {
    struct name *file = name_of(reader, column_integer(row, 0));
    if (!file->has_owner)
        *file = (struct name){true, python_code_owner(map_key(file))};
    int64_t line = column_integer(row, 2);
    return (struct python_frame){map_key(file), map_key(name_of(reader, column_integer(row, 1))),
                                 line > 0 ? line : UNKNOWN, file->owner};
}

/* The outermost frame says how the program was started, which settles two cases that a path alone
 * does not: "<string>" is the user's under `python -c`, and bin/vllm is its package's. */
static void judge_by_start(struct python_stack *stack) {
    struct python_frame *first = &stack->frames[stack->count - 1];
    const struct python_frame *second = stack->count > 1 ? first - 1 : NULL;
    if (strcmp(first->file, "<string>") == 0 &&
        !(second && python_code_is_in(second->file, "multiprocessing/"))) {
        for (size_t i = stack->count; i-- > 0;) {
            struct python_frame *frame = &stack->frames[i];
            /* A library's generated code has that name too. */
            if (frame->file == first->file && (frame == first || frame[1].owner == PYTHON_USER ||
                                               strcmp(frame->function, "forward") == 0))
                frame->owner = PYTHON_USER;
        }
    } else if (second && second->owner == PYTHON_PACKAGE && !strchr(basename(first->file), '.') &&
               python_code_is_in(first->file, "bin/")) {
        first->owner = PYTHON_PACKAGE;
    }
}

static void find_own_frames(struct python_stack *stack) {
    const struct python_frame *package = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        const struct python_frame *frame = &stack->frames[i];
        if (frame->owner == PYTHON_USER) {
            stack->own = frame;
            stack->package = package;
            return;
        }
        if (frame->owner == PYTHON_PACKAGE && !package)
            package = frame;
    }
    stack->own = package;
}

static struct python_stack *read_stack(struct python_stacks *reader, int64_t id) {
    ARRAY(struct python_frame) frames = {0};
    sqlite3_stmt *row =
        session_query(reader->session, SQL_FRAMES_OF_PYTHON_STACK, VALUES(value_id(id)));
    while (session_step(reader->session, row))
        ARRAY_PUSH(frames, frame_of(reader, row));
    struct python_stack *stack =
        memory_zeroed(1, sizeof *stack + frames.count * sizeof *frames.items);
    ARRAY_EACH (frame, frames)
        stack->frames[stack->count++] = *frame;
    ARRAY_FREE(frames);
    if (stack->count)
        judge_by_start(stack);
    find_own_frames(stack);
    return stack;
}

const struct python_stack *python_stacks_get(struct python_stacks *reader, int64_t id) {
    struct python_stack **stack =
        memory_check(map_put(&reader->stacks, &id, sizeof id, sizeof *stack, NULL));
    if (!*stack)
        *stack = read_stack(reader, id);
    return *stack;
}

const struct python_stack *python_stacks_of_call(struct python_stacks *reader, int64_t stack_id) {
    const struct python_stack **stack =
        memory_check(map_put(&reader->calls, &stack_id, sizeof stack_id, sizeof(void *), NULL));
    if (!*stack)
        *stack = python_stacks_get(
            reader, session_run(reader->session, SQL_PYTHON_PART, VALUES(value_id(stack_id))));
    return *stack;
}

void python_stacks_clear(struct python_stacks *reader) {
    map_clear(&reader->calls);
    MAP_EACH (struct python_stack *, stack, &reader->stacks)
        free(*stack);
    map_clear(&reader->stacks);
    map_clear(&reader->names);
    map_clear(&reader->texts);
}
