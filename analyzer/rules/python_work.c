#include "analyzer/rules/python_work.h"

#include <string.h>

#define LOADER "torch/utils/data/dataloader.py"
#define NEXT_BATCH "DataLoader.__next__"

/* The first that fits stands. */
static const struct sign {
    const char *part, *function; /* Any function, if that is NULL. */
    enum python_work work;
    const char *label;
    bool calls_back; /* It is still this work while it runs the program's own code. */
} SIGNS[] = {
    {"torch/_dynamo/convert_frame.py", "_compile", WORK_TORCH_COMPILE, "torch.compile", true},
    {"torch/_inductor/compile_fx.py", "compile_fx_inner", WORK_TORCH_COMPILE, "torch.compile",
     true},
    {"torch/_inductor/runtime/triton_heuristics.py", "autotune_to_one_config", WORK_TORCH_COMPILE,
     "torch.compile", false},
    {"triton/compiler/compiler.py", "compile", WORK_COMPILING, "triton.compile", false},
    {"triton/runtime/autotuner.py", "_bench", WORK_COMPILING, "triton.autotune", false},
    {"jax/_src/compiler.py", NULL, WORK_COMPILING, "jax.jit", false},
    {"torch/utils/data/_utils/fetch.py", NULL, WORK_LOADING, NEXT_BATCH, true},
    {LOADER, "_get_iterator", WORK_STARTING_WORKERS, "DataLoader.__iter__", true},
    {LOADER, "_shutdown_workers", WORK_STARTING_WORKERS, "DataLoader.__iter__", true},
    {LOADER, "_get_data", WORK_AWAITING_WORKERS, NEXT_BATCH, true},
    {"torch/serialization.py", "save", WORK_SAVING, "torch.save", true},
    {"torch/_tensor_str.py", NULL, WORK_PRINTING, "printing a tensor", false},
    {"torch/cuda/memory.py", "empty_cache", WORK_EMPTYING_CACHE, "torch.cuda.empty_cache", false},
    {"torch/cuda/__init__.py", "synchronize", WORK_SYNCHRONIZING, "torch.cuda.synchronize", false},
    {"torch/accelerator/__init__.py", "synchronize", WORK_SYNCHRONIZING,
     "torch.accelerator.synchronize", false},
    {"torch/autograd/graph.py", "_engine_run_backward", WORK_BACKWARD, "backward", false},
    {"torch/autograd/__init__.py", "backward", WORK_BACKWARD, "backward", false},
    {"torch/optim/", "step", WORK_OPTIMIZER, "Optimizer.step", false},
    {"torch/amp/grad_scaler.py", "step", WORK_SCALER, "GradScaler.step", false},
    {"threading.py", "wait", WORK_WAITING, "waiting", false},
    {"threading.py", "join", WORK_WAITING, "waiting", false},
    {"selectors.py", "select", WORK_WAITING, "waiting", false},
    {"multiprocessing/connection.py", "_recv", WORK_WAITING, "waiting", false},
};

/* A function's name may have its class before it. */
static bool is_named(const char *function, const char *name) {
    const char *dot = strrchr(function, '.');
    return !name || strcmp(dot ? dot + 1 : function, name) == 0;
}

struct python_work_seen python_work_of(const struct python_stack *stack) {
    for (const struct sign *sign = SIGNS; sign < SIGNS + COUNT_OF(SIGNS); sign++) {
        for (size_t i = 0; i < stack->count; i++) {
            const struct python_frame *frame = &stack->frames[i];
            if (frame->owner >= PYTHON_PACKAGE && !sign->calls_back)
                break;
            if (frame->owner < PYTHON_PACKAGE && is_named(frame->function, sign->function) &&
                python_code_is_in(frame->file, sign->part) &&
                !(sign->work == WORK_OPTIMIZER && strstr(frame->file, "lr_scheduler")))
                return (struct python_work_seen){sign->work, sign->label, i};
        }
    }
    return (struct python_work_seen){0};
}

bool python_work_passes(const struct python_stack *stack, const char *part) {
    for (size_t i = 0; i < stack->count; i++)
        if (stack->frames[i].owner == PYTHON_FRAMEWORK &&
            python_code_is_in(stack->frames[i].file, part))
            return true;
    return false;
}
