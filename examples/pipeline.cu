// Sends batches to the device and filters them.
//
//   pipeline pageable   copies from ordinary memory, and never while a kernel runs
//   pipeline pinned     copies from pinned memory on two streams, beside the other's kernels
#include "check.h"

constexpr int BATCHES = 24, PASSES = 12, COUNT = 1 << 21, THREADS = 256;
constexpr size_t BYTES = sizeof(float) * COUNT;

__global__ void filter(float *values) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = 0.5f * values[i] + 1.0f;
}

int main(int argc, char **argv) {
    bool pinned = choose(argc, argv, "pageable", "pinned");
    float *samples, *batches[2];
    cudaStream_t streams[2] = {};
    if (pinned)
        CHECK(cudaMallocHost(&samples, BYTES));
    else
        samples = new float[COUNT];
    for (int i = 0; i < COUNT; i++)
        samples[i] = i % 101;
    for (int i = 0; i < 2; i++) {
        CHECK(cudaMalloc(&batches[i], BYTES));
        if (pinned)
            CHECK(cudaStreamCreate(&streams[i]));
    }

    for (int i = 0; i < BATCHES; i++) {
        float *batch = batches[i % 2];
        if (pinned)
            CHECK(cudaMemcpyAsync(batch, samples, BYTES, cudaMemcpyHostToDevice, streams[i % 2]));
        else
            CHECK(cudaMemcpy(batch, samples, BYTES, cudaMemcpyHostToDevice));
        for (int pass = 0; pass < PASSES; pass++)
            filter<<<COUNT / THREADS, THREADS, 0, streams[i % 2]>>>(batch);
    }
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());

    std::printf("checksum %.3f\n", checksum(batches[0]));
    for (float *batch : batches)
        CHECK(cudaFree(batch));
    if (pinned)
        CHECK(cudaFreeHost(samples));
    else
        delete[] samples;
}
