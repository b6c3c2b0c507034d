#include "preload/call/teardown.h"

#include "preload/base/clock.h"
#include "preload/base/driver.h"
#include "preload/base/settings.h"
#include "preload/call/allocations.h"
#include "preload/cuda/devices.h"
#include "preload/cuda/kernels.h"
#include "preload/cuda/streams.h"
#include "preload/timing/timing.h"

/* The runtime can retain by a private route, so `holders` may be wrong. It only decides whether a
 * release waits for unfinished work. */
static struct primary_context {
    _Atomic(CUcontext) handle;
    atomic_int holders;
    atomic_uint retains_begun, retains_done;
} primaries[DEVICE_LIMIT + 1];

static struct primary_context *primary_of(int device) {
    return &primaries[device >= 0 && device < DEVICE_LIMIT ? device : DEVICE_LIMIT];
}

void teardown_expect_retain(int device) {
    primary_of(device)->retains_begun++;
}

void teardown_count_retain(int device, CUcontext handle) {
    struct primary_context *primary = primary_of(device);
    primary->handle = handle;
    primary->holders++;
    primary->retains_done++;
}

/* Green contexts live inside their device's primary one. */
static bool is_concerned(const struct teardown *teardown, const struct cuda_context *context) {
    if (teardown->handle &&
        (context->handle == teardown->handle || (void *)context->green == teardown->handle))
        return true;
    return context->device == teardown->device && (context->green || !teardown->handle);
}

static struct teardown begin(struct teardown teardown) {
    int64_t deadline_ns = clock_now_ns() + settings_get()->exit_wait_ns;
    for (struct cuda_context *context = contexts_first();
         context && teardown.count < TEARDOWN_MAX_CONTEXTS; context = context->next) {
        if (!is_concerned(&teardown, context))
            continue;
        if (teardown.may_be_last)
            timing_drain(context, deadline_ns);
        contexts_suspend(context);
        teardown.contexts[teardown.count++] = context;
    }
    return teardown;
}

struct teardown teardown_begin_release(int device) {
    struct primary_context *primary = primary_of(device);
    unsigned retains_before = primary->retains_done;
    int holders = primary->holders;
    while (holders > 0 && !atomic_compare_exchange_weak(&primary->holders, &holders, holders - 1))
        ;
    /* A release that is not the last by our count may still reach the driver after the one that is,
     * so every release suspends the context. */
    return begin((struct teardown){.handle = primary->handle,
                                   .device = device,
                                   .is_release = true,
                                   .may_be_last = holders <= 1,
                                   .retains_before = retains_before});
}

struct teardown teardown_begin_reset(int device) {
    return begin((struct teardown){
        .handle = primary_of(device)->handle, .device = device, .may_be_last = true});
}

struct teardown teardown_begin_destroy(void *context_or_green_context) {
    return begin(
        (struct teardown){.handle = context_or_green_context, .device = -1, .may_be_last = true});
}

void teardown_end(const struct teardown *teardown, bool succeeded) {
    bool gone = succeeded, handles_are_stale = gone;
    if (gone && teardown->is_release) {
        unsigned flags = 0;
        int active = 0;
        driver->primary_get_state(teardown->device, &flags, &active);
        struct primary_context *primary = primary_of(teardown->device);
        gone = !active;
        /* Another thread may have retained it again already, which makes a new context. */
        handles_are_stale =
            gone || (teardown->may_be_last && primary->retains_begun != teardown->retains_before);
        /* Otherwise it has a holder that we did not count, so later releases need not wait. */
        if (!handles_are_stale && teardown->may_be_last)
            primary->holders++;
    }
    for (int i = 0; i < teardown->count; i++) {
        struct cuda_context *context = teardown->contexts[i];
        if (handles_are_stale && contexts_end(context)) {
            streams_forget_context(context);
            timing_context_ended(context);
            kernels_forget_context(context->handle);
        }
        contexts_resume(context);
    }
    if (handles_are_stale)
        streams_forget_unused_names();
    if (gone && teardown->handle) {
        kernels_forget_context(teardown->handle);
        allocations_free_context(teardown->handle);
    }
}
