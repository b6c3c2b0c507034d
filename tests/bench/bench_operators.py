"""Measures what observing PyTorch's operators costs, and what the recorder says that it costs.

The operators run on small CPU tensors, so nothing else of the recorder is in the figures. The
program switches PyTorch's observers off and on for its thread, in turns, and takes the least times.
"""

import json
import sys
import tempfile
from pathlib import Path

from bench import PRELOAD, ROOT, figure, finish, measure, query

PROGRAM = """
import json, sys, time, torch
torch.set_num_threads(1)
torch.cuda.init()
x, weight, bias = torch.ones(2, 3, 4), torch.ones(4, 4, requires_grad=True), torch.ones(4)
cases = {
    "relu": x.relu,
    "transpose": lambda: x.transpose(1, 2),
    "linear, with gradients": lambda: torch.nn.functional.linear(x, weight, bias),
    "linear and its backward pass": lambda: torch.nn.functional.linear(x, weight).sum().backward(),
}
ROUNDS, CALLS = 150, 100
found, total_ns = {}, 0
for name, case in cases.items():
    least = {False: 1e18, True: 1e18}
    for on in [False, True] * ROUNDS:
        torch.autograd._enable_record_function(on)
        start = time.thread_time_ns()
        for _ in range(CALLS):
            case()
        least[on] = min(least[on], (time.thread_time_ns() - start) / CALLS)
    torch.autograd._enable_record_function(False)
    found[name] = (least[False], least[True] - least[False])
    total_ns += found[name][1] * ROUNDS * CALLS
print(json.dumps([found, total_ns]))
"""

for timing in sys.argv[1:] or ("all", "off"):
    with tempfile.TemporaryDirectory() as folder:
        done = measure(
            *(ROOT / "scripts/simulate", "--pytorch", "env", f"LD_PRELOAD={PRELOAD}"),
            *("python", "-c", PROGRAM),
            WARPLINE_OUTPUT=folder,
            WARPLINE_TIMING=timing,
        )
        found, total_ns = json.loads(done.stdout)
        for name, (plain_ns, added_ns) in found.items():
            figure(f"timing {timing}: added to {name} ({plain_ns / 1000:.1f} us)", added_ns, "ns")
        (session,) = Path(folder).glob("*.sqlite")
        (row,) = query(session, "SELECT recorder_cost_ns FROM session")
        if timing == "all":
            share = row["recorder_cost_ns"] / total_ns
            figure("stated cost over measured cost", share, at_least=0.6, at_most=1.6)
finish()
