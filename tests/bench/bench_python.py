"""What Python frames cost: for a launch, in memory, and with all else for a training step.

Arguments: the steps of each run of the transformer, and the rounds. The default is 3000 and 7, and
0 steps leaves it out. Frames are measured on each Python of `scripts/test interpreters` that is
installed, or else on this one.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from bench import PRELOAD, PROGRAMS, ROOT, SIMULATOR, figure, finish, measure, query
from harness import Simulator
from interpreters import BUILDS, SCRIPTS, installed

BATCHES = 300
NEW_STACKS = 400_000


def added_us(python, files):
    """Two processes take turns, so that both meet the same machine."""
    with tempfile.TemporaryDirectory() as folder:
        sim = Simulator(Path(folder))
        command = (python, "-B", SCRIPTS / "launch_cost.py", files)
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


def step_s(steps, **variables):
    settings = (f"{name}={value}" for name, value in variables.items())
    done = measure(
        *(ROOT / "scripts/simulate", "--pytorch", "env", *settings),
        *("python", "-B", ROOT / "tests/pytorch/step_time.py", steps),
        WARPSIM_COSTS="published",
        PYTHONPATH=ROOT / "examples",
    )
    return float(done.stdout)


def sampled_step(steps):
    """The percent that it adds to the step, and the percent that the session states."""
    plain_s = step_s(steps)
    with tempfile.TemporaryDirectory() as out:
        recorded_s = step_s(
            steps, LD_PRELOAD=PRELOAD, WARPLINE_OUTPUT=out, WARPLINE_TIMING="sampled"
        )
        session = max(Path(out).glob("*.sqlite"), key=lambda path: path.stat().st_size)
        share = "SELECT 100.0 * recorder_cost_ns / (end_ns - start_ns) AS cost FROM session"
        return 100 * (recorded_s / plain_s - 1), query(session, share)[0]["cost"]


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
rounds = int(sys.argv[2]) if len(sys.argv) > 2 else 7
pythons = {build: installed(build) for build in BUILDS if installed(build).exists()}
for name, python in (pythons or {sys.version.split()[0]: sys.executable}).items():
    figure(f"40 frames add to a launch: Python {name}", added_us(python, 8), "us", at_most=0.5)
    figure("the same in 40 files, and not 8", added_us(python, 40), "us")

(first_mb, second_mb), (_, without_mb) = peaks_mb(), peaks_mb(WARPLINE_NO_PYTHON=1)
figure(f"memory for {2 * NEW_STACKS:,} different stacks", second_mb - without_mb, "MB", at_most=64)
figure("of that, for the second half of them", second_mb - first_mb, "MB", at_most=8)

if steps:
    added, stated = zip(*(sampled_step(steps) for _ in range(rounds)), strict=True)
    figure("sampled adds to the transformer's step", statistics.median(added), "%", at_most=1)
    figure("from the least to the most that a round gave", max(added) - min(added), "pts")
    figure("the cost that its sessions state", statistics.median(stated), "%")
finish()
