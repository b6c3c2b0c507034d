#include "analyzer/kernel/name_kinds.h"

#include "analyzer/text/kernel_name.h"
#include "analyzer/text/name_terms.h"
#include "analyzer/text/text.h"

#include <ctype.h>
#include <string.h>

/* A name is matched as its words in lower case, without digits: "cunn_SoftMaxForward" is
 * "_cunn_soft_max_forward_". A list has alternatives with spaces between them. Each may lie
 * anywhere, so an underscore marks the edge of a word. */
struct naming {
    const char *function;  /* With its namespaces. */
    const char *arguments; /* Of the template. NULL for any. */
    enum kernel_category category;
    unsigned traits;
};

#define ATEN_LOOPS                                                                                 \
    "_vectorized_elementwise_kernel_ _unrolled_elementwise_kernel_ _native_elementwise_kernel_ "   \
    "_vectorized_templated_elementwise_kernel_ _elementwise_kernel_manual_unroll_"
#define INDUCTOR_REDUCTIONS "_triton_red_ _triton_per_"
#define NORMS                                                                                      \
    "layer_norm layernorm rms_norm rmsnorm batch_norm batchnorm group_norm groupnorm "             \
    "instance_norm instancenorm weight_norm"
#define ATTENTION                                                                                  \
    "_attention_ _attn_ fmha _sdpa_ _flash_fwd_ _flash_bwd_ _flash_fprop_ _flash_bprop_ _mha_ "    \
    "_mla_ _sage_fwd_ _flashattn _with_paged_kv_cache_ _with_ragged_kv_cache_ _with_kv_cache_"
#define CONVOLUTIONS                                                                               \
    "_conv_ convolution _convolve_ _dconv_ fprop_ dgrad_ wgrad_ winograd scudnn_ hcudnn_ "         \
    "_implicit_gemm_ _igemm_fwd_ _igemm_bwd_ _igemm_wrw_ _im_col_ _col_im_ _vol_col_ "             \
    "_cask_cudnn_ "                                                                                \
    "_cudnn_cnn_ _s_cudnn_ _h_cudnn_ _i_cudnn_ _fft_d_r_c_ _fft_d_c_r_ _gcgemm_"
#define PRODUCTS                                                                                   \
    "gemm_ gemmk_ gemmex_ gemv matmul _mat_mul_ _matrix_mul_ _matrix_multiply_ _bmm_ _nvjet_ "     \
    "_cijk_ _marlin_ _scaled_mm_ _wv_split_k_ _fused_moe_kernel_ _mul_mat_"

/* The first that matches decides. */
// clang-format off
static const struct naming NAMINGS[] = {
    /* A compiler names a kernel after all the operators that it came from, even those that run
     * elsewhere. So only the name's start says what it does. */
    {"_triton_poi_", NULL, CATEGORY_elementwise, KERNEL_PYTORCH},
    {"_triton_for_", NULL, CATEGORY_optimizer, KERNEL_PYTORCH},
    {INDUCTOR_REDUCTIONS, NULL, CATEGORY_reduction, KERNEL_PYTORCH},
    {"_nvfuser_pointwise_ _loop_fusion_", NULL, CATEGORY_elementwise, 0},
    {"_nvfuser_transpose_ _transpose_fusion_ _convert_fusion_ _concatenate_fusion_ "
     "_wrapped_transpose_ _wrapped_convert_ _wrapped_concatenate_",
     NULL, CATEGORY_conversion, 0},
    {"_nvfuser_reduction_ _persistent_f_c_r_g_ _reduce_fusion_",
     NULL, CATEGORY_reduction, 0},

    /* Loops that take their operation as a template argument. */
    {"_multi_tensor_apply_", "_copy_", CATEGORY_conversion, 0},
    {"_multi_tensor_apply_", "_fused_ adam _sgd_ _lamb_ adagrad _novo_ norm_", CATEGORY_optimizer, 0},
    {"_multi_tensor_apply_", NULL, CATEGORY_optimizer, KERNEL_ONE_OPERATION},
    {"_lpnorm_cleanup_", NULL, CATEGORY_optimizer, 0},
    {"_index_elementwise_ _scatter_gather_", NULL, CATEGORY_other, 0},
    {"_distribution_elementwise_ _elementwise_kernel_with_index_",
     NULL, CATEGORY_elementwise, KERNEL_JOINS_CHAIN},
    {ATEN_LOOPS, "_fill_functor_", CATEGORY_elementwise, KERNEL_JOINS_CHAIN},
    {ATEN_LOOPS, "_copy_kernel_ _copy_device_to_device_", CATEGORY_conversion, KERNEL_ONE_OPERATION},
    {ATEN_LOOPS, "_batch_norm_", CATEGORY_normalization, 0},
    {ATEN_LOOPS " _fused_dropout_kernel_", NULL, CATEGORY_elementwise, KERNEL_ONE_OPERATION},
    {"_native_reduce_kernel_", NULL, CATEGORY_reduction, KERNEL_JOINS_CHAIN},
    {"_cat_array_batched_copy_", NULL, CATEGORY_conversion, KERNEL_JOINS_CHAIN},
    {"_cupy_sum_ _cupy_mean_ _cupy_max_ _cupy_min_ _cupy_prod_ _cupy_var_ _cupy_argmax_ "
     "_cupy_argmin_ _cupy_any_ _cupy_all_", NULL, CATEGORY_reduction, 0},
    {"_cupy_copy_", NULL, CATEGORY_conversion, KERNEL_ONE_OPERATION},
    {"_cupy_add_ _cupy_subtract_ _cupy_multiply_ _cupy_true_divide_ _cupy_power_ _cupy_negative_ "
     "_cupy_exp_ _cupy_log_ _cupy_sqrt_ _cupy_square_ _cupy_sin_ _cupy_cos_ _cupy_tanh_ "
     "_cupy_absolute_ _cupy_maximum_ _cupy_minimum_ _cupy_where_ _cupy_clip_ _cupy_greater_ "
     "_cupy_less_ _axpy_kernel_val_ _axpy_kernel_ref_ _scal_kernel_val_ _scal_kernel_ref_ "
     "_op_generic_tensor_kernel_ _cub_detail_transform_",
     NULL, CATEGORY_elementwise, KERNEL_ONE_OPERATION},
    {"_thrust_ _cub_", "_unary_transform_ _binary_transform_",
     CATEGORY_elementwise, KERNEL_ONE_OPERATION},
    {"_eigen_meta_kernel_", "_reduction_op_", CATEGORY_reduction, 0},
    {"_eigen_meta_kernel_", "_cwise_", CATEGORY_elementwise, 0},

    /* Names that hold a word of a later line, and mean something else. */
    {"_embedding_backward_ _embedding_codegen_ _embedding_bag_ _nll_ _cross_entropy_ _topk_ _top_k_ "
     "_routing_ _sort_ _sampling_ _all_reduce_ _allreduce_ _reduce_scatter_ _kv_indices_ _metadata_",
     NULL, CATEGORY_other, 0},
    {"_reshape_and_cache_ _concat_and_cache_ _store_kvcache_ _append_paged_kv_ _nchw_to_nhwc_ "
     "_nhwc_to_nchw_ _nhwc_add_padding_ _tensor_transform_ _utils_transpose_",
     NULL, CATEGORY_conversion, 0},
    {"_split_kreduce_ _epilogue_impl_global_kernel_", NULL, CATEGORY_matmul, KERNEL_HELPER},

    {ATTENTION " _flashinfer_merge_states_ _merge_states_kernel_ _flash_prepare_varlen_",
     NULL, CATEGORY_attention, 0},
    {"_winograd_forward_data_ _winograd_forward_filter_ _winograd_wgrad_data_ _winograd_wgrad_delta_",
     NULL, CATEGORY_convolution, KERNEL_FEEDS_PRODUCT},
    {CONVOLUTIONS, NULL, CATEGORY_convolution, 0},
    {PRODUCTS, NULL, CATEGORY_matmul, KERNEL_PRODUCT},
    {"softmax soft_max " NORMS " _bn_fw_ _bn_bw_ _ln_fwd_ _ln_bwd_ _rowwise_moments_ "
     "_gamma_beta_backward_ _grad_gamma_beta_ _cu_compute_grad_input_",
     NULL, CATEGORY_normalization, 0},
    {"_adam_ _adamw_ _sgd_ _adagrad_ _rmsprop_ _k_optimizer_", NULL, CATEGORY_optimizer, 0},
    {"_and_mul_ _swiglu_ _geglu_ _rotary_ _rope_ _sub_tensor_op_with_scalar_ _scale_packed_tensor_",
     NULL, CATEGORY_elementwise, 0},
    {"_elementwise_ _pointwise_ _eltwise_ _silu_ _gelu_ _relu_ _sigmoid_ _dropout_ _add_bias_ "
     "_bias_add_ _vector_add_ _vec_add_ _vector_mul_ _vector_scale_ _saxpy_ _daxpy_ _axpy_",
     NULL, CATEGORY_elementwise, KERNEL_ONE_OPERATION},
    {"_transpose_ _cast_ _quantize_ _dequantize_ _quant_ _dequant_ _convert_tensor_ "
     "_copy_tensor_ _copy_kernel_", NULL, CATEGORY_conversion, 0},
    {"_reduce_ _reduction_ _device_scan_ _tensor_kernel_scan_ _max_pool_ _avg_pool_ _average_pool_ "
     "_pooling_ _dot_kernel_ _nrm_kernel_ _asum_kernel_", NULL, CATEGORY_reduction, 0},
};

/* Kernels that only run the class that they are given, whose name is then taken for theirs. */
static const char SHELLS[] = "_cutlass_kernel_ _cutlass_device_kernel_ _cudnn_kernel_ "
                             "_cudnn_infer_kernel_ _cudnn_train_kernel_ _kentry_";
// clang-format on

static bool starts_word(const char *name, const char *at) {
    unsigned char before = at > name ? (unsigned char)at[-1] : 0;
    return isupper((unsigned char)*at) &&
           (islower(before) || (isupper(before) && islower((unsigned char)at[1])));
}

/* For the caller to free. */
static char *words_of(const char *name) {
    char *words = memory_zeroed(2 * strlen(name) + 3, 1), *end = stpcpy(words, "_");
    for (const char *at = name;; at++) {
        bool is_letter = isalpha((unsigned char)*at);
        if ((!is_letter || starts_word(name, at)) && end[-1] != '_')
            *end++ = '_';
        if (is_letter)
            *end++ = (char)tolower((unsigned char)*at);
        if (!*at)
            return words;
    }
}

static bool has_any(const char *words, const char *list) {
    size_t size = strlen(words);
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' '))
        if (memmem(words, size, list, length))
            return true;
    return false;
}

/* A template's name and its arguments. */
struct spelling {
    char *function, *arguments;
    bool has_log_flag; /* PyTorch's warp softmax takes `is_log_softmax` as its fifth argument. */
};

static struct spelling spelling_of(const char *name) {
    const char *type = text_starts_with(name, "std::enable_if<") ? strstr(name, ">::type ") : NULL;
    struct name_terms terms = name_terms_of(type ? type + strlen(">::type ") : name);
    struct spelling spelling = {0};
    struct text_stream arguments;
    text_stream_open(&arguments);
    size_t position = 0, next = 0;
    for (size_t i = 0; i < terms.list.count; i++) {
        const struct name_term *term = &terms.list.items[i];
        fprintf(arguments.out, "%s ", term->text);
        if (i == next) {
            next = term->end;
            spelling.has_log_flag |= ++position == 5 && strcmp(term->text, "true") == 0;
        }
    }
    char *text = text_stream_close(&arguments);
    /* Nsight Systems' short names have no namespace. */
    bool is_aten_loop = !*terms.scope && strcmp(terms.function, "elementwise_kernel") == 0 &&
                        strstr(text, "gpu_kernel_impl");
    char *function = memory_format("%s%s", is_aten_loop ? "native::" : terms.scope, terms.function);
    spelling.function = words_of(function);
    spelling.arguments = words_of(text);
    if (has_any(spelling.function, SHELLS)) {
        free(spelling.function);
        char *head = memory_format("%.*s", (int)strcspn(name, ",("), name);
        spelling.function = words_of(head);
        free(head);
    }
    free(function);
    free(text);
    name_terms_clear(&terms);
    return spelling;
}

static unsigned softmax_traits(const struct spelling *spelling) {
    static const char LOGARITHMS[] = "_log_softmax_ _log_soft_max_ _logsoftmax_";
    const char *function = spelling->function;
    if (!has_any(function, "softmax soft_max") || has_any(function, LOGARITHMS) ||
        has_any(spelling->arguments, LOGARITHMS) ||
        (spelling->has_log_flag && strstr(function, "_softmax_warp_")))
        return 0;
    return has_any(function, "_softmax_backward_ _max_backward_ _warp_backward_ _bw_ _bwd_ _grad_")
               ? KERNEL_SOFTMAX_GRADIENT
               : KERNEL_SOFTMAX;
}

/* The operators' names do tell Inductor's reductions and templates apart. XLA puts one in the
 * middle of "loop_add_fusion". */
static struct kernel_kind refine_generated(struct kernel_kind kind, const char *function) {
    if (has_any(function, INDUCTOR_REDUCTIONS) && has_any(function, "softmax " NORMS))
        kind.category = CATEGORY_normalization;
    if (has_any(function, "_triton_tem_")) {
        kind.traits |= KERNEL_PYTORCH;
        if (kind.category != CATEGORY_attention &&
            has_any(function, "_mm_ _addmm_ _bmm_ _baddbmm_"))
            kind = (struct kernel_kind){CATEGORY_matmul, kind.traits | KERNEL_PRODUCT};
    }
    if (text_ends_with(function, "_fusion_") && kind.category == CATEGORY_other &&
        text_starts_with(function, "_loop_"))
        kind = (struct kernel_kind){CATEGORY_elementwise, 0};
    return kind;
}

struct kernel_kind name_kind(const char *name) {
    char *readable = kernel_name_readable(name);
    struct spelling spelling = spelling_of(readable);
    struct kernel_kind kind = {0};
    for (const struct naming *naming = NAMINGS; naming < NAMINGS + COUNT_OF(NAMINGS); naming++) {
        if (has_any(spelling.function, naming->function) &&
            (!naming->arguments || has_any(spelling.arguments, naming->arguments))) {
            kind = (struct kernel_kind){naming->category, naming->traits};
            break;
        }
    }
    kind = refine_generated(kind, spelling.function);
    /* PyTorch's own dropout calls itself fused. */
    if (has_any(spelling.function, "_fused_") &&
        !has_any(spelling.function, "_fused_dropout_kernel_"))
        kind.traits &= ~KERNEL_ONE_OPERATION;
    if (kind.category == CATEGORY_normalization)
        kind.traits |= softmax_traits(&spelling);
    if (strstr(readable, "at::native::") || strstr(readable, "c10::"))
        kind.traits |= KERNEL_PYTORCH;
    free(spelling.function);
    free(spelling.arguments);
    free(readable);
    return kind;
}

const char *category_name(enum kernel_category category) {
#define CATEGORY_NAME(name, words) #name,
    return (const char *const[]){EACH_CATEGORY(CATEGORY_NAME)}[category];
}

const char *category_words(enum kernel_category category) {
#define CATEGORY_WORDS(name, words) words,
    return (const char *const[]){EACH_CATEGORY(CATEGORY_WORDS)}[category];
}
