#include "preload/cuda/contexts.h"

#include "preload/base/clock.h"
#include "preload/base/driver.h"
#include "preload/base/hot.h"
#include "preload/base/lock.h"
#include "preload/cuda/devices.h"

#include <stdlib.h>

#define SUSPEND_TIMEOUT_NS (500 * NS_PER_MS)

static struct cuda_context *_Atomic first;
HOT_DATA atomic_int contexts_alive;

static struct cuda_context *find(CUcontext handle) {
    struct cuda_context *context = first;
    while (context && (context->handle != handle || context->has_ended))
        context = context->next;
    return context;
}

int contexts_current_device(void) {
    CUdevice device = -1;
    if (driver->context_get_device(&device) != CUDA_SUCCESS)
        return -1;
    devices_describe(device);
    return device;
}

/* Asking for a context's device needs it to be current. A green one is never made current, since it
 * may be so on another thread: its stream is asked instead. */
static int device_of(CUcontext handle, CUstream stream, bool is_green) {
    if (is_green && driver_current_context() != handle) {
        CUdevice device = -1;
        int count = 0;
        if (driver->stream_get_device(stream, &device) != CUDA_SUCCESS)
            device = driver->device_get_count(&count) == CUDA_SUCCESS && count == 1 ? 0 : -1;
        devices_describe(device);
        return device;
    }
    bool pushed = driver_push_context(handle);
    int device = driver_current_context() == handle ? contexts_current_device() : -1;
    if (pushed)
        driver_pop_context();
    return device;
}

static struct cuda_context *describe(CUcontext handle, CUstream stream) {
    CUgreenCtx green = NULL;
    if (driver->stream_get_green(stream, &green) != CUDA_SUCCESS)
        green = NULL;
    int device = device_of(handle, stream, green != NULL);
    struct cuda_context *context = device < 0 ? NULL : calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->handle = handle;
    context->device = device;

    context->green = green;
    return context;
}

struct cuda_context *contexts_get(CUcontext handle, CUstream stream) {
    struct cuda_context *known = find(handle);
    struct cuda_context *fresh = known ? NULL : describe(handle, stream);
    if (!fresh)
        return known;
    lock_acquire();
    known = find(handle);
    if (!known) {
        fresh->next = first;
        first = fresh;
        contexts_alive++;
    }
    lock_release();
    if (known)
        free(fresh);
    return known ? known : fresh;
}

bool contexts_is_usable_here(const struct cuda_context *context) {
    return !context->green || driver_current_context() == context->handle;
}

struct cuda_context *contexts_first(void) {
    return first;
}

bool contexts_end(struct cuda_context *context) {
    if (atomic_exchange(&context->has_ended, true))
        return false;
    lock_acquire();
    /* Its own link stays, for any thread that is walking past it. */
    for (struct cuda_context *_Atomic *link = &first; *link; link = &(*link)->next) {
        if (*link == context) {
            *link = context->next;
            contexts_alive--;
            break;
        }
    }
    lock_release();

    return true;
}

bool contexts_borrow(struct cuda_context *context) {
    context->borrowers++;
    if (!contexts_is_suspended(context) && !context->has_ended && !context->sticky_error)
        return true;
    contexts_return(context);
    return false;
}

void contexts_return(struct cuda_context *context) {
    context->borrowers--;
}

void contexts_suspend(struct cuda_context *context) {
    context->suspensions++;
    int64_t deadline_ns = clock_now_ns() + SUSPEND_TIMEOUT_NS;
    while (context->borrowers && clock_sleep_briefly(deadline_ns))
        ;
}

void contexts_resume(struct cuda_context *context) {
    context->suspensions--;
}
