"""Trains examples/transformer.py in turns with another process. Usage: step_time.py TURNS

After warm-up, each turn waits for a line of input, takes a few steps and prints their seconds.
"""

import gc
import itertools
import sys
import time

from torch.optim.optimizer import register_optimizer_step_post_hook
from transformer import Transformer, train

WARM_UP, STEPS_A_TURN = 100, 2

steps = itertools.count(1 - WARM_UP)
start_s = None


def end_step(*_):
    global start_s
    step = next(steps)
    if step < 0 or step % STEPS_A_TURN:
        return
    if not step:
        gc.freeze()  # A full collection would make one turn several times as long.
    print(time.perf_counter() - start_s if step else 0, flush=True)
    sys.stdin.readline()
    start_s = time.perf_counter()


register_optimizer_step_post_hook(end_step)
train(Transformer().cuda(), WARM_UP + STEPS_A_TURN * int(sys.argv[1]))
