"""What the benchmarks share. Each bench_*.py is a script that prints figures beside targets."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/integration"))

from harness import BUILD, PRELOAD, PROGRAMS, SIMULATOR, WARPLINE, query  # noqa: E402

__all__ = ["BUILD", "PRELOAD", "PROGRAMS", "ROOT", "SIMULATOR", "WARPLINE", "query"]

missed = []


def figure(name, value, unit="", *, at_most=None, at_least=None):
    """Prints one figure, and remembers whether it missed its target."""
    target = ""
    if at_most is not None:
        target = f"at most {at_most:,}"
    if at_least is not None:
        target = f"at least {at_least:,}"
    ok = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    if not ok:
        missed.append(name)
    shown = f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
    print(f"{name:<62}{shown:>12} {unit:<6}{target}{'' if ok else '  MISSED'}", flush=True)


def skip(reason):
    print(f"skipped: {reason}")
    sys.exit(0)


def finish():
    sys.exit(1 if missed else 0)


@dataclass
class Cost:
    stdout: str
    seconds: float
    peak_mb: float


def measure(*command, **variables):
    """Runs a command that must succeed, with these variables added."""
    # Linux counts a parent's memory in its child's peak, so a small process stands in between.
    words = ["/usr/bin/time", "-f", "%M", "env", *(f"{n}={v}" for n, v in variables.items())]
    start_s = time.perf_counter()
    done = subprocess.run([*words, *map(str, command)], capture_output=True, text=True)
    seconds = time.perf_counter() - start_s
    if done.returncode:
        sys.exit(f"{command[0]} exited {done.returncode}: {done.stderr}")
    return Cost(done.stdout, seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


def simulate(program, *arguments, output=None, **variables):
    """Runs a test program on the simulator; under the recorder, if it has an output folder."""
    if output:
        variables |= {"LD_PRELOAD": PRELOAD, "WARPLINE_OUTPUT": output}
    return measure(PROGRAMS / program, *arguments, LD_LIBRARY_PATH=SIMULATOR, **variables)
