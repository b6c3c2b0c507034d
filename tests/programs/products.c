/* Multiplies matrices through libcublas_mock.so, which it opens privately, as JAX and CuPy do. */
#include "tests/programs/program.h"

#include <dlfcn.h>

enum { TF32_MATH = 3, DEVICE_POINTERS = 1, COMPUTE_32F = 68, COMPUTE_32I = 72, COMPUTE_TF32 = 77 };
enum { FP32 = 0, INT8 = 3, INT32 = 10, BF16 = 14, E4M3 = 28, E5M2 = 29 };

typedef int gemm_function(void *, int, int, int, int, int, const void *, const void *, int,
                          const void *, int, const void *, void *, int);
typedef int matmul_function(void *, const void *, const void *, const void *, const void *,
                            const void *, const void *, const void *, const void *, const void *,
                            void *, const void *, const void *, void *, size_t, CUstream);

static const float ZERO = 0, ONE = 1;
static void *library;
static int handle[2], other_handle[2];

static void *open_library(const char *path) {
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    EXPECT(library != NULL, true);
    return library;
}

static void begin(void) {
    start(0);
    open_library("libcublas_mock.so");
}

static int gemm(const char *name, void *with, int m, const void *beta) {
    gemm_function *function = dlsym(library, name);
    return function(with, 0, 0, m, 512, 1024, &ONE, NULL, m, NULL, 1024, beta, NULL, m);
}

static int set(const char *name, void *of, int mode) {
    return ((int (*)(void *, int))dlsym(library, name))(of, mode);
}

static void destroy(void *which) {
    CHECK(((int (*)(void *))dlsym(library, "cublasDestroy_v2"))(which));
}

/* Each product's `m` is its number. */
static void modes(void) {
    begin();
    EXPECT(dlsym(RTLD_DEFAULT, "cublasSgemm_v2") == NULL, true);
    EXPECT(gemm("cublasSgemm_v2", NULL, 9, &ZERO), 1);
    CHECK(gemm("cublasSgemm_v2", handle, 1, &ONE));
    CHECK(set("cublasSetMathMode", handle, TF32_MATH | 16));
    EXPECT(set("cublasSetMathMode", handle, -16), 7);
    CHECK(gemm("cublasSgemm_v2", handle, 2, &ZERO));
    CHECK(gemm("cublasSgemm_v2", other_handle, 3, &ZERO));
    CHECK(set("cublasSetPointerMode_v2", handle, DEVICE_POINTERS));
    CHECK(gemm("cublasSgemm_v2", handle, 4, (void *)16));
    destroy(handle);
    CHECK(gemm("cublasSgemm_v2", handle, 5, &ONE));
    CHECK(gemm("cublasHgemm", handle, 6, &ZERO));
    launch(load_kernel("outside"), NULL, 0);
}

static void lt(void) {
    begin();
    if (arguments[0])
        CHECK(((int (*)(int))dlsym(library, "cublasLtLoggerSetLevel"))(atoi(arguments[0])));
    matmul_function *matmul = dlsym(library, "cublasLtMatmul");
    /* The product's compute type, scale type, pointer mode and transposition of A. Then for A, B
     * and D: type, order, rows, columns, leading size, batch and stride. */
    static const int64_t CASES[][4][7] = {
        {{COMPUTE_32F, FP32, 0, 1},
         {E4M3, 0, 64, 16, 64, 1},
         {E5M2, 0, 64, 32, 64, 1},
         {BF16, 0, 16, 32, 16, 1}},
        {{COMPUTE_32I, INT32, 1, 0},
         {INT8, 1, 16, 64, 64, 1},
         {INT8, 1, 64, 32, 32, 1},
         {INT32, 1, 16, 32, 32, 1}},
        {{COMPUTE_TF32, FP32, 0, 0},
         {FP32, 0, 16, 64, 16, 3, 0},
         {FP32, 0, 64, 32, 64, 3, 2048},
         {FP32, 0, 16, 32, 16, 3, 512}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const void *beta = CASES[i][0][2] ? (void *)16 : i ? &ONE : &ZERO;
        CHECK(matmul(handle, CASES[i][0], &ONE, NULL, CASES[i][1], NULL, CASES[i][2], beta, NULL,
                     CASES[i][3], NULL, CASES[i][3], NULL, NULL, 0, NULL));
    }
    void *bad = (void *)16;
    EXPECT(matmul(NULL, bad, bad, bad, bad, bad, bad, bad, bad, bad, bad, bad, bad, bad, 0, NULL),
           1);
}

/* Keeps the first library open while each of the others comes and goes. */
static void versions(void) {
    start(0);
    void *first = open_library(arguments[0]);
    for (int i = 1; arguments[i]; i++) {
        void *other = open_library(arguments[i]);
        CHECK(gemm("cublasSgemm_v2", handle, 2, &ZERO));
        destroy(handle);
        library = first;
        CHECK(gemm("cublasSgemm_v2", handle, 1, &ZERO));
        destroy(handle);
        CHECK(dlclose(other));
    }
}

/* Arguments: the number of steps, the `m` of their products, and the math mode. */
static void steps(void) {
    begin();
    CHECK(set("cublasSetMathMode", handle, atoi(arguments[2])));
    for (int step = atoi(arguments[0]); step > 0; step--) {
        CHECK(gemm("cublasSgemm_v2", handle, atoi(arguments[1]), &ZERO));
        if (step % 100 == 1)
            CHECK(cuCtxSynchronize());
    }
}

static void graph(void) {
    begin();
    CUgraph captured;
    CUgraphExec ready;
    CHECK(gemm("cublasSgemm_v2", handle, 1, &ZERO));
    CHECK(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 3; i++)
        CHECK(gemm("cublasSgemm_v2", handle, MAX(i, 1), &ZERO));
    CHECK(cuStreamEndCapture(CU_STREAM_PER_THREAD, &captured));
    CHECK(cuGraphInstantiate(&ready, captured, 0));
    for (int i = 0; i < 10; i++)
        CHECK(cuGraphLaunch(ready, NULL));
}

SCENARIOS(SCENARIO(modes), SCENARIO(graph), SCENARIO(lt), SCENARIO(versions), SCENARIO(steps))
