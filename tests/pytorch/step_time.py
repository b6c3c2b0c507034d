"""Prints the mean seconds of a step of examples/transformer.py. Usage: step_time.py STEPS"""

import sys
import time

from torch.optim.optimizer import register_optimizer_step_post_hook
from transformer import Transformer, train

WARM_UP = 100

ends_s = []
register_optimizer_step_post_hook(lambda *_: ends_s.append(time.perf_counter()))
train(Transformer().cuda(), WARM_UP + int(sys.argv[1]))
print((ends_s[-1] - ends_s[WARM_UP - 1]) / int(sys.argv[1]))
