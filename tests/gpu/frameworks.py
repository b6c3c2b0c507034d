"""A little GPU work in the framework that the argument names. Results are whole numbers, so they
do not depend on the order of a sum."""

import sys


def use_torch():
    import torch

    matrix = (torch.arange(256 * 256) % 3).float().reshape(256, 256).cuda()
    for _ in range(5):
        product = torch.relu(matrix @ matrix - 1)
    image = torch.nn.functional.max_pool2d(product.reshape(1, 1, 256, 256), 2)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        image += 1
    for _ in range(3):
        graph.replay()
    print(image.double().sum().item())


def use_triton():
    global tl  # Triton looks names up in the kernel's module.
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def double_values(values):
        places = values + tl.program_id(0) * 256 + tl.arange(0, 256)
        tl.store(places, 2 * tl.load(places))

    values = torch.ones(4096, device="cuda")
    for _ in range(5):
        double_values[(16,)](values)
    print(values.sum().item())


def use_cupy():
    import cupy

    values = cupy.arange(1 << 16)
    for _ in range(5):
        values = values * 3 % 1001
    print(int(values.sum()))


def use_jax():
    import jax

    with jax.default_device(jax.devices("gpu")[0]):
        step = jax.jit(lambda values: values * 3 % 1001)
        values = jax.numpy.arange(1 << 16)
        for _ in range(5):
            values = step(values)
        print(int(values.sum()))


if __name__ == "__main__":
    globals()[f"use_{sys.argv[1]}"]()
