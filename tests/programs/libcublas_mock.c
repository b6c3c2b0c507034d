/* A few of cuBLAS's and cuBLASLt's functions, for tests that need none of their headers. A product
 * launches what a real split-K one does. It runs at 60% of an A100's peak. */
#include "tests/programs/program.h"

#include <dlfcn.h>

enum { TF32_MATH = 3, LOGS_CALLS = 5, TRANSPOSE_A = 3, ROWS = 2, COLUMNS = 3 };

struct handle {
    int math_mode, pointer_mode;
};

static int log_level;

static int multiply(double flops, double flops_per_ns) {
    static CUfunction product, sum;
    static CUdeviceptr workspace;
    if (!product) {
        product = load_kernel("mock_gemm");
        sum = load_kernel("splitKreduce_kernel");
        workspace = device_memory(4);
    }
    CHECK(cuMemsetD8Async(workspace, 0, 4, CU_STREAM_PER_THREAD));
    launch(product, CU_STREAM_PER_THREAD, 2000 + (int64_t)(flops / flops_per_ns / 0.6));
    launch(sum, CU_STREAM_PER_THREAD, 1000);
    return 0;
}

/* Says which copy of this library was reached. */
int cublasDestroy_v2(struct handle *handle) {
    Dl_info own;
    *handle = (struct handle){0};
    return !dladdr(&log_level, &own) || puts(strrchr(own.dli_fname, '/') + 1) < 0;
}

int cublasSetMathMode(struct handle *handle, int mode) {
    if (mode < 0)
        return 7;
    handle->math_mode = mode;
    return 0;
}

int cublasSetPointerMode_v2(struct handle *handle, int mode) {
    handle->pointer_mode = mode;
    return 0;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

int cublasSgemm_v2(struct handle *handle, int transpose_a, int transpose_b, int m, int n, int k,
                   const float *alpha, const float *a, int lda, const float *b, int ldb,
                   const float *beta, float *c, int ldc) {
    return handle ? multiply(2.0 * m * n * k, handle->math_mode == TF32_MATH ? 155900 : 19490) : 1;
}

/* A descriptor is an array of its attributes. */
int cublasLtMatmul(void *handle, const int64_t *product, const void *alpha, const void *a,
                   const int64_t *a_layout, const void *b, const int64_t *b_layout,
                   const void *beta, const void *c, const int64_t *c_layout, void *d,
                   const int64_t *d_layout, const void *algorithm, void *workspace, size_t size,
                   CUstream stream) {
    if (!handle)
        return 1;
    int64_t k = a_layout[product[TRANSPOSE_A] ? ROWS : COLUMNS];
    return multiply(2.0 * (double)(d_layout[ROWS] * d_layout[COLUMNS] * k), 311800);
}

int cublasHgemm(struct handle *handle, int transpose_a, int transpose_b, int m, int n, int k,
                const void *alpha, const void *a, int lda, const void *b, int ldb, const void *beta,
                void *c, int ldc) {
    const int64_t product[8] = {0}, a_layout[8] = {2, 0, m, k, m, 1},
                  c_layout[8] = {2, 0, m, n, m, 1};
    return cublasLtMatmul(handle, product, alpha, a, a_layout, b, a_layout, beta, c, c_layout, c,
                          c_layout, NULL, NULL, 0, NULL);
}

// NOLINTEND(misc-unused-parameters)

int cublasLtLoggerSetLevel(int level) {
    log_level = level;
    return 0;
}

int cublasLtMatrixLayoutGetAttribute(const int64_t *descriptor, int attribute, void *value,
                                     size_t size, size_t *written) {
    if (log_level >= LOGS_CALLS || getenv("CUBLASLT_LOG_MASK"))
        puts("GetAttribute");
    memcpy(value, &descriptor[attribute], *written = size);
    return 0;
}

int cublasLtMatmulDescGetAttribute(const int64_t *descriptor, int attribute, void *value,
                                   size_t size, size_t *written) {
    return cublasLtMatrixLayoutGetAttribute(descriptor, attribute, value, size, written);
}
