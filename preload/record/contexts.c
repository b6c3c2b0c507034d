#include "preload/record/contexts.h"

#include "preload/record/devices.h"
#include "preload/record/driver.h"
#include "preload/record/recorder.h"

#include <stdlib.h>

static struct context *_Atomic first;

static struct context *find(CUcontext handle) {
    struct context *context = first;
    while (context && (context->handle != handle || context->ended))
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

static struct context *describe(CUcontext handle, CUstream stream) {
    bool pushed = driver_push(handle);
    int device = driver_current_context() == handle ? contexts_current_device() : -1;
    if (pushed)
        driver_pop();
    struct context *context = device < 0 ? NULL : calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->handle = handle;
    context->device = device;
    context->legacy_stream.context = context;
    if (driver->stream_get_green(stream, &context->green) != CUDA_SUCCESS)
        context->green = NULL;
    return context;
}

struct context *contexts_get(CUcontext handle, CUstream stream) {
    struct context *known = find(handle);
    struct context *fresh = known ? NULL : describe(handle, stream);
    if (!fresh)
        return known;
    recorder_lock();
    known = find(handle);
    if (!known) {
        fresh->next = first;
        first = fresh;
    }
    recorder_unlock();
    if (known)
        free(fresh);
    return known ? known : fresh;
}

struct context *contexts_first(void) {
    return first;
}

bool contexts_end(struct context *context) {
    if (atomic_exchange(&context->ended, true))
        return false;
    recorder_lock();
    /* Its own link stays, for any thread that is walking past it. */
    for (struct context *_Atomic *link = &first; *link; link = &(*link)->next) {
        if (*link == context) {
            *link = context->next;
            break;
        }
    }
    recorder_unlock();
    streams_forget_context(context);
    return true;
}
