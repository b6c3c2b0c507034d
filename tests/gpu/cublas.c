/* A matrix product by cuBLAS. It prints each call's status, so it also shows how they fail. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

enum { SIZE = 512, COUNT = SIZE * SIZE, REPEATS = 10 };

int main(void) {
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i % 3);
    cublasHandle_t handle = NULL;
    int status = cublasCreate(&handle);
    printf("create %d\n", status);
    if (status)
        return 1;
    float *in = NULL, *out = NULL, one = 1, zero = 0;
    status |= (int)cudaMalloc((void **)&in, sizeof values);
    status |= (int)cudaMalloc((void **)&out, sizeof values);
    status |= (int)cublasSetVector(COUNT, sizeof *values, values, 1, in, 1);
    for (int i = 0; i < REPEATS; i++)
        status |= (int)cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, in,
                                   SIZE, in, SIZE, &zero, out, SIZE);
    status |= (int)cublasGetVector(COUNT, sizeof *values, out, 1, values, 1);
    printf("status %d, corners %g %g\n", status, values[0], values[COUNT - 1]);
    return status || cublasDestroy(handle);
}
