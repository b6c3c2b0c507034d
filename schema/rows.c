#include "schema/rows.h"

#include <cuda.h>

bool result_is_sticky(int64_t code) {
    switch (code) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
        return true;
    default:
        return false;
    }
}

struct device_limits device_limits_unknown(void) {
    return (struct device_limits)DEVICE_LIMITS_UNKNOWN;
}

const char *operation_kind_name(enum operation_kind kind) {
    return code_name("operation_kind", MIN((unsigned)kind, OPERATION_GRAPH));
}

const char *memory_kind_name(enum memory_kind kind) {
    return code_name("memory_kind", kind);
}
