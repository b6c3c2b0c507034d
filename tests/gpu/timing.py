"""Checks of what timing with events gets wrong, and of what it costs."""

import re

import judge
from archive import Priority
from counts import run_plainly, trace_alone
from evidence import Operation, Run
from machine import Machine
from outcome import Skip, Verdict
from programs import torch_script, workload
from triage import watch

BIAS_KERNELS = [f"{on}_{us}" for on in ("idle", "busy") for us in (1, 10, 100, 1000)] + ["paced_20"]

# Launches in a round, nanoseconds for each, and streams. The device-bound load fills its queue.
Load = tuple[int, int, int]
LOADS = {"launch-bound": (50_000, 0, 1), "device-bound": (10_000, 50_000, 1)}
ROUNDS = 3
# The widths of the example transformer, and how each is run.
TRAININGS = {384: ("all", "sampled", "torch.profiler"), 2048: ("all", "sampled")}


def bias_runs(machine: Machine) -> tuple[list[Operation], list[Operation] | None]:
    """Separate runs, so that CUPTI's own cost is not in the brackets."""
    subject = workload(machine, "bias")
    recorded = watch(machine, subject, ("--timing", "all"), priority=Priority.PAIR).recorded
    traced = trace_alone(machine, subject)
    return recorded, None if isinstance(traced, str) else traced.traced


def bias(machine: Machine, kernel: str) -> Verdict:
    return judge.judge_bias(kernel, *machine.once(bias_runs))


def timed_run(machine: Machine, load: Load, mode: str, connections: int) -> Run:
    """`mode` is plain, cupti, default or a timing mode."""
    words = " ".join(map(str, ("stream_of_launches", *load, ROUNDS)))
    subject = workload(machine, words, CUDA_DEVICE_MAX_CONNECTIONS=connections)
    record = {"plain": None, "cupti": None, "default": ()}.get(mode, ("--timing", mode))
    return watch(machine, subject, record, mode == "cupti", Priority.BULK)


def round_times_ns(run: Run) -> list[int]:
    return [int(text) for text in re.findall(r"^round_ns (\d+)", run.text("stderr.txt"), re.M)]


def slowdown(
    machine: Machine, load: Load, mode: str, connections: int = 8, most: float | None = None
) -> Verdict:
    plain, run = (machine.once(timed_run, load, each, connections) for each in ("plain", mode))
    seen = run.traced if mode == "cupti" else run.recorded
    exact = judge.judge_complete(seen, run.observed["operations"], must_be_timed=False)
    result = judge.judge_slowdown(round_times_ns(plain), round_times_ns(run), most)
    result.data |= exact.data | {"sessions": run.session_facts}
    return Verdict("failed", exact.detail, result.data) if exact.detail else result


def training_run(machine: Machine, width: int, mode: str) -> Run:
    """`mode` is plain, torch.profiler or a timing mode."""
    more = ("profiled",) if mode == "torch.profiler" else ()
    subject = torch_script(machine, "training_rounds", str(width), *more)
    if mode in ("plain", "torch.profiler"):
        return run_plainly(machine, subject)
    return watch(machine, subject, ("--timing", mode), priority=Priority.BULK)


def training_slowdown(machine: Machine, width: int, mode: str) -> Verdict:
    plain, run = (machine.once(training_run, width, each) for each in ("plain", mode))
    result = judge.judge_slowdown(round_times_ns(plain), round_times_ns(run))
    result.data |= {"sessions": run.session_facts}
    return result


def stated_cost(machine: Machine) -> Verdict:
    """Time that a launch spends waiting for room in a full queue is not the recorder's cost."""
    costs_ns = {}
    for name, load in LOADS.items():
        (session,) = machine.once(timed_run, load, "all", 8).session_facts
        if not session["recorder_cost_ns"]:
            raise Skip("the session states no cost")
        costs_ns[name] = round(session["recorder_cost_ns"] / session["operations_seen"])
    full_ns, empty_ns = costs_ns["device-bound"], costs_ns["launch-bound"]
    detail = f"{full_ns} ns a launch with a full queue, {empty_ns} ns with an empty one"
    return Verdict("passed" if full_ns <= 2 * empty_ns else "failed", detail, costs_ns)
