#include "preload/record/events.h"

#include "preload/record/driver.h"
#include "preload/record/records.h"

/* Fewer than there are records, so that rows still flow, untimed, when a device has stalled. */
enum { EVENT_LIMIT = RECORD_LIMIT / 2 };

static CUevent handles[EVENT_LIMIT];
static _Atomic uint32_t links[EVENT_LIMIT], used;
static struct freelist vacant;

static bool create(const struct context *context, CUevent *handle) {
    CUstreamCaptureMode mode = driver_relax();
    bool pushed = driver_push(context->handle);
    CUresult result = driver->event_create(handle, CU_EVENT_DEFAULT);
    if (pushed)
        driver_pop();
    driver_restore(mode);
    return result == CUDA_SUCCESS;
}

uint32_t events_take(struct context *context) {
    uint32_t event = freelist_pop(&context->events, links);
    if (event)
        return event;
    event = freelist_take(&vacant, links, &used, EVENT_LIMIT);
    if (!event || create(context, &handles[event]))
        return event;
    freelist_push(&vacant, links, event);
    return 0;
}

void events_give_back(struct context *context, uint32_t event) {
    if (event)
        freelist_push(context->ended ? &vacant : &context->events, links, event);
}

void events_drop_pool(struct context *context) {
    events_give_back(context, atomic_exchange(&context->anchor_event, 0));
    for (uint32_t event; (event = freelist_pop(&context->events, links));)
        freelist_push(&vacant, links, event);
}

CUevent events_handle(uint32_t event) {
    return handles[event];
}
