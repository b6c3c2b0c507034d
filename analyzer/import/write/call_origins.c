#include "analyzer/import/write/call_origins.h"

#include "analyzer/import/write/stack_rows.h"

/* Events that never end would nest without end. Past this depth, inner ones are ignored. */
enum { MOST_DEPTH = 512, MOST_FORWARD_OPERATORS = 1 << 18 };

/* What the CUDA calls in an operator are put down to. */
struct operator_call {
    int64_t number, name_id, shapes_id, forward_stack_id;
    bool is_backward;
    bool builds_graph;    /* It is forward work inside a node, or part of such work. */
    bool hides_operators; /* Its node has the work of those that build no graph. */
};

struct open_operator {
    int64_t end_ns, number;
    enum operator_role role;
    bool is_dispatched;    /* It is one of the dispatcher's, or inside one with no node between. */
    bool last_built_graph; /* That holds for the latest operator directly in it. */
    bool is_evaluated;     /* A node in the engine's event for it, with which it shares its call. */
    struct operator_call call;
};

struct open_library_call {
    int64_t end_ns, number, signature_id, sequence;
    int64_t operator_number; /* Of the innermost operator at its start. */
};

struct forward_operator {
    struct thread_origin *thread;
    int64_t stack_id;
    bool is_ambiguous; /* Each thread has its own sequence, so two can use one number. */
};

static struct open_operator *innermost_operator(struct thread_origin *thread, int64_t now_ns) {
    while (thread->operators.count &&
           thread->operators.items[thread->operators.count - 1].end_ns <= now_ns)
        thread->operators.count--;
    return thread->operators.count ? &thread->operators.items[thread->operators.count - 1] : NULL;
}

/* An operator inside a library call, such as a copy that makes an input contiguous, is not part of
 * it. */
static const struct open_library_call *current_library_call(struct thread_origin *thread,
                                                            int64_t now_ns) {
    const struct open_operator *inner = innermost_operator(thread, now_ns);
    for (; thread->library_calls.count; thread->library_calls.count--) {
        const struct open_library_call *call =
            &thread->library_calls.items[thread->library_calls.count - 1];
        if (call->end_ns > now_ns)
            return call->operator_number == (inner ? inner->number : 0) ? call : NULL;
    }
    return NULL;
}

/* The thread that called `backward`, which waits while one of autograd's own does the work. */
static struct python_thread *waiting_thread(struct call_origins *origins,
                                            const struct thread_origin *thread, int64_t now_ns) {
    struct thread_origin *forward = origins->forward_thread;
    if (!thread->is_autograd)
        return NULL;
    if (forward && python_thread_has_frames(origins->conversion, &forward->python, now_ns))
        return &forward->python;
    return &origins->main_thread->python;
}

static int64_t python_stack(struct call_origins *origins, struct thread_origin *thread,
                            int64_t now_ns) {
    return python_thread_stack(origins->conversion, &thread->python,
                               waiting_thread(origins, thread, now_ns), now_ns);
}

static bool can_link(const struct call_origins *origins) {
    return origins->conversion->staging->has_frames && origins->conversion->staging->has_backward;
}

/* Operators carry the number that the next node will get, so the last one with a number made it. */
static void note_forward(struct call_origins *origins, struct map *map, int64_t key,
                         struct thread_origin *thread, int64_t now_ns) {
    if (key == UNKNOWN || !can_link(origins))
        return;
    if (map_count(map) >= MOST_FORWARD_OPERATORS)
        map_remove(map, map_first(map));
    struct forward_operator *forward =
        memory_check(map_put(map, &key, sizeof key, sizeof *forward, NULL));
    int64_t stack_id = python_stack(origins, thread, now_ns);
    if (forward->thread && forward->thread != thread && forward->stack_id != stack_id)
        forward->is_ambiguous = true;
    forward->thread = thread;
    forward->stack_id = stack_id;
}

static void link_forward(struct call_origins *origins, const struct map *map, int64_t key,
                         struct operator_call *node) {
    const struct forward_operator *forward = map_get(map, &key, sizeof key);
    if (!forward || forward->is_ambiguous)
        return;
    node->forward_stack_id = forward->stack_id;
    if (!forward->thread->is_autograd)
        origins->forward_thread = forward->thread;
}

/* Where times are coarse, the node's first operators may have opened before its link is seen. */
static void follow_link(struct call_origins *origins, struct thread_origin *thread,
                        const struct host_event_row *link) {
    struct open_operator *inner = innermost_operator(thread, link->start_ns), *node = inner;
    if (!inner)
        return;
    while (node > thread->operators.items && (node->role < OPERATOR_NODE || node->is_evaluated))
        node--;
    for (struct open_operator *open = node; node->role >= OPERATOR_NODE && open <= inner; open++)
        link_forward(origins, &origins->by_link, link->correlation, &open->call);
}

static struct operator_call begin_node(struct call_origins *origins,
                                       const struct host_event_row *event, int64_t number) {
    const char *name = staging_text(origins->conversion->staging, event->name_id);
    struct operator_call call = {number, event->name_id, event->detail_id, .is_backward = true,
                                 .hides_operators = !pytorch_is_wrapper_node(name)};
    link_forward(origins, &origins->by_sequence, event->sequence, &call);
    return call;
}

static void open_inner(struct call_origins *origins, struct open_operator *outer,
                       struct open_operator *open, const struct host_event_row *event) {
    bool is_implementation = outer && outer->is_dispatched;
    open->is_dispatched = is_implementation || open->role == OPERATOR_DISPATCHED;
    if (is_implementation)
        return;
    if (outer && open->call.is_backward && !open->call.builds_graph)
        outer->last_built_graph = open->call.builds_graph =
            pytorch_builds_graph(staging_text(origins->conversion->staging, event->name_id),
                                 event->sequence != UNKNOWN, outer->last_built_graph);
    if (open->call.hides_operators && !open->call.builds_graph)
        return;
    open->call.number = open->number;
    open->call.name_id = event->name_id;
    open->call.shapes_id = event->detail_id;
}

static void open_operator(struct call_origins *origins, struct thread_origin *thread,
                          const struct host_event_row *event) {
    struct open_operator *outer = innermost_operator(thread, event->start_ns);
    struct open_operator open = {conversion_end_ns(event), ++origins->last_number,
                                 (enum operator_role)event->role,
                                 .call = outer ? outer->call : (struct operator_call){0}};
    if (!thread->has_operators)
        thread->is_autograd = open.role >= OPERATOR_NODE && thread != origins->main_thread;
    thread->has_operators = true;
    if (event->frames_id)
        python_thread_open(origins->conversion, &thread->python, event);
    if (open.role == OPERATOR_NODE && outer && outer->role == OPERATOR_EVALUATION) {
        open.is_evaluated = true;
        open.call.shapes_id = outer->call.shapes_id = event->detail_id;
    } else if (open.role >= OPERATOR_NODE) {
        open.call = begin_node(origins, event, open.number);
    } else {
        open_inner(origins, outer, &open, event);
    }
    if (open.role < OPERATOR_NODE)
        note_forward(origins, &origins->by_sequence, event->sequence, thread, event->start_ns);
    if (thread->operators.count < MOST_DEPTH)
        ARRAY_PUSH(thread->operators, open);
}

/* One collective can be described twice, one event inside the other. The one with a size counts. */
static void open_library_call(struct call_origins *origins, struct thread_origin *thread,
                              const struct host_event_row *event) {
    const struct open_library_call *outer = current_library_call(thread, event->start_ns);
    const struct open_operator *inner = innermost_operator(thread, event->start_ns);
    struct staging *staging = origins->conversion->staging;
    if (outer && (staging_signature(staging, outer->signature_id)->bytes != UNKNOWN ||
                  staging_signature(staging, event->detail_id)->bytes == UNKNOWN))
        return;
    if (thread->library_calls.count < MOST_DEPTH)
        ARRAY_PUSH(thread->library_calls,
                   (struct open_library_call){conversion_end_ns(event), ++origins->last_number,
                                              event->detail_id, event->sequence,
                                              inner ? inner->number : 0});
}

void call_origins_open(struct call_origins *origins, struct thread_origin *thread,
                       const struct host_event_row *event) {
    if (event->kind == HOST_FUNCTION)
        python_thread_open(origins->conversion, &thread->python, event);
    else if (event->kind == HOST_OPERATOR)
        open_operator(origins, thread, event);
    else if (event->kind == HOST_LIBRARY_CALL)
        open_library_call(origins, thread, event);
    else if (event->kind == HOST_FORWARD_LINK)
        note_forward(origins, &origins->by_link, event->correlation, thread, event->start_ns);
    else
        follow_link(origins, thread, event);
}

void call_origins_attribute(struct call_origins *origins, struct thread_origin *thread,
                            const struct host_event_row *call, struct attributed_call_row *row) {
    struct conversion *conversion = origins->conversion;
    python_thread_see_call(conversion, &thread->python, call);
    const struct open_operator *inner = innermost_operator(thread, call->start_ns);
    struct operator_call within = inner ? inner->call : (struct operator_call){0};
    if (call->operator_id || call->is_backward)
        within = (struct operator_call){.name_id = call->operator_id,
                                        .shapes_id = call->detail_id,
                                        .is_backward = call->is_backward};
    if (within.builds_graph &&
        python_thread_has_frames(conversion, &thread->python, call->start_ns))
        within.forward_stack_id =
            python_thread_stack(conversion, &thread->python, NULL, call->start_ns);
    const struct stack_parts parts = {
        .api_id = call->name_id,
        .python_stack_id = call->frames_id ? stack_rows_listed_frames(conversion, call->frames_id)
                                           : python_stack(origins, thread, call->start_ns),
        .forward_stack_id = call->frames_id ? 0 : within.forward_stack_id,
        .operator_id = within.name_id,
        .shapes_id = within.shapes_id,
        .is_backward = within.is_backward || thread->is_autograd,
    };
    row->stack_id = stack_rows_store(conversion, &parts);
    row->operator_call = within.number;
    const struct open_library_call *library = current_library_call(thread, call->start_ns);
    if (library) {
        row->library_call = library->number;
        row->signature_id = library->signature_id;
        row->sequence = library->sequence;
    }
}

void call_origins_end_thread(struct call_origins *origins, struct thread_origin *thread) {
    python_thread_end(origins->conversion, &thread->python);
    ARRAY_FREE(thread->operators);
    ARRAY_FREE(thread->library_calls);
}

void call_origins_clear(struct call_origins *origins) {
    map_clear(&origins->by_sequence);
    map_clear(&origins->by_link);
}
