"""What Python frames cost: for a launch, in memory, and with all else for a training step.

Arguments: the turns of each run of the transformer, and the rounds. The default is 300 and 12, and
0 turns leaves it out. Frames are measured on each Python of `scripts/test interpreters` that is
installed, or else on this one.
"""

import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import PRELOAD, PROGRAMS, ROOT, SIMULATOR, figure, finish, measure
from harness import Simulator
from interpreters import BUILDS, SCRIPTS, installed

BATCHES = 300
NEW_STACKS = 400_000


def added_us(python):
    """Two processes take turns, so that both meet the same machine."""
    with tempfile.TemporaryDirectory() as folder:
        sim = Simulator(Path(folder))
        command = (python, "-B", SCRIPTS / "launch_cost.py")
        runs = [
            sim.start(*command, WARPLINE_NO_PYTHON=off, WARPSIM_LOG=None, WARPSIM_QUEUE=0)
            for off in (0, 1)
        ]
        costs_ns = [[], []]
        for _ in range(BATCHES):
            for run, costs in zip(runs, costs_ns, strict=True):
                run.resume()
                costs.append(float(run.process.stdout.readline()))
        depths = [run.finish().value("SELECT max(depth) + 1 FROM python_frames") for run in runs]
    assert depths == [40, None]
    return statistics.median(on - off for on, off in zip(*costs_ns, strict=True)) / 1000


def peaks_mb(**variables):
    """After a number of launches from code that is always new, and after as many again."""
    with tempfile.TemporaryDirectory() as out:
        done = measure(
            *("env", "-C", out, sys.executable, "-B", SCRIPTS / "frames.py"),
            *("endless_code", NEW_STACKS),
            **{"LD_PRELOAD": PRELOAD, "LD_LIBRARY_PATH": f"{SIMULATOR}:{PROGRAMS}"} | variables,
        )
    return [int(word) * 1024 / 1e6 for word in done.stdout.split()]


def start_training(turns, **variables):
    settings = (f"{name}={value}" for name, value in variables.items())
    process = subprocess.Popen(
        [
            *(ROOT / "scripts/simulate", "--pytorch", "env", *settings),
            *("WARPSIM_COSTS=published", "PYTHONHASHSEED=0", f"PYTHONPATH={ROOT / 'examples'}"),
            *("python", "-B", ROOT / "tests/pytorch/step_time.py", str(turns)),
        ],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    process.stdout.readline()
    return process


def take_turn_s(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def added_percent(turns, **settings):
    """Two processes take turns here too. Each runs half of the time, so the budget is halved."""
    with tempfile.TemporaryDirectory() as out:
        recording = {"WARPLINE_OUTPUT": out, "WARPLINE_BUDGET": "0.5%", **settings}
        pair = [start_training(turns), start_training(turns, LD_PRELOAD=PRELOAD, **recording)]
        times_s = [[take_turn_s(process) for process in pair] for _ in range(turns)]
        for process in pair:
            process.communicate()
    plain_s, recorded_s = map(sum, zip(*times_s, strict=True))
    return 100 * (recorded_s / plain_s - 1)


def show_added(name, settings, **target):
    """Two processes of one program stay a percent or two apart, so each round has new ones."""
    added = [added_percent(turns, **settings) for _ in range(rounds)]
    figure(f"{name} adds to the transformer's step", statistics.mean(added), "%", **target)
    if rounds > 1:
        figure("  its standard error", statistics.stdev(added) / math.sqrt(rounds), "pts")


turns = int(sys.argv[1]) if len(sys.argv) > 1 else 300
rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 12
pythons = {build: installed(build) for build in BUILDS if installed(build).exists()}
for name, python in (pythons or {sys.version.split()[0]: sys.executable}).items():
    figure(f"40 frames add to a launch: Python {name}", added_us(python), "us", at_most=0.5)

(first_mb, second_mb), (_, without_mb) = peaks_mb(), peaks_mb(WARPLINE_NO_PYTHON=1)
figure(f"memory for {2 * NEW_STACKS:,} different stacks", second_mb - without_mb, "MB", at_most=64)
figure("of that, for the second half of them", second_mb - first_mb, "MB", at_most=8)

if turns:
    show_added("sampled", {"WARPLINE_TIMING": "sampled"}, at_most=1)
    show_added("sampled with --no-python", {"WARPLINE_TIMING": "sampled", "WARPLINE_NO_PYTHON": 1})
    figure("all adds to it", added_percent(turns // 2, WARPLINE_TIMING="all"), "%")
finish()
