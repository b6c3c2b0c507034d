// With callee.cu, a program that needs separate compilation.
__device__ float every_fourth(const float *source, int i);

__global__ void collect(float *target, const float *source) {
    target[threadIdx.x] = every_fourth(source, threadIdx.x);
}

int main() {
    float *buffer;
    cudaMalloc(&buffer, 4096);
    collect<<<1, 64>>>(buffer, buffer + 256);
    return cudaDeviceSynchronize();
}
