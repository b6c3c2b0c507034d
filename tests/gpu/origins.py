"""Compares the lines, operators and matrix shapes of a recording with torch.profiler's."""

import json
from collections import Counter

import programs
import torch_profile
from archive import Priority
from counts import run_plainly
from evidence import HERE, Run
from machine import Machine
from outcome import Skip, Verdict, verdict
from torch_profile import Origin
from triage import watch

SCRIPT = "profiled_model"
FORWARD_FUNCTIONS = ("convolve", "project", "attend", "attend_fused", "classify")
SUBJECTS = {"lines": ("function", "line"), "operators": ("operator",), "shapes": ("product",)}
MOST_FAULTS = 8


def from_row(row: dict) -> Origin:
    sides = (row["m"], row["n"])
    product = (row["batch"] or 1, *sorted(sides), row["k"]) if row["k"] else None
    return Origin(row["kernel"], row["operator"], row["function"], row["line"], product)


def judge_origins(recorded: list[Origin], truth: list[Origin], fields: tuple[str, ...]) -> Verdict:
    """The profiled step is the program's last, so its kernels are the recording's last."""
    if not any(getattr(each, fields[0]) for each in truth):
        return Verdict("failed", f"torch.profiler gives no kernel a {fields[0]}")
    if len(recorded) < len(truth):
        return Verdict("failed", f"{len(recorded)} kernels, truly at least {len(truth)}")
    faults = []
    for ours, theirs in zip(recorded[-len(truth) :], truth, strict=True):
        said, true = ([getattr(each, field) for field in fields] for each in (ours, theirs))
        if said != true:
            faults.append(f"{theirs.kernel[:60]}: recorded {said}, truly {true}")
    return verdict(faults[:MOST_FAULTS], {"kernels": len(truth), "wrong": len(faults)})


def judge_nodes(nodes: list[dict], truth: list[Origin]) -> Verdict:
    """A library may choose other kernels in a capture, so only the places are compared."""
    forward = (each for each in truth if (each.operator or "").startswith("aten::"))
    theirs = {(o.function, o.line, o.operator) for o in forward if o.function in FORWARD_FUNCTIONS}
    ours = Counter((row["function"], row["line"], row["operator"]) for row in nodes)
    faults = [f"no node from {place}" for place in theirs - set(ours)]
    # PyTorch's own kernels begin a capture, by setting the state of its random numbers.
    faults += [f"a node from {p}" for p in ours if p not in theirs and p[0] != "main"]
    return verdict(
        faults if theirs else ["torch.profiler saw no forward pass"], {"places": len(ours)}
    )


def observe(machine: Machine) -> tuple[Run, list[Origin]]:
    """One process is under both profilers, which also shows that they work together."""
    subject = programs.torch_script(machine, SCRIPT)
    run_plainly(machine, subject)
    run = watch(machine, subject, (), priority=Priority.PAIR)
    truth = torch_profile.origins(json.loads(run.text("profile.json")), f"{SCRIPT}.py")
    if not truth and not machine.is_gpu:
        raise Skip("torch.profiler sees no kernel on the simulator")
    return run, truth


def compare(machine: Machine, subject: str) -> Verdict:
    run, truth = machine.once(observe)
    recorded = [from_row(row) for row in run.query((HERE / "origins.sql").read_text())]
    return judge_origins(recorded, truth, SUBJECTS[subject])


def compare_nodes(machine: Machine) -> Verdict:
    run, truth = machine.once(observe)
    query = "SELECT function, line, operator FROM graph_contents"
    nodes = machine.analyze(run, "sql", "--format", "json", *run.sessions, query)
    return judge_nodes(json.loads(nodes), truth)
