#include "preload/call/pytorch/emitted.h"

#include "preload/call/annotations.h"
#include "preload/call/gate.h"
#include "preload/call/pytorch/observer.h"
#include "preload/call/pytorch/pytorch_thread.h"
#include "preload/call/pytorch/user_ranges.h"
#include "preload/origin/pytorch/forward_links.h"
#include "preload/origin/ranges.h"
#include "support/pytorch/emit_nvtx.h"
#include "support/text_cut.h"

int emitted_depth(const struct program_thread *thread) {
    return thread->pytorch ? thread->pytorch->emitted_count : 0;
}

/* The names do not say which thread made a node, so it is taken to be the one that called
 * `backward`. That does not hold for a pass inside a node. */
static uint32_t find_forward(struct program_thread *thread, const struct open_operator *node,
                             int64_t sequence) {
    for (const struct open_operator *outer = thread->pytorch->operators.items; outer < node;
         outer++)
        if (outer->role >= OPERATOR_NODE)
            return 0;
    const struct backward_caller *caller = thread->as_caller;
    if (!caller) {
        ranges_follow_caller(thread->ranges);
        caller = ranges_caller(thread->ranges);
    }
    return caller ? forward_links_find((uintptr_t)caller, sequence) : 0;
}

/* An operator has the number that the next node will get, so the last one with a number made it. */
static void open_operator(struct program_thread *thread, const void *key, const char *name,
                          const char *fields) {
    int64_t sequence = emit_nvtx_sequence(fields);
    enum operator_role role = pytorch_operator_role(name, sequence >= 0);
    if (role < OPERATOR_NODE && sequence >= 0 && thread->as_caller && gate_decide().has_row)
        forward_links_add((uintptr_t)thread->as_caller, sequence,
                          stacks_capture_python(thread->stacks));
    struct open_operator *opened =
        open_operators_open(&thread->pytorch->operators, key, role, name, sequence >= 0);
    if (!opened)
        return;
    size_t length = 0;
    const char *sizes = emit_nvtx_sizes(fields, &length);
    if (sizes && length < SHAPES_SIZE)
        *(char *)mempcpy(opened->shapes, sizes, length) = '\0';
    if (role == OPERATOR_NODE)
        opened->forward_id = find_forward(thread, opened, sequence);
}

bool emitted_push(struct program_thread *thread, const char *name) {
    const char *fields = name ? emit_nvtx_fields(name) : "";
    if (!*fields || emitted_depth(thread) == MAX_EMITTED)
        return false;
    char plain[RANGE_NAME_SIZE];
    size_t length = MIN((size_t)(fields - name), text_cut_length(name, sizeof plain - 1));
    *(char *)mempcpy(plain, name, length) = '\0';
    bool is_repeat = user_ranges_claim_latest(thread, plain);
    struct pytorch_thread *own =
        is_repeat || emit_nvtx_is_operator(plain, fields) ? pytorch_thread_get(thread) : NULL;
    if (!own)
        return false;
    struct emitted_range *emitted = &own->emitted[own->emitted_count++];
    *emitted = (struct emitted_range){.outer_depth = ranges_depth(thread->ranges, 0)};
    if (is_repeat)
        return true;
    emitted->range = annotations_begin_operator(thread, plain);
    if (!observer_generation())
        open_operator(thread, emitted, plain, fields);
    return true;
}

static void close_innermost(struct program_thread *thread) {
    struct pytorch_thread *own = thread->pytorch;
    struct emitted_range *emitted = &own->emitted[--own->emitted_count];
    struct open_operator *closed = open_operators_find(&own->operators, emitted);
    if (closed)
        open_operators_close(&own->operators, closed);
    annotations_end_operator(thread, &emitted->range);
}

bool emitted_pop(struct program_thread *thread) {
    int count = emitted_depth(thread);
    if (!count || thread->pytorch->emitted[count - 1].outer_depth < ranges_depth(thread->ranges, 0))
        return false;
    close_innermost(thread);
    return true;
}

void emitted_close_all(struct program_thread *thread) {
    while (emitted_depth(thread))
        close_innermost(thread);
}
