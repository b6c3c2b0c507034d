/* Declares each wrapper with the toolkit's type for its entry points, so the compiler checks every
 * signature, and gives the shapes that wrappers are written in. */
#pragma once

#include "preload/intercept/signatures.h"
#include "preload/intercept/thunks.h"
#include "preload/record/operation.h"

#define DECLARE_WRAPPER(name, suffix, since, form, role, wrapper)                                  \
    __typeof__(*(PFN_cu##name##_v##since)0) wrap_##wrapper;
EACH_ENTRY_POINT(DECLARE_WRAPPER) // NOLINT(readability-redundant-declaration): twins share one

/* The function that the caller asked for. */
#define TARGET(route, wrapper) ((__typeof__(&wrap_##wrapper))(route).target)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists and statements

/* A host call. `before` runs first and `after` runs if it succeeded; both can use `call`. */
#define WRAP_CALL(wrapper, parameters, arguments, before, after)                                   \
    CUresult wrap_##wrapper parameters {                                                           \
        struct call call;                                                                          \
        if (!call_enter(&call, thunks_route()))                                                    \
            return TARGET(call.route, wrapper) arguments;                                          \
        before;                                                                                    \
        call_start(&call);                                                                         \
        if (call_stop(&call, TARGET(call.route, wrapper) arguments)) {                             \
            after;                                                                                 \
        }                                                                                          \
        return call_leave(&call);                                                                  \
    }

/* A host call that ends something, of which another thread may get the handle or address as soon as
 * the driver has let go. So `before` sets it aside, and `after` always runs, with `succeeded`. */
#define WRAP_ENDING(wrapper, parameters, arguments, before, after)                                 \
    CUresult wrap_##wrapper parameters {                                                           \
        struct call call;                                                                          \
        if (!call_enter(&call, thunks_route()))                                                    \
            return TARGET(call.route, wrapper) arguments;                                          \
        before;                                                                                    \
        call_start(&call);                                                                         \
        bool succeeded = call_stop(&call, TARGET(call.route, wrapper) arguments);                  \
        after;                                                                                     \
        return call_leave(&call);                                                                  \
    }

/* A call that submits an operation. `before` and `after` describe it in `operation`. `after` runs
 * outside the timed bracket, and only once the driver has accepted the arguments. */
#define WRAP_OPERATION(wrapper, parameters, arguments, stream, before, after)                      \
    CUresult wrap_##wrapper parameters {                                                           \
        struct operation operation;                                                                \
        if (!operation_enter(&operation, thunks_route()))                                          \
            return TARGET(operation.call.route, wrapper) arguments;                                \
        before;                                                                                    \
        operation_start(&operation, stream);                                                       \
        if (operation_stop(&operation, TARGET(operation.call.route, wrapper) arguments)) {         \
            after;                                                                                 \
        }                                                                                          \
        return operation_leave(&operation);                                                        \
    }

// NOLINTEND(bugprone-macro-parentheses)
