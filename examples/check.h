// Error handling and argument reading for the examples.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>

inline void check(cudaError_t error, const char *call) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
        std::exit(EXIT_FAILURE);
    }
}

#define CHECK(call) check(call, #call)

// Whether the one argument is `second`. No argument means `first`, and anything else ends the
// program.
inline bool choose(int argc, char **argv, const char *first, const char *second) {
    const char *word = argc > 1 ? argv[1] : first;
    if (argc > 2 || (std::strcmp(word, first) != 0 && std::strcmp(word, second) != 0)) {
        std::fprintf(stderr, "usage: %s [%s|%s]\n", argv[0], first, second);
        std::exit(2);
    }
    return std::strcmp(word, second) == 0;
}

// A weighted sum of the first 1,024 floats of a device buffer.
inline double checksum(const float *device_values) {
    float values[1024];
    CHECK(cudaMemcpy(values, device_values, sizeof values, cudaMemcpyDeviceToHost));
    double sum = 0;
    for (int i = 0; i < 1024; i++)
        sum += values[i] * (i % 7 + 1.0);
    return sum;
}
