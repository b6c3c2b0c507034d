#include "analyzer/report/wording/pytorch_advice.h"

const char *pytorch_advice_on_stall(enum python_work work, bool is_repeated) {
    switch (work) {
    case WORK_STARTING_WORKERS:
        return "The DataLoader starts and stops its workers for each pass over the data. Keep them "
               "with persistent_workers=True, and do not make a new iterator for each batch.";
    case WORK_TORCH_COMPILE:
        return is_repeated
                   ? "torch.compile recompiles after warm-up, and TORCH_LOGS=recompiles says why. "
                     "If sizes vary, pad them to a few, or pass dynamic=True."
                   : "This is torch.compile at work. Warm up with every input shape before the "
                     "part "
                     "that matters, and keep TORCHINDUCTOR_CACHE_DIR between runs.";
    case WORK_SAVING:
        return "Call torch.save less often, or copy the state to the host and save it on another "
               "thread, as torch.distributed.checkpoint.async_save does.";
    case WORK_EMPTYING_CACHE:
        return pytorch_advice_on_allocation(ALLOCATOR_IS_EMPTIED);
    default:
        return NULL;
    }
}

const char *pytorch_advice_on_launches(enum pytorch_launches launches) {
    static const char *const ADVICE[LAUNCHER_KINDS] = {
        [LAUNCHER_EAGER] =
            "Launch less often: torch.compile(model, mode=\"reduce-overhead\") fuses "
            "short kernels and replays them as a CUDA graph. Or capture the step "
            "with torch.cuda.graph, or use larger batches.",
        [LAUNCHER_COMPILED] =
            "The code is compiled, but its kernels are still launched one by one. "
            "Give torch.compile mode=\"reduce-overhead\" for a CUDA graph, and "
            "remove what TORCH_LOGS=graph_breaks lists.",
        [LAUNCHER_OPTIMIZER] =
            "The optimizer launches many short kernels. Make it with fused=True, "
            "or with foreach=True if it has no fused form.",
    };
    return ADVICE[launches];
}

const char *pytorch_advice_on_wait(enum pytorch_wait wait) {
    static const char *const ADVICE[] = {
        [WAIT_FOR_ITEM] = ".item(), float() and int() of a tensor wait for the GPU. Keep the value "
                          "on the device, as a detached running sum or as the next input, and read "
                          "it every so many steps.",
        [WAIT_FOR_CONDITION] =
            "A tensor used as a Python condition waits for the GPU. Choose on the "
            "device with torch.where, or test less often.",
        [WAIT_FOR_SIZE] = "The host waits for the size of a result, as with torch.nonzero, "
                          "torch.unique or indexing by a mask. Keep shapes fixed, with "
                          "torch.where(mask, a, b) or masked_fill.",
        [WAIT_FOR_DOWNLOAD] =
            ".cpu() and .tolist() wait for the GPU. Keep results on the device and "
            "read them less often, or copy to a pinned tensor with "
            "non_blocking=True and read it later.",
        [WAIT_FOR_UPLOAD] =
            ".to(device), .cuda() and torch.tensor(..., device=) wait for the GPU's "
            "earlier work. Make the tensor on the device, once, or copy from "
            "pinned memory (pin_memory=True) with non_blocking=True.",
        [WAIT_TO_PRINT] = "Printing a tensor waits for the GPU. Log every so many steps.",
        [WAIT_IN_SYNCHRONIZE] = "Remove torch.cuda.synchronize(): PyTorch waits by itself when a "
                                "result is read. To time GPU work, use torch.cuda.Event.",
        [WAIT_IN_OPTIMIZER] = "The optimizer reads a value from the GPU in each step. Make it with "
                              "fused=True or capturable=True, if it takes either.",
        [WAIT_IN_SCALER] =
            "GradScaler waits to learn whether the gradients are finite. It need not "
            "with a fused=True optimizer, and bfloat16 needs no scaler.",
    };
    return ADVICE[wait];
}

const char *pytorch_advice_on_allocation(enum pytorch_allocation allocation) {
    static const char *const ADVICE[] = {
        [ALLOCATOR_GROWS] =
            "PyTorch's allocator finds no cached block that fits. Keep tensor sizes "
            "steady, run the largest first, or set "
            "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
        [ALLOCATOR_FREES] = "PyTorch gives memory back when the GPU is nearly full, after each "
                            "cudnn.benchmark search, or under PYTORCH_NO_CUDA_MEMORY_CACHING. Use "
                            "less memory, keep tensor sizes steady, or unset that.",
        [ALLOCATOR_IS_EMPTIED] = "Remove torch.cuda.empty_cache(): the allocator has to get that "
                                 "memory from the driver again.",
        [ALLOCATOR_PINS] = "Pinning memory is slow. Reuse one pinned tensor, or leave it to the "
                           "DataLoader's own thread with pin_memory=True.",
    };
    return ADVICE[allocation];
}
