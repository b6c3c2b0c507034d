#include "preload/call/pytorch/observer.h"

#include "preload/base/clock.h"
#include "preload/base/hot.h"
#include "preload/base/loaded_object.h"
#include "preload/base/phase.h"
#include "preload/base/settings.h"
#include "preload/call/gate.h"
#include "preload/call/pytorch/pytorch_thread.h"
#include "preload/call/pytorch/user_ranges.h"
#include "preload/call/threads.h"
#include "preload/origin/pytorch/forward_links.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#define TURN_PATIENCE_NS NS_PER_S

enum {
    MAX_DOUBTS = 64,   /* Ends the doubt where the Python stack never changes, or there is none. */
    MAX_LINKED = 4096, /* Of the nodes that one operator makes. */
};

/* Most of the cost is PyTorch's own work for an observer, which cannot be timed from inside it. It
 * is estimated from the time of an empty record, and from our own, which grows with cache misses as
 * that work does. tests/bench/bench_operators.py compares the result with the truth. */
enum { COST_IN_EMPTY_RECORDS = 3, COST_IN_OWN_TIMES = 6, MAX_USUAL_NS = 2000 };

HOT_DATA _Atomic enum observer_state observer_state;
_Atomic uint32_t observer_switches;

static atomic_bool is_busy; /* One thread at a time searches, switches, forks or exits. */
static atomic_bool is_search_over;
static uint64_t handle, ranges_handle, searched_loads;
static uint32_t trusted_generation; /* It began while no operator was open. */
static int64_t dispatch_ns;
static _Thread_local bool has_turn_for_fork;

static void begin_generation(struct pytorch_thread *own, uint32_t generation) {
    own->generation = generation;
    own->operators.count = 0;
    own->doubts_left = generation == trusted_generation ? 0 : MAX_DOUBTS;
    own->doubted_stack = 0;
}

/* The operator that went unseen has ended once Python has moved on, or the engine takes a node. */
static bool is_doubted(struct program_thread *thread, enum operator_role role) {
    struct pytorch_thread *own = thread->pytorch;
    uint32_t stack_id = thread->as_caller ? stacks_capture_python(thread->stacks) : 0;
    bool has_moved_on = own->doubted_stack && stack_id != own->doubted_stack;
    own->doubted_stack = stack_id;
    own->doubts_left = has_moved_on || role >= OPERATOR_NODE ? 0 : own->doubts_left - 1;
    return own->doubts_left > 0;
}

static void link_nodes(struct program_thread *thread, const struct pytorch_record *record,
                       int64_t first, int64_t end) {
    uint32_t stack_id = end > first ? stacks_capture_python(thread->stacks) : 0;
    for (int64_t sequence = first; stack_id && sequence < MIN(end, first + MAX_LINKED); sequence++)
        forward_links_add(pytorch_thread_of(record), sequence, stack_id);
}

static enum operator_role role_of(const struct pytorch_record *record, const char *name) {
    if (pytorch_scope_of(record) == SCOPE_BACKWARD)
        return OPERATOR_NODE;
    enum operator_role role = pytorch_operator_role(name, false);
    return role == OPERATOR_NODE ? OPERATOR_OTHER : role;
}

static void open_record(struct program_thread *thread, const struct pytorch_record *record) {
    struct pytorch_thread *own = thread->pytorch;
    if (own->generation != observer_generation())
        begin_generation(own, observer_generation());
    if ((open_operators_is_dispatching(&own->operators) &&
         pytorch_scope_of(record) == SCOPE_FUNCTION) ||
        pytorch_is_async(record))
        return;
    const char *name = pytorch.name(record);
    enum operator_role role = role_of(record, name);
    int64_t sequence = pytorch_sequence_of(record);
    struct open_operator *opened =
        open_operators_open(&own->operators, record, role, name, sequence >= 0);
    if (!opened)
        return;
    opened->is_doubted = own->doubts_left && is_doubted(thread, role);
    if (!opened->is_hidden)
        shapes_read(record, opened->shapes);
    if (role == OPERATOR_NODE)
        opened->forward_id = forward_links_find(pytorch_forward_thread_of(record), sequence);
    else if (role == OPERATOR_DISPATCHED)
        opened->first_sequence = (int64_t)pytorch.next_sequence();
    else if (role == OPERATOR_OTHER &&
             sequence >= 0) /* An autograd.Function makes its node at once. */
        link_nodes(thread, record, sequence, sequence + 1);
}

/* Only an operator's end shows which nodes it made, if any. Its Python stack is still the same. */
static void close_record(struct program_thread *thread, const struct pytorch_record *record) {
    struct open_operators *open = &thread->pytorch->operators;
    struct open_operator *closed = open_operators_find(open, record);
    if (!closed)
        return;
    if (closed->role == OPERATOR_DISPATCHED)
        link_nodes(thread, record, closed->first_sequence, (int64_t)pytorch.next_sequence());
    open_operators_close(open, closed);
}

typedef void record_handler(struct program_thread *thread, const struct pytorch_record *record);

/* A program may run operators for long with no launch, so this also notices a window's end. */
static void handle_timed(record_handler *handle_record, struct program_thread *thread,
                         const struct pytorch_record *record) {
    thread->pytorch->unmeasured = 0;
    int64_t start_ns = clock_now_ns();
    handle_record(thread, record);
    int64_t end_ns = clock_now_ns();
    int64_t own_ns = MAX(end_ns - start_ns - (clock_now_ns() - end_ns), 0);
    /* A long delay was a new stack or a lost core, and stands for no other call. */
    int64_t usual_ns = COST_IN_OWN_TIMES * MIN(own_ns, MAX_USUAL_NS) + dispatch_ns / 2;
    cost_meter_add_between_calls(&thread->cost, COST_MEASURED_ONE_IN * usual_ns);
    if (!observer_is_wanted(gate_decide().has_row))
        observer_switch(false);
}

static inline void handle_on_this_thread(record_handler *handle_record,
                                         const struct pytorch_record *record) {
    struct program_thread *thread = phase_is_disabled() ? NULL : threads_current();
    if (!thread || !(thread->pytorch || pytorch_thread_get(thread)))
        return;
    if (++thread->pytorch->unmeasured < COST_MEASURED_ONE_IN)
        handle_record(thread, record);
    else
        handle_timed(handle_record, thread, record);
}

static void on_start(const struct pytorch_record *record) {
    handle_on_this_thread(open_record, record);
}

static void on_end(const struct pytorch_record *record) {
    handle_on_this_thread(close_record, record);
}

PYTORCH_START_FUNCTION(observer_start_entry, on_start);

static void add_observer(void) {
    handle = pytorch_observe((struct pytorch_observer){
        .start = (void (*)(void))observer_start_entry,
        .end = on_end,
        .scopes = 1 << SCOPE_FUNCTION | 1 << SCOPE_BACKWARD,
        .needs_inputs = true,
    });
}

/* PyTorch prints a warning for a handle that it does not have, and a program can clear all
 * observers.
 */
static void remove_observer(uint64_t *own) {
    if (*own && pytorch.has_observers())
        pytorch.remove(*own);
    *own = 0;
}

/* An observer that is merely disabled still slows the backward pass. What other threads note during
 * the change is out of date as well. */
static void set_state(enum observer_state state) {
    observer_switches++;
    if (state == OBSERVER_ON)
        add_observer();
    else
        remove_observer(&handle);
    observer_switches++;
    observer_state = state;
}

/* If this thread is in an operator, the switch came from inside it, at this Python stack. */
static void doubt_own_position(void) {
    struct program_thread *thread = threads_own;
    if (!thread || !thread->as_caller || !pytorch_thread_get(thread))
        return;
    begin_generation(thread->pytorch, observer_generation());
    thread->pytorch->doubted_stack = stacks_capture_python(thread->stacks);
}

void observer_switch(bool on) {
    if (phase_get() != PHASE_RUNNING || atomic_exchange(&is_busy, true))
        return;
    bool changes = observer_state == (on ? OBSERVER_OFF : OBSERVER_ON);
    if (changes)
        set_state(on ? OBSERVER_ON : OBSERVER_OFF);
    is_busy = false;
    if (changes && on)
        doubt_own_position();
}

/* Whoever is busy may be waiting for the loader, which this thread may hold. */
static bool wait_for_turn(void) {
    int64_t deadline_ns = clock_now_ns() + TURN_PATIENCE_NS;
    while (atomic_exchange(&is_busy, true)) {
        if (clock_now_ns() > deadline_ns)
            return false;
        sched_yield();
    }
    return true;
}

/* A child hangs if it needs PyTorch's lock and another thread held that at the fork. After a switch
 * every thread takes the lock, so there is none around a fork, and the observer stays as it is in
 * the child. */
static void before_fork(void) {
    has_turn_for_fork = phase_get() == PHASE_RUNNING && wait_for_turn();
    if (has_turn_for_fork)
        pytorch_catch_up();
}

static void after_fork_in_parent(void) {
    if (has_turn_for_fork)
        is_busy = false;
}

/* PyTorch frees its list of observers in an earlier-added exit handler. A thread that runs an
 * operator after that may still copy the list, which is harmless only if it is empty. */
static void stop_observing(void) {
    if (phase_is_disabled() || !wait_for_turn())
        return;
    observer_switches++;
    observer_state = OBSERVER_UNUSED;
    remove_observer(&handle);
    remove_observer(&ranges_handle);
    is_busy = false;
}

static void start_observing(bool is_cuda_starting) {
    const struct settings *settings = settings_get();
    ranges_handle = user_ranges_observe();
    pthread_atfork(before_fork, after_fork_in_parent, NULL);
    atexit(stop_observing);
    if (settings->timing == TIMING_OFF || settings->no_stacks)
        return;
    dispatch_ns = COST_IN_EMPTY_RECORDS * pytorch_time_record_ns();
    trusted_generation = is_cuda_starting ? 1 : UINT32_MAX;
    observer_switches = 1;
    add_observer();
    observer_state = OBSERVER_ON;
}

void observer_look_for_pytorch(bool is_cuda_starting) {
    if (is_search_over || settings_get()->no_python || phase_get() != PHASE_RUNNING ||
        atomic_exchange(&is_busy, true))
        return;
    int errno_before = errno;
    uint64_t loads = loaded_objects_count().loads;
    enum pytorch_support support = loads == searched_loads ? PYTORCH_ABSENT : pytorch_search();
    searched_loads = loads;
    is_search_over = support != PYTORCH_ABSENT;
    if (support == PYTORCH_USABLE)
        start_observing(is_cuda_starting);
    errno = errno_before;
    is_busy = false;
}

int observer_current_pass(void) {
    return observer_is_used() ? pytorch.current_pass() : -1;
}
