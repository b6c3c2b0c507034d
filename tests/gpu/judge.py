"""Turns what gpu-check observed into verdicts. Nothing here runs a program."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median

IDLE_STREAM = 1 << 1

# How far above CUPTI's figure a bracket may read, besides a tenth of the kernel's time.
MOST_BIAS_NS = {"busy": 10_000, "idle": 30_000}
CLOCK_SLACK_NS = 1_500


@dataclass
class Verdict:
    """`measured` is for a figure or an answer that nothing relies on."""

    status: str  # passed, failed, skipped or measured
    detail: str = ""
    data: dict = field(default_factory=dict)


@dataclass
class Operation:
    kind: str
    name: str = ""
    bytes: int = 0
    duration_ns: int | None = None
    flags: int = 0
    count: int = 1


def verdict(faults, data):
    return Verdict("failed" if faults else "passed", "; ".join(faults), data)


def totals(operations):
    """Launches by kernel, graph replays, and bytes. CUPTI may split a copy, so not their number."""
    counts = Counter()
    for operation in operations:
        if operation.kind == "kernel":
            counts[f"launches of {operation.name}"] += operation.count
        elif operation.kind == "graph":
            counts["graph replays"] += operation.count
        else:
            counts[f"{operation.kind} bytes"] += operation.bytes
    return counts


def judge_counts(recorded, truth, plain_output, *recorded_outputs):
    ours, theirs = totals(recorded), totals(truth)
    faults = [
        f"{key}: recorded {ours[key]}, truly {theirs[key]}"
        for key in sorted(ours | theirs)
        if ours[key] != theirs[key]
    ]
    if not theirs:
        faults.append("the oracle saw no work")
    if any(output != plain_output for output in recorded_outputs):
        faults.append("the program printed something else under the recorder")
    return verdict(faults, {"recorded": dict(ours), "truth": dict(theirs)})


def judge_bias(name, recorded, truth):
    """`name` is that of a kernel of the bias workload, such as busy_10."""
    ours = [each for each in recorded if each.name == name and each.duration_ns is not None]
    theirs = [each.duration_ns for each in truth if each.name == name]
    if not theirs or len(ours) != len(theirs):
        return Verdict("failed", f"{len(ours)} timed launches, truly {len(theirs)}")
    stream = name.partition("_")[0]
    true_ns = median(theirs)
    bias_ns = median(each.duration_ns for each in ours) - true_ns
    flagged = sum(bool(each.flags & IDLE_STREAM) for each in ours) / len(ours)
    faults = []
    if bias_ns < -CLOCK_SLACK_NS - true_ns / 100:
        faults.append("the bracket is no upper bound")
    if bias_ns > MOST_BIAS_NS[stream] + true_ns / 10:
        faults.append(f"the bracket reads {bias_ns:.0f} ns high")
    if (flagged < 0.9) if stream == "idle" else (flagged > 0.1):
        faults.append(f"{flagged:.0%} of launches on this {stream} stream are flagged idle")
    return verdict(faults, {"cupti_ns": true_ns, "bias_ns": bias_ns, "flagged_idle": flagged})


def judge_complete(recorded, expected, must_be_timed=True):
    seen = sum(each.count for each in recorded)
    timed = sum(each.count for each in recorded if each.duration_ns is not None)
    faults = []
    if seen != expected:
        faults.append(f"{seen} operations, truly {expected}")
    if must_be_timed and timed != seen:
        faults.append(f"{seen - timed} operations were not timed")
    return verdict(faults, {"seen": seen, "timed": timed})


def judge_slowdown(plain_ns, times_ns, most=None):
    """Compares the best of several runs. With no limit, it is only a measurement."""
    ratio = min(times_ns) / min(plain_ns)
    data = {"plain_ns": plain_ns, "times_ns": times_ns, "ratio": round(ratio, 4)}
    status = "measured" if most is None else "passed" if ratio <= most else "failed"
    return Verdict(status, f"{ratio:.3f} times the plain run", data)


def judge_assumption(observed, relied_on):
    if "unsupported" in observed:
        return Verdict("skipped", "this device or driver lacks the feature", observed)
    if not relied_on:
        return Verdict("measured", ", ".join(f"{k} {v}" for k, v in observed.items()), observed)
    faults = [
        f"{name} gave {observed.get(name)}, and the recorder relies on {wanted}"
        for name, wanted in relied_on.items()
        if observed.get(name) != wanted
    ]
    return verdict(faults, observed)


def summarise(verdicts):
    """The closing line, and the exit status. A run in which nothing passed has not succeeded."""
    counts = Counter(each.status for each in verdicts)
    line = f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"
    return line, int(counts["failed"] > 0 or counts["passed"] == 0)
