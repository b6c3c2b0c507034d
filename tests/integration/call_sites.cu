// Each line that ends in a "site:" comment must be named as a call site, with that runtime call and
// that function. With an argument, the first call to CUDA is a launch.
#include <cuda_runtime.h>

__global__ void plain(float *x) {
    x[0] = 1;
}

template <class T> __global__ void generic(T *x) {
    x[0] = 2;
}

static __global__ void local(float *x) {
    x[0] = 3;
}

namespace {
__global__ void unnamed(float *x) {
    x[0] = 4;
}
} // namespace

extern "C" __global__ void unmangled(float *x) {
    x[0] = 5;
}

static float host;
static volatile int calls; // Work after a call keeps it from becoming a jump.

inline __attribute__((always_inline)) void fetch(float *x) {
    cudaMemcpy(&host, x, 4, cudaMemcpyDeviceToHost); // site: cudaMemcpy fetch
}

namespace model {
template <int N> __attribute__((noinline)) void plain(float *x) {
    ::plain<<<N, 1>>>(x); // site: cudaLaunchKernel model::plain<2>
    calls = calls + 1;
}
} // namespace model

extern "C" __attribute__((noinline)) void cudaClearAll(float *x) {
    cudaMemset(x, 0, 4); // site: cudaMemset cudaClearAll
    calls = calls + 1;
}

int main(int argc, char **) {
    float *x = nullptr;
    if (argc > 1)
        plain<<<1, 1>>>(x); // first: cudaLaunchKernel main
    cudaMalloc(&x, 4);      // site: cudaMalloc main
    plain<<<1, 1>>>(x);     // site: cudaLaunchKernel main
    generic<<<1, 1>>>(x);   // site: cudaLaunchKernel main
    local<<<1, 1>>>(x);     // site: cudaLaunchKernel main
    unnamed<<<1, 1>>>(x);   // site: cudaLaunchKernel main
    unmangled<<<1, 1>>>(x); // site: cudaLaunchKernel main
    model::plain<2>(x);
    cudaClearAll(x);
    fetch(x);
    cudaDeviceSynchronize(); // site: cudaDeviceSynchronize main
    return 0;
}
