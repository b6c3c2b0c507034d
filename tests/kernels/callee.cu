// The function that caller.cu calls.
__device__ float every_fourth(const float *source, int i) {
    return source[4 * i];
}
