// Diffuses heat along a rod, in many short kernels.
//
//   stencil launches   launches each kernel by itself
//   stencil graph      captures one step in a graph and replays it
#include "check.h"

constexpr int STEPS = 100, SWEEPS = 20, CELLS = 108 * 8 * 256, THREADS = 256;

__global__ void diffuse(float *next, const float *now) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    next[i] = i == 0 || i == CELLS - 1 ? 100.0f : (now[i - 1] + now[i] + now[i + 1]) / 3;
}

static void step(float *even, float *odd, cudaStream_t stream) {
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        diffuse<<<CELLS / THREADS, THREADS, 0, stream>>>(odd, even);
        diffuse<<<CELLS / THREADS, THREADS, 0, stream>>>(even, odd);
    }
}

static void replay(float *even, float *odd, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step(even, odd, stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < STEPS; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
}

int main(int argc, char **argv) {
    bool as_graph = choose(argc, argv, "launches", "graph");
    float *even, *odd;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&even, sizeof(float) * CELLS));
    CHECK(cudaMalloc(&odd, sizeof(float) * CELLS));
    CHECK(cudaMemsetAsync(even, 0, sizeof(float) * CELLS, stream));

    if (as_graph)
        replay(even, odd, stream);
    else
        for (int i = 0; i < STEPS; i++)
            step(even, odd, stream);
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(stream));

    std::printf("checksum %.3f\n", checksum(even));
    CHECK(cudaFree(even));
    CHECK(cudaFree(odd));
    CHECK(cudaStreamDestroy(stream));
}
