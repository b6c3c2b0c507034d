/* Wrappers for starting the driver, for the profiler's switches, and for the end of contexts. */
#include "preload/intercept/wrappers.h"
#include "preload/record/control.h"
#include "preload/record/recorder.h"
#include "preload/record/teardown.h"

// clang-format off
WRAP_ENDING(init, (unsigned flags), (flags), , recorder_start(succeeded))

WRAP_CALL(profiler_start, (void), (), control_set_profiler(true), )
WRAP_CALL(profiler_stop, (void), (), control_set_profiler(false), )

WRAP_CALL(context_wait, (void), (), , )
WRAP_CALL(context_wait_v2, (CUcontext context), (context), , )
WRAP_CALL(enable_peer_access, (CUcontext peer, unsigned flags), (peer, flags), , )

WRAP_CALL(primary_retain, (CUcontext *out, CUdevice device), (out, device),
    teardown_expect_retain(device), teardown_count_retain(device, *out))

WRAP_ENDING(primary_release, (CUdevice device), (device),
    struct teardown teardown = teardown_begin_release(device), teardown_end(&teardown, succeeded))

WRAP_ENDING(primary_reset, (CUdevice device), (device),
    struct teardown teardown = teardown_begin_reset(device), teardown_end(&teardown, succeeded))

WRAP_ENDING(context_destroy, (CUcontext context), (context),
    struct teardown teardown = teardown_begin_destroy(context), teardown_end(&teardown, succeeded))

WRAP_ENDING(green_destroy, (CUgreenCtx context), (context),
    struct teardown teardown = teardown_begin_destroy(context), teardown_end(&teardown, succeeded))
// clang-format on
