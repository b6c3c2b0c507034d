#include "preload/intercept/blas/product.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Types that the oldest toolkit that builds the recorder lacks. */
enum { TYPE_FP6_E2M3 = 31, TYPE_FP6_E3M2 = 32, TYPE_FP4 = 33 };

static const struct element {
    const char *name;
    int bits;
    bool is_complex;
} ELEMENTS[] = {
    [CUDA_R_64F] = {"fp64", 64},
    [CUDA_R_32F] = {"fp32", 32},
    [CUDA_R_16F] = {"fp16", 16},
    [CUDA_R_16BF] = {"bf16", 16},
    [CUDA_R_8F_E4M3] = {"fp8", 8},
    [CUDA_R_8F_E5M2] = {"fp8", 8},
    [TYPE_FP6_E2M3] = {"fp6", 6},
    [TYPE_FP6_E3M2] = {"fp6", 6},
    [TYPE_FP4] = {"fp4", 4},
    [CUDA_R_32I] = {"int32", 32},
    [CUDA_R_8I] = {"int8", 8},
    [CUDA_R_8U] = {"int8", 8},
    [CUDA_C_64F] = {"complex128", 128, true},
    [CUDA_C_32F] = {"complex64", 64, true},
    [CUDA_C_16F] = {"complex_fp16", 32, true},
    [CUDA_C_16BF] = {"complex_bf16", 32, true},
    [CUDA_C_8I] = {"complex_int8", 16, true},
};

static struct element element_of(cudaDataType type) {
    return (size_t)type < COUNT_OF(ELEMENTS) ? ELEMENTS[type] : (struct element){0};
}

/* cuBLAS reads it once too. */
static bool is_tf32_forbidden(void) {
    static _Atomic enum { UNREAD, ALLOWED, FORBIDDEN } state;
    if (state == UNREAD) {
        const char *text = getenv("NVIDIA_TF32_OVERRIDE");
        state = text && strcmp(text, "0") == 0 ? FORBIDDEN : ALLOWED;
    }
    return state == FORBIDDEN;
}

/* The inputs' type, or the narrower one that the call lets cuBLAS round them to. */
static const char *name_precision(const struct blas_product *product) {
    bool is_a_wider = element_of(product->a_type).bits >= element_of(product->b_type).bits;
    cudaDataType type = is_a_wider ? product->a_type : product->b_type;
    struct element element = element_of(type);
    if (type == CUDA_R_64F || type == CUDA_C_64F)
        return product->compute == BLAS_COMPUTE_64F_EMULATED ? "emulated_fp64" : element.name;
    if (type != CUDA_R_32F && type != CUDA_C_32F)
        return element.name;
    switch (product->compute) {
    case UNKNOWN_COMPUTE:
        return NULL;
    case BLAS_COMPUTE_32F_FAST_TF32:
        return is_tf32_forbidden() ? element.name : element.is_complex ? "complex_tf32" : "tf32";
    case BLAS_COMPUTE_32F_FAST_16F:
        return element.is_complex ? "complex_fp16" : "fp16";
    case BLAS_COMPUTE_32F_FAST_16BF:
        return element.is_complex ? "complex_bf16" : "bf16";
    case BLAS_COMPUTE_32F_EMULATED:
        return "emulated_fp32";
    default:
        return element.name;
    }
}

/* A double holds any real call's figures exactly. */
static int64_t whole_or_unknown(double amount) {
    return amount < 0x1p63 ? (int64_t)amount : UNKNOWN;
}

void blas_product_describe(const struct blas_product *product,
                           struct library_signature *signature) {
    signature->data_type = name_precision(product);
    if (product->m < 0 || product->n < 0 || product->k < 0 || product->batch < 0)
        return;
    signature->m = product->m;
    signature->n = product->n;
    signature->k = product->k;
    signature->batch = product->batch;
    struct element a = element_of(product->a_type), b = element_of(product->b_type);
    struct element output = element_of(product->output_type);
    double m = (double)product->m, n = (double)product->n, k = (double)product->k;
    double batch = (double)product->batch;
    int real_products = !a.is_complex ? 1 : product->is_gauss ? 3 : 4;
    signature->flops = whole_or_unknown(2 * real_products * m * n * k * batch);
    double bits = m * k * a.bits * (product->shares_a ? 1 : batch) +
                  k * n * b.bits * (product->shares_b ? 1 : batch) +
                  m * n * output.bits * batch * (product->adds_c ? 2 : 1);
    if (a.bits && b.bits && output.bits)
        signature->bytes = whole_or_unknown(bits / 8);
}

bool blas_scalar_is_set(uint64_t address, cudaDataType type) {
    struct element element = element_of(type);
    int bits = element.is_complex ? element.bits / 2 : element.bits;
    uint64_t value = 0;
    if (!address || bits < 16)
        return false;
    memcpy(&value, (const void *)address, (size_t)bits / 8);
    return value << (64 - bits) << 1 != 0; /* Without its sign. */
}
