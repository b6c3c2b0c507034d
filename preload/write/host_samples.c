#include "preload/write/host_samples.h"

#include "preload/base/clock.h"
#include "preload/base/descriptors.h"
#include "preload/base/phase.h"
#include "preload/base/settings.h"
#include "preload/base/worker.h"
#include "preload/call/gate.h"
#include "preload/call/threads.h"
#include "preload/origin/stacks.h"
#include "preload/queue/messages.h"
#include "preload/queue/notes.h"
#include "support/seccomp.h"

#include <stdlib.h>

#define TICK_NS (2 * NS_PER_MS)
#define SLOW_TICK_NS (10 * NS_PER_MS)   /* While no short stall could be seen. */
#define SPARSE_TICK_NS (40 * NS_PER_MS) /* And no window is open. */
#define SHORTEST_STALL_NS (500 * NS_PER_US)
/* Between the windows of sampled timing, where no rows lie on either side of a stall. */
#define SHORTEST_LONE_STALL_NS (50 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_S
#define POST_EVERY_NS (200 * NS_PER_MS)
#define STOP_PATIENCE_NS (500 * NS_PER_MS)

enum {
    SAMPLES_PER_LENGTH = 32, /* The period grows to this part of the stall so far. */
    REST_PER_WORK = 25,      /* So reading takes at most a 25th of one core. */
};

struct watched_thread {
    int32_t id;
    uint32_t beat;
    int64_t quiet_since_ns; /* The end of its last call, or soon after. */
    int64_t covered_ns;     /* Earlier samples stand for the time up to this. */
    /* Samples in a row with one stack. It is stored again as it grows. */
    struct host_sample_row open;
    int64_t posted_duration_ns;
};

static void run(void);

static struct worker worker = {.name = "warpline-stalls", .run = run};
static struct map watched; /* struct program_thread * -> struct watched_thread */
static struct stack_cache *stacks;
static atomic_bool is_between_windows;
static _Atomic int64_t opened_ns; /* Of the last window. */

static void store(const void *body, struct session *session) {
    INSERT_ROW(session, host_sample_row, body);
}

static void post(struct watched_thread *thread) {
    if (thread->open.duration_ns > thread->posted_duration_ns &&
        messages_send(store, &thread->open, sizeof thread->open))
        thread->posted_duration_ns = thread->open.duration_ns;
}

static void close_row(struct watched_thread *thread) {
    post(thread);
    thread->open = (struct host_sample_row){0};
    thread->posted_duration_ns = 0;
}

static void add_sample(struct watched_thread *thread, uint32_t stack_id, int64_t start_ns,
                       int64_t end_ns) {
    static int64_t last_id;
    struct host_sample_row *open = &thread->open;
    if (open->stack_id != stack_id || open->start_ns + open->duration_ns != start_ns) {
        close_row(thread);
        *open = ROW(host_sample_row, .id = ++last_id, .thread = thread->id, .stack_id = stack_id,
                    .start_ns = start_ns);
    }
    open->duration_ns = end_ns - open->start_ns;
    if (open->duration_ns - thread->posted_duration_ns >= POST_EVERY_NS)
        post(thread);
}

static struct watched_thread *follow(const struct program_thread *thread, int64_t now_ns) {
    uint32_t beat = thread->pulse.beat;
    struct watched_thread *known = map_put(&watched, &thread, sizeof(void *), sizeof *known, NULL);
    if (!known || (known->beat == beat && !(beat & PULSE_IN_CALL)))
        return known;
    int64_t left_ns = thread->pulse.left_ns;
    close_row(known);
    known->id = thread->id;
    known->beat = beat;
    known->quiet_since_ns = beat & PULSE_IN_CALL ? now_ns : left_ns;
    return known;
}

/* A thread of ours may ask, since it shares the writer's descriptors and not the program's. */
static bool may_read(void) {
    safe_read_trust_filter(settings_get()->tried_filters && descriptors_are_private() &&
                           seccomp_count_filters() == settings_get()->tried_filters);
    const char *obstacle = safe_read_obstacle();
    if (obstacle)
        notes_post("python", "What Python did during stalls was not sampled: %s.", obstacle);
    return !obstacle;
}

static bool is_due(const struct watched_thread *thread, int64_t since_ns, int64_t now_ns) {
    const uint32_t wanted = PULSE_HAS_LAUNCHED | PULSE_IS_COUNTED;
    int64_t shortest_ns =
        thread->beat & PULSE_IN_WINDOW ? SHORTEST_STALL_NS : SHORTEST_LONE_STALL_NS;
    int64_t period_ns = MIN((now_ns - since_ns) / SAMPLES_PER_LENGTH, LONGEST_PERIOD_NS);
    return (thread->beat & (wanted | PULSE_IN_CALL)) == wanted &&
           now_ns - MAX(since_ns, thread->covered_ns) >= MAX(period_ns, shortest_ns);
}

static void sample(const struct program_thread *thread, struct watched_thread *known,
                   int64_t since_ns, int64_t now_ns) {
    int64_t start_ns = MAX(since_ns, known->covered_ns);
    known->covered_ns = now_ns;
    struct stack_parts parts = {
        .python_id = stacks_read_python(stacks, pulse_python_thread(&thread->pulse))};
    /* Otherwise the stall ended while it was being read. */
    uint32_t id = thread->pulse.beat == known->beat ? stacks_combine(stacks, &parts) : 0;
    if (id)
        add_sample(known, id, start_ns, now_ns);
}

struct recent_calls {
    int64_t in_window_ns, backward_ns; /* When the last of each kind returned. */
};

static struct recent_calls follow_all(int64_t now_ns) {
    static struct recent_calls recent;
    for (const struct program_thread *thread = threads_first(); thread; thread = thread->next) {
        const struct watched_thread *known = follow(thread, now_ns);
        if (known && known->beat & PULSE_IN_WINDOW)
            recent.in_window_ns = MAX(recent.in_window_ns, known->quiet_since_ns);
        if (known && known->beat & PULSE_IS_BACKWARD)
            recent.backward_ns = MAX(recent.backward_ns, known->quiet_since_ns);
    }
    return recent;
}

/* Returns how long to sleep, or -1 if there can be no more samples. */
static int64_t tick(void) {
    int64_t now_ns = clock_now_ns(), cpu_ns = 0;
    int64_t calm_tick_ns = is_between_windows ? SPARSE_TICK_NS : SLOW_TICK_NS;
    struct recent_calls recent = follow_all(now_ns);
    MAP_EACH (struct watched_thread, known, &watched) {
        const struct program_thread *thread = *(struct program_thread *const *)map_key(known);
        /* A thread that waits in `backward()` has another making its calls. */
        int64_t since_ns = known->beat & PULSE_IS_BACKWARD
                               ? known->quiet_since_ns
                               : MAX(known->quiet_since_ns, recent.backward_ns);
        int64_t until_stall_ns = since_ns + SHORTEST_LONE_STALL_NS - now_ns;
        if (until_stall_ns > 0)
            calm_tick_ns = MIN(calm_tick_ns, until_stall_ns);
        if (!is_due(known, since_ns, now_ns) || !thread->pulse.state || !gate_is_open())
            continue;
        if (!cpu_ns) {
            calm_tick_ns = MIN(calm_tick_ns, SLOW_TICK_NS);
            cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
            if (!may_read())
                return -1;
        }
        sample(thread, known, since_ns, now_ns);
    }
    int64_t work_ns = cpu_ns ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns : 0;
    bool is_calm = now_ns - MAX(recent.in_window_ns, opened_ns) > SHORTEST_LONE_STALL_NS;
    return MAX(is_calm ? calm_tick_ns : TICK_NS, work_ns * REST_PER_WORK);
}

static void run(void) {
    stacks = stacks_create_cache();
    for (int64_t sleep_ns = 0; stacks && sleep_ns >= 0 && worker_sleep(&worker, sleep_ns);)
        sleep_ns = tick();
    MAP_EACH (struct watched_thread, known, &watched)
        close_row(known);
}

void host_samples_start(void) {
    static bool has_tried;
    if (has_tried || !python_interpreter_get() || phase_get() != PHASE_RUNNING ||
        settings_get()->timing == TIMING_OFF)
        return;
    has_tried = true;
    worker_start(&worker);
}

void host_samples_set_sparse(bool is_sparse) {
    if (!atomic_exchange(&is_between_windows, is_sparse) || is_sparse)
        return;
    opened_ns = clock_now_ns();
    worker_wake(&worker);
}

void host_samples_stop(void) {
    worker_stop(&worker, STOP_PATIENCE_NS);
}
