"""Operators of each kind, forward and backward. Tests find lines by their comments.

After warming up, it runs its step three times: plainly, under torch.profiler, and under
emit_nvtx. It prints the operators and their shapes as the profiler saw them.
"""

import json
import os
import threading

import torch
from torch.profiler import record_function
from torch.utils.checkpoint import checkpoint


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x + x  # SUM

    @staticmethod
    def backward(_, gradient):
        return gradient * 2


@torch.library.custom_op("tests::shift", mutates_args=())
def shift(x: torch.Tensor, amount: float) -> torch.Tensor:
    return (x + amount).clamp(min=0)  # SHIFT


def block(x):
    return torch.tanh(x)  # BLOCK


def recomputed(x):
    x = Twice.apply(x)
    scale = torch.full((8, 35), 2.0, device="cuda")  # SCALE
    return (x * scale).exp()  # AGAIN


def other_passes():
    leaf = ones.clone().requires_grad_()
    for has_threads in (True, False):
        y = checkpoint(recomputed, leaf, use_reentrant=False)
        with torch.autograd.set_multithreading_enabled(has_threads), record_function("again"):
            torch.autograd.grad(y, leaf, ones)
    y = leaf.exp()  # EXPONENTIAL
    with record_function("graph"):
        torch.autograd.grad(y, leaf, ones, create_graph=True)


def step():
    with record_function("forward"):
        x = layer(batch)  # LAYER
        x = torch.cat([x, x[:, :3]], dim=1)  # JOIN
        x = Twice.apply(x)  # TWICE
        x = checkpoint(block, x, use_reentrant=True)
        x = x.sigmoid()  # SIGMOID
        shift(cube, 1.0)
    with record_function("backward"):
        x.backward(ones)  # BACKWARD
    optimizer.step()  # UPDATE


def hand_over():
    """A range that another thread ends, and two that end out of turn."""
    first, second, handed = (record_function(name) for name in ("first", "second", "handed"))
    for each in (first, second, handed):
        each.__enter__()
    helper = threading.Thread(target=handed.__exit__, args=(None, None, None))
    helper.start()
    helper.join()
    first.__exit__(None, None, None)
    batch.neg()
    second.__exit__(None, None, None)


layer = torch.nn.Linear(16, 32).cuda()
optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
batch, ones = torch.ones(8, 16, device="cuda"), torch.ones(8, 35, device="cuda")
cube = torch.ones(1, 2, 3, 4, 5, 6, device="cuda")
step()
hand_over()
if not os.fork():
    with record_function("child"):
        os._exit(int(torch.ones(3).sum().item()) - 3)
assert os.wait()[1] == 0

with torch.cuda.nvtx.range("plain"):
    step()
other_passes()
cpu = [torch.profiler.ProfilerActivity.CPU]
profile = torch.profiler.profile(activities=cpu, record_shapes=True)
with profile, torch.cuda.nvtx.range("profiled"):
    step()
with torch.cuda.nvtx.range("emitted"), torch.autograd.profiler.emit_nvtx(record_shapes=True):
    step()
print(json.dumps([(event.name, event.input_shapes) for event in profile.events()]))
