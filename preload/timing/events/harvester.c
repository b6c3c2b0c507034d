#include "preload/timing/events/harvester.h"

#include "preload/base/clock.h"
#include "preload/base/driver.h"
#include "preload/base/lock.h"
#include "preload/base/settings.h"
#include "preload/base/warnings.h"
#include "preload/base/worker.h"
#include "preload/cuda/contexts.h"
#include "preload/cuda/devices.h"
#include "preload/cuda/streams.h"
#include "preload/queue/inbox.h"
#include "preload/queue/notes.h"
#include "preload/queue/tallies.h"
#include "preload/timing/events/device_clock.h"
#include "support/map.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

#define BUSY_POLL_NS (2 * NS_PER_MS)
#define IDLE_POLL_NS (10 * NS_PER_MS)
#define SPARSE_POLL_NS (80 * NS_PER_MS)
#define DRAINING_POLL_NS (200 * NS_PER_US)
#define SLOWEST_POLL_NS (200 * NS_PER_MS)
#define BACKLOG_NS (100 * NS_PER_US)
#define GIVE_WAY_NS (20 * NS_PER_US)
#define STOP_TIMEOUT_NS (500 * NS_PER_MS)

enum { MAX_STRIDE = 64, MAX_REFUSALS = 8 };

struct timed_context {
    struct harvester *harvester;
    struct cuda_context *context;
    struct event_pool pool;
    _Atomic uint32_t anchor_event;
    _Atomic uint64_t busy_pass; /* The last pass that left some of its operations unfinished. */

    /* Only the harvester touches these. */
    struct device_clock clock;
    bool was_refused;
};

/* One for each device, since asking for a time can block for good on one that has hung. */
struct harvester {
    struct worker worker;
    atomic_bool is_wanted, has_failed;
    struct device_inbox *_Atomic first_inbox;
    struct inbox retired;
    _Atomic uint64_t passes_done, busy_pass;
    struct harvest_queue *active; /* Only its thread touches it. */
};

/* What one of the program's threads posts to one harvester. */
struct device_inbox {
    struct device_inbox *next;
    struct inbox brackets;
    const atomic_bool *is_submitting;
};

struct harvest_inbox {
    const atomic_bool *is_submitting;
    struct device_inbox *by_harvester[DEVICE_LIMIT];
};

struct posted_bracket {
    struct inbox_link link; /* In an inbox, and then in its queue. */
    struct harvest_queue *queue;
    struct event_bracket events;
};

struct harvest_queue {
    struct inbox_link link; /* In `retired`. */
    struct device_inbox *inbox;
    struct timed_context *timed;
    atomic_bool has_backlog;

    /* Only the harvester touches the rest. The padding keeps its writes off the cache line that
     * each launch reads. */
    char padding[64];
    struct posted_bracket *oldest, *newest;
    struct harvest_queue *next_active;
    bool is_active, is_retired;
    int64_t next_poll_ns, last_progress_ns;
    const struct posted_bracket *unfinished; /* The last that a query found so, and when. */
    int64_t unfinished_ns;
    uint32_t tail_event; /* The end event of the last placed operation. */
    struct lane_tail tail;
};

static struct harvester harvesters[DEVICE_LIMIT]; /* In order of their devices' first use. */
static struct harvester *by_device[DEVICE_LIMIT]; /* Under the lock, like the next. */
static int devices_served;
static atomic_bool is_stopping, is_work_sparse;
static struct posted_bracket brackets[RECORD_LIMIT]; /* By `records_index`. */
static struct map
    timed_contexts; /* struct cuda_context * -> struct timed_context; under the lock */
static _Atomic int64_t late_cost_ns, late_stalls_ns;
static atomic_int drainers;
static atomic_int refusals; /* In a row. Each abandons a context's events, and new ones are made. */

static struct posted_bracket *next_bracket(const struct posted_bracket *bracket) {
    return (struct posted_bracket *)bracket->link.next;
}

static struct operation_outcome *outcome_of(const struct posted_bracket *bracket) {
    return &bracket->events.record->operation.outcome;
}

static void activate(struct harvest_queue *queue) {
    if (queue->is_active)
        return;
    queue->is_active = true;
    queue->next_active = queue->timed->harvester->active;
    queue->timed->harvester->active = queue;
}

static void enqueue(struct posted_bracket *bracket, int64_t now_ns) {
    struct harvest_queue *queue = bracket->queue;
    bracket->link.next = NULL;
    if (queue->oldest) {
        queue->newest->link.next = &bracket->link;
    } else {
        queue->oldest = bracket;
        queue->next_poll_ns = queue->last_progress_ns = now_ns;
    }
    queue->newest = bracket;
    activate(queue);
}

/* A queue's brackets are all posted before it is retired, so retirements must be taken first.
 * Returns whether there were any brackets. */
static bool collect(struct harvester *harvester, int64_t now_ns) {
    for (struct inbox_link *link = inbox_take_all(&harvester->retired, NULL); link;
         link = link->next) {
        struct harvest_queue *queue = (struct harvest_queue *)link;
        queue->is_retired = true;
        activate(queue);
    }
    struct inbox_link *posted = NULL;
    for (struct device_inbox *inbox = harvester->first_inbox; inbox; inbox = inbox->next)
        posted = inbox_take_all(&inbox->brackets, posted);
    for (struct inbox_link *link = posted, *next; link; link = next) {
        next = link->next;
        enqueue((struct posted_bracket *)link, now_ns);
    }
    return posted != NULL;
}

static void finish_oldest(struct harvest_queue *queue) {
    struct posted_bracket *bracket = queue->oldest;
    queue->oldest = next_bracket(bracket);
    if (queue->unfinished == bracket)
        queue->unfinished = NULL;
    records_finish(bracket->events.record);
}

/* No answer will come for these. After a sticky error, any that had not run may be its cause. */
static void abandon(struct harvest_queue *queue) {
    struct timed_context *timed = queue->timed;
    if (queue->oldest && !timed->context->sticky_error && !timed->was_refused)
        notes_post("timing", "Some operations are untimed: their context ended before they were "
                             "seen to finish. --exit-wait sets how long that is waited for.");
    while (queue->oldest) {
        struct operation_outcome *outcome = outcome_of(queue->oldest);
        event_pool_give_back(&timed->pool, queue->oldest->events.start_event);
        event_pool_give_back(&timed->pool, queue->oldest->events.end_event);
        outcome->sticky_error = outcome->has_run ? 0 : (uint16_t)timed->context->sticky_error;
        outcome->flags = outcome->sticky_error ? OPERATION_SUSPECT : 0;
        finish_oldest(queue);
    }
}

/* Marks the operations that have run. A stream finishes its work in order, so one finished event
 * vouches for all before it. Queries contend with launches for a lock in the driver, so this makes
 * few: its stride grows while they succeed, and then halves as in a binary search. */
static CUresult find_finished(struct harvest_queue *queue) {
    struct posted_bracket *first = queue->oldest, *unfinished = NULL;
    for (int stride = 1; first != unfinished && !contexts_is_suspended(queue->timed->context);) {
        struct posted_bracket *probe = first;
        int count = 1;
        for (; count < stride && next_bracket(probe) != unfinished; count++)
            probe = next_bracket(probe);
        int64_t asked_ns = clock_now_ns();
        CUresult result = driver->event_query(event_pool_handle(probe->events.end_event));
        if (result == CUDA_ERROR_NOT_READY) {
            queue->unfinished = unfinished = probe;
            queue->unfinished_ns = asked_ns;
            stride = count / 2;
            continue;
        }
        if (result != CUDA_SUCCESS)
            return result;
        for (; count--; first = next_bracket(first))
            atomic_store_explicit(&outcome_of(first)->has_run, true, memory_order_relaxed);
        stride = unfinished ? stride / 2 : MIN(stride * 8, MAX_STRIDE);
    }
    return CUDA_SUCCESS;
}

static CUresult read_elapsed(uint32_t from, uint32_t to, int64_t *duration_ns) {
    float ms = 0;
    CUresult result = driver_elapsed(&ms, event_pool_handle(from), event_pool_handle(to));
    *duration_ns = llround((double)ms * 1e6);
    return result;
}

/* Fills in all of the reading but its last two times. */
static CUresult read_oldest(const struct harvest_queue *queue, struct bracket_reading *reading) {
    const struct event_bracket *events = &queue->oldest->events;
    reading->shares_start = !events->start_event;
    reading->follows_directly = events->follows_directly;
    reading->call_ns = events->record->start_ns;
    reading->opened_ns = reading->call_ns - events->before_call_ns;
    reading->returned_ns = reading->call_ns + events->record->duration_ns;
    reading->submitted_ns = reading->returned_ns + events->after_call_ns;
    uint32_t anchor_event = queue->timed->anchor_event;
    CUresult result = read_elapsed(reading->shares_start ? queue->tail_event : events->start_event,
                                   events->end_event, &reading->elapsed_ns);
    if (result == CUDA_SUCCESS && !reading->shares_start && anchor_event)
        result = read_elapsed(anchor_event, events->start_event, &reading->since_anchor_ns);
    return result;
}

static void place_oldest(struct harvest_queue *queue, const struct bracket_reading *reading) {
    struct timed_context *timed = queue->timed;
    const struct event_bracket *events = &queue->oldest->events;
    struct operation_record *operation = &events->record->operation;
    struct bracket_placement placement = device_clock_place(&timed->clock, &queue->tail, reading);
    event_pool_give_back(&timed->pool,
                         placement.is_new_anchor
                             ? atomic_exchange(&timed->anchor_event, events->start_event)
                             : events->start_event);
    event_pool_give_back(&timed->pool, queue->tail_event);
    queue->tail_event = events->end_event;

    operation->outcome.start_ns = placement.start_ns;
    operation->outcome.duration_ns = placement.duration_ns;
    if (placement.met_idle_stream)
        operation->outcome.flags |= OPERATION_IDLE_STREAM;
    operation->outcome.delays_were_overhead = placement.met_empty_queue;
    int64_t delay_ns = operation->delay_before_ns + operation->delay_after_ns;
    if (delay_ns && placement.met_empty_queue) {
        late_cost_ns += delay_ns;
        late_stalls_ns += stalls_excess_ns(operation->delay_before_ns) +
                          stalls_excess_ns(operation->delay_after_ns);
    }
    tallies_note_duration(operation->tally, placement.duration_ns,
                          events->record->flags & OPERATION_FIRST_LAUNCH);
    finish_oldest(queue);
}

/* Our calls and a launch hold each other up in the driver, so let one that is under way finish.
 * False if the thread leaves no gap between its launches, so that waiting again is pointless. */
static bool give_way(const struct harvest_queue *queue) {
    int64_t deadline_ns = clock_now_ns() + GIVE_WAY_NS;
    while (atomic_load_explicit(queue->inbox->is_submitting, memory_order_relaxed))
        if (clock_now_ns() > deadline_ns)
            return false;
    return true;
}

/* Asking for an elapsed time can block on a hung device, so all that has run is marked first. The
 * oldest row that is left pending is then the operation that hangs. */
static CUresult harvest(struct harvest_queue *queue) {
    const struct posted_bracket *unfinished = queue->unfinished;
    int64_t unfinished_ns = queue->unfinished_ns;
    bool has_gaps = give_way(queue);
    CUresult result = find_finished(queue);
    int64_t seen_ns = clock_now_ns();
    while (result == CUDA_SUCCESS && queue->oldest && outcome_of(queue->oldest)->has_run &&
           !contexts_is_suspended(queue->timed->context)) {
        queue->last_progress_ns = seen_ns;
        if (has_gaps && queue->oldest->events.start_event)
            has_gaps = give_way(queue);
        struct bracket_reading reading = {.unfinished_ns =
                                              queue->oldest == unfinished ? unfinished_ns : 0,
                                          .finished_ns = seen_ns};
        result = read_oldest(queue, &reading);
        if (result != CUDA_SUCCESS)
            break;
        if (refusals)
            refusals = 0;
        place_oldest(queue, &reading);
    }
    return result;
}

static void reclaim_events(struct timed_context *timed) {
    event_pool_give_back(&timed->pool, atomic_exchange(&timed->anchor_event, 0));
    event_pool_clear(&timed->pool);
}

/* Any answer but "finished" or "not yet" is final. */
static void give_up(struct timed_context *timed, CUresult result) {
    struct cuda_context *context = timed->context;
    if (result_is_sticky(result)) {
        notes_describe_result(result);
        contexts_set_sticky_error(context, result);
    } else {
        notes_post("timing",
                   "Some operations are untimed: the driver answered error %d about "
                   "their events.",
                   result);
        refusals++;
        if (contexts_end(context))
            streams_forget_context(context);
        timed->was_refused = true;
        reclaim_events(timed);
    }
}

/* In the default capture mode, our queries would invalidate another thread's capture. This is not
 * done when the thread starts: until an operation has been submitted, the driver's exit handler may
 * run before ours, and in a short program the driver could already be gone. */
static void relax_once(void) {
    static _Thread_local bool relaxed;
    if (!relaxed)
        driver_relax_capture_mode();
    relaxed = true;
}

static void poll_queue(struct harvest_queue *queue) {
    struct cuda_context *context = queue->timed->context;
    relax_once();
    if (contexts_borrow(context)) {
        if (!context->green)
            driver->context_set_current(context->handle);
        CUresult result = harvest(queue);
        if (!context->green)
            driver->context_set_current(NULL);
        if (result != CUDA_SUCCESS)
            give_up(queue->timed, result);
        contexts_return(context);
    }
    int64_t now_ns = clock_now_ns();
    queue->next_poll_ns = now_ns + MIN((now_ns - queue->last_progress_ns) / 4, SLOWEST_POLL_NS);
    queue->has_backlog =
        queue->oldest && now_ns - queue->oldest->events.record->start_ns > BACKLOG_NS;
}

static void serve_queues(struct harvester *harvester, int64_t now_ns) {
    for (struct harvest_queue **link = &harvester->active, *queue; (queue = *link);) {
        struct timed_context *timed = queue->timed;
        if (queue->oldest && (now_ns >= queue->next_poll_ns || drainers))
            poll_queue(queue);
        if (timed->context->has_ended || timed->context->sticky_error)
            abandon(queue);
        if (queue->oldest) {
            timed->busy_pass = harvester->busy_pass = harvester->passes_done + 1;
            link = &queue->next_active;
            continue;
        }
        *link = queue->next_active;
        queue->is_active = false;
        if (queue->is_retired) {
            event_pool_give_back(&timed->pool, queue->tail_event);
            free(queue);
        }
    }
}

/* A worker is marked as started only once the thread that started it knows its id. */
static struct harvester *find_self(void) {
    for (;; sched_yield())
        for (struct harvester *each = harvesters; each < harvesters + DEVICE_LIMIT; each++)
            if (each->worker.started && pthread_equal(each->worker.thread, pthread_self()))
                return each;
}

/* An unfinished operation keeps the pace up, since launches rely on `has_backlog`. */
static int64_t pause_ns(const struct harvester *harvester, int64_t last_busy_ns) {
    if (drainers)
        return DRAINING_POLL_NS;
    if (is_work_sparse && !harvester->active)
        return SPARSE_POLL_NS;
    return clock_now_ns() - last_busy_ns < NS_PER_S ? BUSY_POLL_NS : IDLE_POLL_NS;
}

static void run(void) {
    struct harvester *harvester = find_self();
    int64_t last_busy_ns = 0;
    while (worker_sleep(&harvester->worker, pause_ns(harvester, last_busy_ns)) && !is_stopping) {
        int64_t now_ns = clock_now_ns();
        if (collect(harvester, now_ns))
            last_busy_ns = now_ns;
        serve_queues(harvester, now_ns);
        harvester->passes_done++;
        warnings_print(); /* The writer's descriptor table has no stderr. */
    }
}

static void start(struct harvester *harvester) {
    if (atomic_exchange(&harvester->is_wanted, true))
        return;
    harvester->worker.name = "warpline-events";
    harvester->worker.run = run;
    if (worker_start(&harvester->worker))
        return;
    harvester->has_failed = true;
    notes_post("timing", "%s timed: the recorder could not start a thread.",
               harvester == harvesters ? "Nothing is" : "Some devices are not");
}

void harvester_start(void) {
    start(&harvesters[0]);
}

/* All are told first, so that one which is stuck takes no time from the others. */
void harvester_stop(void) {
    is_stopping = true;
    for (int i = 0; i < DEVICE_LIMIT; i++)
        worker_stop(&harvesters[i].worker, 0);
    int64_t deadline_ns = clock_now_ns() + STOP_TIMEOUT_NS;
    for (struct harvester *each = harvesters; each < harvesters + DEVICE_LIMIT; each++) {
        while (each->worker.started && !each->worker.done && clock_sleep_briefly(deadline_ns))
            ;
        if (each->worker.started && (!each->worker.done || each->active))
            notes_post("timing", "Some operations are still pending: they had not been seen to "
                                 "finish when the program ended. --exit-wait sets how long that "
                                 "is waited for.");
    }
}

static void wake_all(void) {
    for (struct harvester *each = harvesters; each < harvesters + DEVICE_LIMIT; each++)
        if (each->worker.started)
            worker_wake(&each->worker);
}

void harvester_set_sparse(bool is_sparse) {
    if (atomic_exchange(&is_work_sparse, is_sparse) && !is_sparse)
        wake_all();
}

bool harvester_is_running(const struct harvest_queue *queue) {
    return !queue->timed->harvester->has_failed && refusals < MAX_REFUSALS;
}

struct harvest_inbox *harvester_create_inbox(const atomic_bool *is_submitting) {
    struct harvest_inbox *inbox = calloc(1, sizeof *inbox);
    if (inbox)
        inbox->is_submitting = is_submitting;
    return inbox;
}

static struct device_inbox *get_inbox(struct harvest_inbox *own, struct harvester *harvester) {
    struct device_inbox **held = &own->by_harvester[harvester - harvesters];
    if (*held)
        return *held;
    struct device_inbox *inbox = *held = calloc(1, sizeof *inbox);
    if (!inbox)
        return NULL;
    inbox->is_submitting = own->is_submitting;
    inbox->next = harvester->first_inbox;
    while (!atomic_compare_exchange_weak(&harvester->first_inbox, &inbox->next, inbox))
        ;
    return inbox;
}

static struct timed_context *get_timed(struct cuda_context *context) {
    bool added = false;
    lock_acquire();
    struct harvester **harvester = &by_device[context->device % DEVICE_LIMIT];
    if (!*harvester)
        *harvester = &harvesters[devices_served++];
    struct timed_context *timed =
        map_put(&timed_contexts, &context, sizeof context, sizeof *timed, &added);
    if (timed && added)
        *timed = (struct timed_context){
            .harvester = *harvester, .context = context, .pool.context = context};
    lock_release();
    return timed;
}

struct harvest_queue *harvester_create_queue(struct harvest_inbox *inbox,
                                             struct cuda_context *context) {
    struct timed_context *timed = get_timed(context);
    struct device_inbox *own = timed ? get_inbox(inbox, timed->harvester) : NULL;
    struct harvest_queue *queue = own ? malloc(sizeof *queue) : NULL;
    if (!queue)
        return NULL;
    *queue = (struct harvest_queue){.inbox = own, .timed = timed};
    if (settings_get()->timing != TIMING_OFF)
        start(timed->harvester);
    return queue;
}

void harvester_retire_queue(struct harvest_queue *queue) {
    inbox_post(&queue->timed->harvester->retired, &queue->link);
}

struct event_pool *harvester_event_pool(const struct harvest_queue *queue) {
    return &queue->timed->pool;
}

void harvester_prefetch(const struct record *record) {
    const struct posted_bracket *posted = &brackets[records_index(record)];
    __builtin_prefetch(posted, 1);
    __builtin_prefetch((const char *)(posted + 1) - 1, 1);
}

void harvester_post(struct harvest_queue *queue, const struct event_bracket *bracket) {
    struct posted_bracket *posted = &brackets[records_index(bracket->record)];
    posted->queue = queue;
    posted->events = *bracket;
    inbox_post(&queue->inbox->brackets, &posted->link);
}

bool harvester_has_backlog(const struct harvest_queue *queue) {
    return queue->has_backlog;
}

void harvester_clear_backlog(struct harvest_queue *queue) {
    queue->has_backlog = false;
}

/* NULL if no lane has used the context. */
static struct timed_context *find_timed(const struct cuda_context *context) {
    lock_acquire();
    struct timed_context *timed = map_get(&timed_contexts, &context, sizeof context);
    lock_release();
    return timed;
}

/* Waits for a pass that began after `since_pass` was read, and left nothing unfinished. */
static void await_drained(const struct harvester *harvester, const _Atomic uint64_t *busy_pass,
                          uint64_t since_pass, int64_t deadline_ns) {
    for (;;) {
        uint64_t done = harvester->passes_done;
        if ((done >= since_pass + 2 && *busy_pass < done) || !clock_sleep_briefly(deadline_ns))
            return;
    }
}

void harvester_drain(const struct cuda_context *context, int64_t deadline_ns) {
    const struct timed_context *timed = context ? find_timed(context) : NULL;
    if (is_stopping || (context && !timed))
        return;
    uint64_t since_passes[DEVICE_LIMIT];
    drainers++;
    for (int i = 0; i < DEVICE_LIMIT; i++)
        since_passes[i] = harvesters[i].passes_done;
    wake_all();
    for (int i = 0; i < DEVICE_LIMIT; i++) {
        const struct harvester *harvester = &harvesters[i];
        if (harvester->worker.started && (!timed || timed->harvester == harvester))
            await_drained(harvester, timed ? &timed->busy_pass : &harvester->busy_pass,
                          since_passes[i], deadline_ns);
    }
    drainers--;
}

void harvester_forget_context(const struct cuda_context *context) {
    struct timed_context *timed = find_timed(context);
    if (timed)
        reclaim_events(timed);
}

struct late_cost harvester_late_cost(void) {
    return (struct late_cost){late_cost_ns, late_stalls_ns};
}
