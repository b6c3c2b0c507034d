#include "preload/intercept/blas/gemm.h"

#include "preload/intercept/blas/handles.h"
#include "preload/intercept/blas/libraries.h"
#include "preload/intercept/blas/product.h"

#include <string.h>

/* These algorithms allow what BLAS_COMPUTE_32F_FAST_16F does. */
enum { FIRST_TENSOR_ALGORITHM = 99, LAST_TENSOR_ALGORITHM = 115 };

static int int_at(const struct blas_call *call, int position, int absent) {
    return position ? (int)call->words[position] : absent;
}

static int64_t size_at(const struct blas_call *call, int position) {
    if (!position)
        return 1;
    return call->function->is_wide ? (int64_t)call->words[position] : int_at(call, position, 0);
}

static int64_t size_in_array(const struct blas_call *call, int position, int64_t index) {
    const void *array = (const void *)call->words[position];
    if (!array)
        return UNKNOWN;
    return call->function->is_wide ? ((const int64_t *)array)[index] : ((const int *)array)[index];
}

/* Before cuBLAS 11, a data type stood in for it. */
static int given_compute_type(const struct blas_call *call) {
    int compute = int_at(call, call->function->form->compute, (int)call->function->compute);
    if (compute == CUDA_R_16F)
        return BLAS_COMPUTE_16F;
    if (compute == CUDA_R_64F || compute == CUDA_C_64F)
        return BLAS_COMPUTE_64F;
    return compute < BLAS_COMPUTE_16F ? BLAS_COMPUTE_32F : compute;
}

static cudaDataType scalar_type(int compute) {
    if (compute == BLAS_COMPUTE_16F || compute == BLAS_COMPUTE_16F_PEDANTIC)
        return CUDA_R_16F;
    bool is_double = compute == BLAS_COMPUTE_64F || compute == BLAS_COMPUTE_64F_PEDANTIC ||
                     compute == BLAS_COMPUTE_64F_EMULATED;
    return is_double ? CUDA_R_64F : CUDA_R_32F;
}

/* The math mode can widen what a default compute type allows. `modes` is NULL if unknown. */
static int allowed_compute_type(const struct blas_call *call, const struct blas_modes *modes) {
    const struct blas_form *form = call->function->form;
    int compute = given_compute_type(call), algorithm = int_at(call, form->algorithm, 0);
    if (form->transpose || (compute != BLAS_COMPUTE_32F && compute != BLAS_COMPUTE_64F))
        return compute;
    if (!modes)
        return UNKNOWN_COMPUTE;
    if (compute == BLAS_COMPUTE_64F)
        return modes->math & BLAS_MATH_64F_EMULATED ? BLAS_COMPUTE_64F_EMULATED : compute;
    if (modes->math == BLAS_MATH_TF32)
        return BLAS_COMPUTE_32F_FAST_TF32;
    if (modes->math == BLAS_MATH_TENSOR_OP ||
        (algorithm >= FIRST_TENSOR_ALGORITHM && algorithm <= LAST_TENSOR_ALGORITHM))
        return BLAS_COMPUTE_32F_FAST_16F;
    return modes->math & BLAS_MATH_32F_EMULATED ? BLAS_COMPUTE_32F_EMULATED : compute;
}

static void read_shape(const struct blas_call *call, struct blas_product *product) {
    const struct blas_form *form = call->function->form;
    int64_t m = size_at(call, form->m), n = size_at(call, form->n);
    bool is_transposed = int_at(call, form->transpose, 0);
    product->m = is_transposed ? n : m;
    product->n = form->transpose ? 1 : n;
    product->k = !form->transpose ? size_at(call, form->k) : is_transposed ? m : n;
    product->batch = size_at(call, form->batch);
    product->shares_a = form->a_stride && !call->words[form->a_stride];
    product->shares_b = form->b_stride && !call->words[form->b_stride];
}

static int64_t sum_or_unknown(int64_t a, int64_t b) {
    return a == UNKNOWN || b == UNKNOWN || __builtin_add_overflow(a, b, &a) ? UNKNOWN : a;
}

/* The groups' amounts are summed, and a size is kept if they all have it. */
static void describe_groups(const struct blas_call *call, struct blas_product product,
                            struct library_signature *all) {
    const struct blas_form *form = call->function->form;
    const struct library_signature blank = *all;
    for (int64_t i = 0; i < size_at(call, form->groups); i++) {
        product.m = size_in_array(call, form->m, i);
        product.n = size_in_array(call, form->n, i);
        product.k = size_in_array(call, form->k, i);
        product.batch = size_in_array(call, form->batch, i);
        struct library_signature group = blank;
        blas_product_describe(&product, &group);
        if (i > 0) {
            group.m = group.m == all->m ? group.m : UNKNOWN;
            group.n = group.n == all->n ? group.n : UNKNOWN;
            group.k = group.k == all->k ? group.k : UNKNOWN;
            group.batch = sum_or_unknown(group.batch, all->batch);
            group.flops = sum_or_unknown(group.flops, all->flops);
            group.bytes = sum_or_unknown(group.bytes, all->bytes);
        }
        *all = group;
    }
}

bool blas_gemm_describe(const struct blas_call *call, struct library_signature *signature) {
    const struct blas_function *function = call->function;
    const struct blas_form *form = function->form;
    struct blas_modes modes;
    bool knows_modes = blas_handles_get(call->words[0], &modes) && !blas_libraries_have_gaps();
    struct blas_product product = {
        .a_type = int_at(call, form->a_type, function->input),
        .b_type = int_at(call, form->b_type, function->input),
        .output_type = int_at(call, form->c_type, function->output),
        .adds_c =
            form->beta && knows_modes && !modes.has_device_scalars &&
            blas_scalar_is_set(call->words[form->beta], scalar_type(given_compute_type(call))),
        .is_gauss = strstr(function->name, "3m"),
        .compute = allowed_compute_type(call, knows_modes ? &modes : NULL),
    };
    signature->library = "cublas";
    signature->function = function->name;
    if (form->groups) {
        describe_groups(call, product, signature);
    } else {
        read_shape(call, &product);
        blas_product_describe(&product, signature);
    }
    return true;
}
