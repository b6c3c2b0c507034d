#include "analyzer/flame/plumbing.h"

#include "analyzer/text/text.h"

#include <fnmatch.h>
#include <string.h>

/* Shell patterns for the names that decorators and dispatchers give their functions. */
static const char *const WRAPPERS[] = {
    "_call_impl", "_wrapped_call_impl", "_slow_forward", "inner",    "_inner",
    "inner_fn",   "*wrapper",           "wrapper_*",     "*wrapped", "wrapped_*",
    "_wrapped_*", "decorate*",          "_use_grad",     "fn",       "_fn",
    "<lambda>",   "new_forward",        "reraise_*",
};

/* Files and folders in which every function is plumbing. */
static const char *const FILES[] = {
    "contextlib.py",
    "functools.py",
    "importlib/",
    "runpy.py",
    "asyncio/base_events.py",
    "asyncio/events.py",
    "asyncio/runners.py",
    "multiprocessing/spawn.py",
    "multiprocessing/popen_fork.py",
    "pluggy/",
    "torch/_compile.py",
    "torch/_dynamo/eval_frame.py",
    "torch/_dynamo/external_utils.py",
    "torch/_functorch/aot_autograd.py",
    "torch/_functorch/_aot_autograd/runtime_wrappers.py",
    "torch/_functorch/_aot_autograd/utils.py",
    "torch/_library/",
    "torch/_ops.py",
    "torch/autograd/__init__.py",
    "torch/autograd/function.py",
    "torch/autograd/graph.py",
    "torch/fx/graph_module.py",
    "torch/nn/modules/container.py",
    "torch/overrides.py",
    "torch/utils/_contextlib.py",
    "torch/utils/_device.py",
};

static bool starts_thread(const struct python_frame *frame, const char *function) {
    return (python_code_is_in(frame->file, "threading.py") ||
            python_code_is_in(frame->file, "multiprocessing/process.py")) &&
           (text_starts_with(function, "_bootstrap") || strcmp(function, "run") == 0);
}

bool plumbing_includes(const struct python_frame *frame) {
    if (frame->owner == PYTHON_USER)
        return false;
    const char *dot = strrchr(frame->function, '.');
    const char *function = dot ? dot + 1 : frame->function;
    for (size_t i = 0; i < COUNT_OF(WRAPPERS); i++)
        if (fnmatch(WRAPPERS[i], function, 0) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        if (python_code_is_in(frame->file, FILES[i]))
            return true;
    return text_starts_with(frame->file, "<frozen ") || starts_thread(frame, function);
}

bool plumbing_ends_at(const struct python_frame *frame) {
    return frame->owner != PYTHON_USER && strcmp(frame->function, "<module>") == 0;
}
