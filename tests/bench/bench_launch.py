"""What a launch costs its thread, with the simulator charging the published costs."""

import json
import statistics
import tempfile
from pathlib import Path

from bench import PROGRAMS, figure, finish, query, simulate

LAUNCHES = 20_000
COUNTED_LAUNCHES = 20_000_000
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
        "workloads",
        "loop",
        LAUNCHES,
        *LOOPS[loop],
        WARPSIM_COSTS="published",
        WARPSIM_QUEUE=0,
        **options,
    )
    return float(run.stdout)


def ratio(loop, mode, **baseline):
    """The median over rounds that alternate, so that both sides meet the same machine."""
    with tempfile.TemporaryDirectory() as out:
        return statistics.median(
            launch_ns(loop, output=out, WARPLINE_TIMING=mode) / launch_ns(loop, **baseline)
            for _ in range(ROUNDS)
        )


def counting_ns(mode):
    """What a counted launch adds on a driver that costs nothing, with any windows shared out."""
    command = ("workloads", "loop", COUNTED_LAUNCHES, 1, 0)
    with tempfile.TemporaryDirectory() as out:
        return statistics.median(
            float(simulate(*command, output=out, WARPSIM_QUEUE=0, WARPLINE_TIMING=mode).stdout)
            - float(simulate(*command, WARPSIM_QUEUE=0).stdout)
            for _ in range(ROUNDS)
        )


def records_per_operation():
    with tempfile.TemporaryDirectory() as out:
        launch_ns("backlogged stream", output=out, WARPSIM_LOG=out)
        (log,) = Path(out).glob("*.jsonl")
        calls = json.loads(log.read_text().strip().splitlines()[-1])
    return calls["cuEventRecord"] / (LAUNCHES + WARM_UP)


def stated_cost_ns(kernel_ns, entries):
    """What a session says that a launch cost, in a device-bound run."""
    with tempfile.TemporaryDirectory() as out:
        variables = {"WARPSIM_COSTS": "published", "WARPSIM_QUEUE": entries}
        simulate("driver_rules", "device_bound", LAUNCHES, kernel_ns, output=out, **variables)
        (session,) = Path(out).glob("*.sqlite")
        return query(session, "SELECT recorder_cost_ns AS ns FROM session")[0]["ns"] / LAUNCHES


def sampled_windows(seconds):
    """How many windows open in a device-bound run of 100 us kernels, whose queue is full."""
    with tempfile.TemporaryDirectory() as out:
        variables = {"WARPSIM_COSTS": "published", "WARPLINE_TIMING": "sampled"}
        simulate("driver_rules", "device_bound", 10_000 * seconds, 100_000, output=out, **variables)
        (session,) = Path(out).glob("*.sqlite")
        return query(session, "SELECT count(*) AS windows FROM windows")[0]["windows"]


def node_update_ns(nodes):
    with tempfile.TemporaryDirectory() as out:
        return float(simulate("driver_rules", "graph_set_at_each_step", nodes, output=out).stdout)


def shared_locks(first_counted):
    with tempfile.TemporaryDirectory() as out:
        return int(simulate("workloads", "threads", 5000, first_counted, output=out).stdout)


for name in LOOPS:
    cost = ratio(name, "all", LD_PRELOAD=PROGRAMS / "libfloor.so")
    figure(f"launch, all, stacks on, over the floor: {name}", cost, "x", at_most=1.10)
for name in ("back to back", "idle stream"):
    figure(f"launch, off, over no preload: {name}", ratio(name, "off"), "x", at_most=1.15)
for mode in ("off", "sampled"):
    figure(f"a launch that is only counted adds: {mode}", counting_ns(mode), "ns", at_most=100)
for kernel_us in (10, 50):
    costs = [[stated_cost_ns(1000 * kernel_us, n) for n in (1024, 0)] for _ in range(ROUNDS)]
    name = f"stated cost, full queue over no limit: {kernel_us} us kernels"
    figure(name, statistics.median(full / free for full, free in costs), "x", at_most=2)
figure("sampled windows in 30 s with a full queue", sampled_windows(30), at_least=3)
growth = statistics.median(node_update_ns(20_000) / node_update_ns(500) for _ in range(ROUNDS))
figure("setting a graph's node, of 20,000 over of 500", growth, "x", at_most=3)
figure("event records an operation, backlogged stream", records_per_operation(), at_most=1.1)
figure("locks of ours, eight threads' first launches", shared_locks(0), at_least=1)
figure("locks of ours, their later launches", shared_locks(1), at_most=0)
finish()
