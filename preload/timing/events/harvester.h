/* The threads that poll the events of timed operations, and finish their records: one for each
 * device in use.
 *
 * They only query events: they never wait for one, and never touch a stream. Every function here
 * is for the program's threads, unless timing/timing.h says otherwise. */
#pragma once

#include "preload/queue/records.h"
#include "preload/queue/stalls.h"
#include "preload/timing/events/event_pool.h"

/* The two events around an operation. */
struct event_bracket {
    struct record *record;
    uint32_t start_event; /* 0 when the end event of the lane's last operation serves. */
    uint32_t end_event;
    uint32_t before_call_ns; /* From just before the start event was recorded to the call. */
    uint32_t after_call_ns;  /* From the call's return to just after the end event was recorded. */
    bool follows_directly;   /* No other work came between the lane's last operation and this. */
};

void harvester_start(void);
void harvester_stop(void);

/* Each thread has an inbox, which is never freed, and each of its lanes a queue. The functions that
 * create them return NULL when memory has run out. */
struct harvest_inbox;
struct harvest_queue;

struct harvest_inbox *harvester_create_inbox(const atomic_bool *is_submitting);
struct harvest_queue *harvester_create_queue(struct harvest_inbox *inbox,
                                             struct cuda_context *context);

/* False if its device has no thread, or once the driver has refused many queries in a row. */
bool harvester_is_running(const struct harvest_queue *queue);

/* The harvester frees the queue once its brackets are finished. */
void harvester_retire_queue(struct harvest_queue *queue);

/* Where the queue's events must come from. It lasts for good. */
struct event_pool *harvester_event_pool(const struct harvest_queue *queue);

/* Posting takes over the bracket's events and its record. Prefetching some time before that spares
 * it a cache miss. */
void harvester_prefetch(const struct record *record);
void harvester_post(struct harvest_queue *queue, const struct event_bracket *bracket);

/* Whether the last poll found the device behind with this queue. A wait makes that out of date. */
bool harvester_has_backlog(const struct harvest_queue *queue);
void harvester_clear_backlog(struct harvest_queue *queue);

/* Each has the contract of its counterpart in timing/timing.h. */
void harvester_set_sparse(bool is_sparse);
void harvester_drain(const struct cuda_context *context, int64_t deadline_ns);
void harvester_forget_context(const struct cuda_context *context);
struct late_cost harvester_late_cost(void);
