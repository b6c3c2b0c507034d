// Gradient descent on a stack of elementwise layers.
//
//   train naive   allocates a scratch buffer in every step, and reads each layer's loss at once
//   train tuned   keeps the buffer, and reads all the losses when training ends
#include "check.h"

#include <nvtx3/nvToolsExt.h>

constexpr int STEPS = 40, LAYERS = 12, WIDTH = 1 << 21, THREADS = 256, BLOCKS = WIDTH / THREADS;

__global__ void initialize(float *weights) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    weights[i] = (i % 17) / 16.0f;
}

__global__ void forward(const float *weights, float *errors, float *loss) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float error = weights[i] - 0.25f;
    errors[i] = error;
    if (i == 0)
        *loss = error * error;
}

__global__ void descend(float *weights, const float *errors, float rate) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    weights[i] -= rate * errors[i];
}

struct Model {
    float *weights, *errors, *losses;
};

static void step(Model &model, float *losses, bool tuned) {
    if (!tuned)
        CHECK(cudaMalloc(&model.errors, sizeof(float) * LAYERS * WIDTH));

    nvtxRangePushA("forward");
    for (int layer = 0; layer < LAYERS; layer++) {
        forward<<<BLOCKS, THREADS>>>(model.weights + layer * WIDTH, model.errors + layer * WIDTH,
                                     model.losses + layer);
        if (!tuned)
            CHECK(cudaMemcpy(losses + layer, model.losses + layer, sizeof(float),
                             cudaMemcpyDeviceToHost));
    }
    nvtxRangePop();

    nvtxRangePushA("update");
    for (int layer = 0; layer < LAYERS; layer++)
        descend<<<BLOCKS, THREADS>>>(model.weights + layer * WIDTH, model.errors + layer * WIDTH,
                                     0.05f);
    nvtxRangePop();

    if (!tuned)
        CHECK(cudaFree(model.errors));
}

int main(int argc, char **argv) {
    bool tuned = choose(argc, argv, "naive", "tuned");
    Model model = {};
    float losses[LAYERS];
    CHECK(cudaMalloc(&model.weights, sizeof(float) * LAYERS * WIDTH));
    CHECK(cudaMalloc(&model.losses, sizeof losses));
    if (tuned)
        CHECK(cudaMalloc(&model.errors, sizeof(float) * LAYERS * WIDTH));
    initialize<<<LAYERS * BLOCKS, THREADS>>>(model.weights);

    for (int i = 0; i < STEPS; i++) {
        nvtxRangePushA("step");
        step(model, losses, tuned);
        nvtxRangePop();
    }
    CHECK(cudaGetLastError());

    if (tuned) {
        CHECK(cudaMemcpy(losses, model.losses, sizeof losses, cudaMemcpyDeviceToHost));
        CHECK(cudaFree(model.errors));
    }
    std::printf("loss %.6f, checksum %.3f\n", losses[0], checksum(model.weights));
    CHECK(cudaFree(model.weights));
    CHECK(cudaFree(model.losses));
}
