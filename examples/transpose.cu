// Transposes a square matrix.
//
//   transpose naive   neighbouring threads write a whole row apart
//   transpose tiled   goes through a padded tile of shared memory, so reads and writes coalesce
#include "check.h"

constexpr int SIZE = 4096, TILE = 32, ROWS = 8, REPEATS = 50;

__global__ void fill(float *matrix) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    matrix[i] = i % 251;
}

__global__ void transpose_naive(float *out, const float *in, int size) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[x * size + y] = in[y * size + x];
}

__global__ void transpose_tiled(float *out, const float *in, int size) {
    __shared__ float tile[TILE][TILE + 1];
    int left = blockIdx.x * TILE, top = blockIdx.y * TILE;
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        tile[row][threadIdx.x] = in[(top + row) * size + left + threadIdx.x];
    __syncthreads();
    for (int row = threadIdx.y; row < TILE; row += ROWS)
        out[(left + row) * size + top + threadIdx.x] = tile[threadIdx.x][row];
}

int main(int argc, char **argv) {
    bool tiled = choose(argc, argv, "naive", "tiled");
    float *in, *out;
    CHECK(cudaMalloc(&in, sizeof(float) * SIZE * SIZE));
    CHECK(cudaMalloc(&out, sizeof(float) * SIZE * SIZE));
    fill<<<SIZE * SIZE / 256, 256>>>(in);

    for (int i = 0; i < REPEATS; i++) {
        if (tiled)
            transpose_tiled<<<dim3(SIZE / TILE, SIZE / TILE), dim3(TILE, ROWS)>>>(out, in, SIZE);
        else
            transpose_naive<<<dim3(SIZE / TILE, SIZE / ROWS), dim3(TILE, ROWS)>>>(out, in, SIZE);
    }
    CHECK(cudaGetLastError());

    std::printf("checksum %.3f\n", checksum(out));
    CHECK(cudaFree(in));
    CHECK(cudaFree(out));
}
