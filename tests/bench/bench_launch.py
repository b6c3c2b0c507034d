"""What a launch costs its thread, with the simulator charging the published costs."""

import json
import statistics
import tempfile
from pathlib import Path

from bench import PROGRAMS, figure, finish, simulate

LAUNCHES = 20_000
ROUNDS = 5
WARM_UP = 2000
# Each kernel's length and the host's pause after each launch, in nanoseconds.
LOOPS = {
    "back to back": (2000, 0),
    "backlogged stream": (50_000, 10_000),
    "idle stream": (2000, 30_000),
}


def launch_ns(loop, **options):
    run = simulate(
        "workloads", "loop", LAUNCHES, *LOOPS[loop], WARPSIM_COSTS="published", **options
    )
    return float(run.stdout)


def ratio(loop, mode, **baseline):
    """The median over rounds that alternate, so that both sides meet the same machine."""
    with tempfile.TemporaryDirectory() as out:
        return statistics.median(
            launch_ns(loop, output=out, WARPLINE_TIMING=mode) / launch_ns(loop, **baseline)
            for _ in range(ROUNDS)
        )


def records_per_operation():
    with tempfile.TemporaryDirectory() as out:
        launch_ns("backlogged stream", output=out, WARPSIM_LOG=out)
        (log,) = Path(out).glob("*.jsonl")
        calls = json.loads(log.read_text().strip().splitlines()[-1])
    return calls["cuEventRecord"] / (LAUNCHES + WARM_UP)


def shared_locks(first_counted):
    with tempfile.TemporaryDirectory() as out:
        return int(simulate("workloads", "threads", 5000, first_counted, output=out).stdout)


for name in LOOPS:
    cost = ratio(name, "all", LD_PRELOAD=PROGRAMS / "libfloor.so")
    figure(f"launch, all, stacks on, over the floor: {name}", cost, "x", at_most=1.10)
for name in ("back to back", "idle stream"):
    figure(f"launch, off, over no preload: {name}", ratio(name, "off"), "x", at_most=1.15)
figure("event records an operation, backlogged stream", records_per_operation(), at_most=1.1)
figure("locks of ours, eight threads' first launches", shared_locks(0), at_least=1)
figure("locks of ours, their later launches", shared_locks(1), at_most=0)
finish()
