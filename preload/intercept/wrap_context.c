/* Wrappers for starting the driver, for the profiler's switches, and for the end of contexts. */
#include "preload/call/gate.h"
#include "preload/call/teardown.h"
#include "preload/intercept/wrappers.h"

// clang-format off
WRAP_FINALLY(init, (unsigned flags), (flags), , lifecycle_start(succeeded))

WRAP_CALL(profiler_start, (void), (), gate_set_profiler(true), )
WRAP_CALL(profiler_stop, (void), (), gate_set_profiler(false), )

WRAP_CALL(context_wait, (void), (), , )
WRAP_CALL(context_wait_v2, (CUcontext context), (context), , )
WRAP_CALL(enable_peer_access, (CUcontext peer, unsigned flags), (peer, flags), , )

WRAP_CALL(primary_retain, (CUcontext *out, CUdevice device), (out, device),
    teardown_expect_retain(device), teardown_count_retain(device, *out))

WRAP_FINALLY(primary_release, (CUdevice device), (device),
    struct teardown teardown = teardown_begin_release(device), teardown_end(&teardown, succeeded))

WRAP_FINALLY(primary_reset, (CUdevice device), (device),
    struct teardown teardown = teardown_begin_reset(device), teardown_end(&teardown, succeeded))

WRAP_FINALLY(context_destroy, (CUcontext context), (context),
    struct teardown teardown = teardown_begin_destroy(context), teardown_end(&teardown, succeeded))

WRAP_FINALLY(green_destroy, (CUgreenCtx context), (context),
    struct teardown teardown = teardown_begin_destroy(context), teardown_end(&teardown, succeeded))
// clang-format on
