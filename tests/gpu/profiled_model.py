"""Trains a model for one step under torch.profiler, whose trace goes to profile.json.

torch.profiler gives a function's first line, not the line that ran. So each function here that
launches work does it on the line after its `def`. Nothing is launched after the profiled step.
"""

import torch
from torch.nn import functional


def convolve(images, filters):
    return functional.conv2d(images, filters, padding=1).flatten(2).transpose(1, 2).contiguous()


def project(states, weights, bias):
    return functional.linear(functional.layer_norm(states, states.shape[-1:]), weights, bias)


def attend(states):
    return torch.softmax(states @ states.transpose(1, 2) / 16, -1) @ states


def attend_fused(heads):
    return functional.scaled_dot_product_attention(heads, heads, heads).flatten(0, 2)


def classify(states, weights):
    return functional.gelu(states.float() @ weights).square().mean()


def forward(images, filters, weights, bias, classes):
    states = attend(project(convolve(images, filters), weights, bias))
    return classify(attend_fused(states.unsqueeze(1)), classes)


def backward(loss):
    loss.backward()


def update(optimizer):
    optimizer.step()


def main():
    def parameter(*shape, dtype=torch.bfloat16):
        return torch.randn(shape, dtype=dtype, device="cuda", requires_grad=True)

    images = torch.randn(8, 16, 16, 24, dtype=torch.bfloat16, device="cuda")
    parameters = [parameter(64, 16, 3, 3), parameter(128, 64), parameter(128)]
    parameters.append(parameter(128, 1001, dtype=torch.float32))
    optimizer = torch.optim.AdamW(parameters)

    def step():
        backward(forward(images, *parameters))
        update(optimizer)
        torch.cuda.synchronize()

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        forward(images, *parameters)
    graph.replay()
    with torch.profiler.profile(record_shapes=True, with_stack=True) as profile:
        step()
    profile.export_chrome_trace("profile.json")


if __name__ == "__main__":
    main()
