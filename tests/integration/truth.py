"""Compares a recorded session with the simulator's log of what truly ran."""

import json
import subprocess
from collections import Counter, defaultdict
from functools import cache

TOLERANCE_NS = 1000
COLUMNS = """kind, kernel_name, timestamp, start_time, start_ns, end_ns, execution_time_ns, timing,
    result, device, stream, thread, bytes, direction, range, throughput_ops_per_second, metadata"""

# A member of a log line, and the same fact in a row's columns or metadata.
FACTS = {
    "kind": "kind",
    "entry": "entry_point",
    "device": "device",
    "bytes": "bytes",
    "direction": "direction",
    "source": "source_memory",
    "destination": "target_memory",
    "grid": "grid",
    "block": "block",
    "registers": "registers",
    "static_shared_bytes": "static_shared_bytes",
    "dynamic_shared_bytes": "dynamic_shared_bytes",
}


@cache
def demangle(name):
    if not name.startswith("_Z"):
        return name
    return subprocess.check_output(["c++filt", name], text=True).strip()


def rows_of(run):
    """The operations that the driver accepted, in order of call, with their metadata unpacked."""
    rows = run.query(f"SELECT {COLUMNS} FROM profiling_data ORDER BY timestamp")
    rows = [row | json.loads(row["metadata"]) for row in rows]
    return [row for row in rows if "refused" not in row["flags"]]


def by_thread(items):
    groups = defaultdict(list)
    for item in items:
        groups[item["thread"]].append(item)
    return groups


def assert_same_facts(line, row):
    facts = [fact for fact in FACTS if fact in line]
    assert {fact: row.get(FACTS[fact]) for fact in facts} == {fact: line[fact] for fact in facts}
    if line["kind"] == "kernel":
        assert row["kernel_name"] == demangle(line["name"])
    if line["kind"] == "graph":
        listed = Counter()
        for kernel in row["kernels"]:
            listed[kernel["name"]] += kernel["nodes"]
        assert listed == Counter(map(demangle, line["kernels"]))


def pair_with_log(run):
    """Asserts that rows and log hold the same operations. Returns (line, row) pairs.

    A line gains "backlogged" if the log proves that both of its events met a busy stream: it
    waited for earlier work, and its thread had gone on to the next call before it ended.
    """
    lines, rows = by_thread(run.operations()), by_thread(rows_of(run))
    assert {t: len(own) for t, own in rows.items()} == {t: len(own) for t, own in lines.items()}
    pairs, streams = [], {}
    for thread, own in lines.items():
        for line, following, row in zip(own, [*own[1:], None], rows[thread], strict=True):
            assert_same_facts(line, row)
            assert streams.setdefault(line["stream"], row["stream"]) == row["stream"]
            line["backlogged"] = bool(
                line["queued"] and following and following["call_ns"] < line.get("end_ns", 0)
            )
            pairs.append((line, row))
    return pairs


def assert_matches_log(run, *, exact_share=0.0, undisturbed=lambda line: True):
    """Asserts that rows equal the log, and that each is timed and no shorter than the truth.

    A backlogged operation must be exact, unless other threads could put work inside its bracket,
    which `undisturbed` decides. At least `exact_share` of all must have been held to that.
    """
    pairs = pair_with_log(run)
    assert pairs, "nothing ran"
    exact = 0
    for line, row in pairs:
        assert row["timing"] == "timed", line
        excess_ns = row["execution_time_ns"] - (line["end_ns"] - line["start_ns"])
        assert excess_ns >= -TOLERANCE_NS, (line, row)
        if line["backlogged"] and undisturbed(line):
            assert excess_ns <= TOLERANCE_NS, (line, row)
            exact += 1
    assert exact >= exact_share * len(pairs)
    (session,) = run.query("SELECT * FROM sessions")
    counts = (session["operations_timed"], session["operations_dropped"], session["clean_exit"])
    assert counts == (len(pairs), 0, 1)
    return pairs
