#include "preload/call/pytorch/pytorch_thread.h"

#include "preload/call/pytorch/emitted.h"
#include "preload/call/pytorch/observer.h"
#include "preload/origin/python/python_stacks.h"
#include "preload/origin/ranges.h"

#include <stdlib.h>

struct pytorch_thread *pytorch_thread_get(struct program_thread *thread) {
    if (!thread->pytorch)
        thread->pytorch = calloc(1, sizeof *thread->pytorch);
    return thread->pytorch;
}

/* NULL if the thread has none that can be believed. */
static struct open_operators *operators_of(struct program_thread *thread) {
    struct pytorch_thread *own = thread->pytorch;
    return own && own->generation == observer_generation() ? &own->operators : NULL;
}

static void show_python_thread(struct backward_caller *caller) {
    struct python_thread own = python_stacks_own_thread();
    atomic_store_explicit(&caller->python_state, own.state, memory_order_relaxed);
    atomic_store_explicit(&caller->handle, own.handle, memory_order_relaxed);
}

/* The caller waits, so its stack is read once for each pass. A pass that runs inside a node's
 * Python code has a number of its own, but the same caller. */
static uint32_t read_caller(struct program_thread *thread, bool is_in_python) {
    const struct backward_caller *caller = ranges_caller(thread->ranges);
    struct pytorch_thread *own = caller && caller->python_state ? pytorch_thread_get(thread) : NULL;
    if (!own)
        return 0;
    uint32_t calls = caller->calls;
    int pass = is_in_python ? own->waiting.pass : observer_current_pass();
    if (own->waiting.caller != caller || own->waiting.calls != calls || own->waiting.pass != pass) {
        own->waiting.caller = caller;
        own->waiting.calls = calls;
        own->waiting.pass = pass;
        own->waiting.stack_id = stacks_read_python(
            thread->stacks, (struct python_thread){caller->python_state, caller->handle});
    }
    return own->waiting.stack_id;
}

static void add_operator(struct open_operator *current, struct stack_parts *parts) {
    if (*current->shapes && !current->has_admitted_shapes && !shapes_admit(current->shapes))
        *current->shapes = '\0';
    current->has_admitted_shapes = *current->shapes;
    parts->operator_name = current->name;
    parts->shapes = *current->shapes ? current->shapes : NULL;
}

/* A backward thread's own frames are those of a hook, a `backward` method or a checkpoint. They
 * stand in for a forward stack that is not known. */
static void complete_on_backward_thread(struct program_thread *thread, struct stack_parts *parts) {
    uint32_t own_id = parts->python_id;
    if (!parts->forward_id)
        parts->forward_id = own_id;
    parts->python_id = read_caller(thread, own_id);
    parts->is_backward |= parts->python_id || parts->forward_id;
}

void pytorch_thread_complete(struct program_thread *thread, struct stack_parts *parts) {
    if (!parts->native_id && !parts->python_id)
        return;
    struct open_operators *open = operators_of(thread);
    struct open_operator *current = open ? open_operators_current(open) : NULL;
    const struct open_operator *node = open ? open_operators_node(open) : NULL;
    if (current)
        add_operator(current, parts);
    if (node) {
        parts->forward_id = node->forward_id;
        parts->is_backward = true;
    }
    if (node && parts->python_id && open_operators_is_recomputing(open))
        parts->forward_id = parts->python_id;
    if (!thread->as_caller)
        complete_on_backward_thread(thread, parts);
    else if (parts->python_id)
        show_python_thread(thread->as_caller);
}

bool pytorch_thread_claim_operator(struct program_thread *thread) {
    struct open_operators *open = operators_of(thread);
    struct open_operator *current = open ? open_operators_current(open) : NULL;
    if (!current || current->has_work)
        return false;
    current->has_work = true;
    return true;
}

void pytorch_thread_end(struct program_thread *thread) {
    emitted_close_all(thread);
    free(thread->pytorch);
    thread->pytorch = NULL;
}
