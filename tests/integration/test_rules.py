"""Each rule fires on a program with its fault, and not on the repaired program."""

from dataclasses import dataclass, field

import pytest
from harness import warpline, warpline_sql

# These programs run in real time. Being descheduled is a true fault of a run, which the report then
# rightly shows, so such a run is made again.
ATTEMPTS = 6
CLOCK_ERROR_MS = 0.01  # The saving is read from the log, and the ceiling from the recording.


@dataclass
class Case:
    rule: str
    says: str
    scenario: str = None
    measurable: bool = True  # The simulator's own model gives the saving.
    variables: dict = field(default_factory=dict)


CASES = [
    Case("host_stall", "no CUDA call"),
    Case("launch_bound", "CUDA graph"),
    Case("sync", "cuStreamSynchronize", "needless_wait"),
    Case("allocation", "reuse", variables={"WARPSIM_ALLOCATION_NS": 400_000}),
    Case("queued", "dependency", variables={"WARPSIM_DEVICES": 2}),
    Case("pageable_copy", "pinned"),
    Case("small_copies", "1.02 kB"),
    Case("exposed_copy", "another stream"),
    Case("exposed_communication", "100% of that overlaps no compute"),
    Case("small_grid", "8 blocks for 108 multiprocessors", measurable=False),
    Case("tail_wave", "900 blocks, of which 864 fit at once", measurable=False),
    Case("low_occupancy", "limited by shared memory"),
    Case("partial_warp", "40 threads takes 64 lanes"),
    Case("unstable_kernel", "the median is 1.00 ms"),
    Case("slowdown", "median rose"),
    Case("memory_growth", "MB in all, stayed live", measurable=False),
    Case("error", "CUDA_ERROR_INVALID_VALUE", "refused_launch", measurable=False),
    Case("error", "the earliest is stray_write", "sticky_error", measurable=False),
    Case("hang", "spin_forever", measurable=False, variables={"WARPLINE_EXIT_WAIT": "1.5s"}),
]


def record(sim, case, *arguments):
    run = sim.record("faults_to_find", case.scenario or case.rule, *arguments, **case.variables)
    return run, warpline_sql(run.session, f"SELECT * FROM findings WHERE rule = '{case.rule}'")


def true_span_ms(run):
    operations = run.operations()
    return (max(o["end_ns"] for o in operations) - min(o["start_ns"] for o in operations)) / 1e6


def descheduled_ms(run, case):
    """What the machine's other work took from the run: long gaps that its fault does not cause."""
    sql = (
        "SELECT total(ns) / 1e6 AS ms FROM idle_gaps WHERE ns > 20000"
        f" AND cause IN ('host_stall', 'launch_bound') AND cause != '{case.rule}'"
    )
    return warpline_sql(run.session, sql)[0]["ms"]


def check(sim, case):
    faulty, findings = record(sim, case)
    assert findings, warpline("report", faulty.session).stdout
    finding = findings[0]
    assert case.says in f"{finding['evidence']} {finding['recommendation']}"
    assert warpline_sql(faulty.session, finding["query"])
    repaired, findings = record(sim, case, "repaired")
    assert findings == []
    if case.measurable:
        spans = [true_span_ms(run) - descheduled_ms(run, case) for run in (faulty, repaired)]
        saved_ms = spans[0] - spans[1]
        assert finding["ceiling_ms"] / 2 <= saved_ms <= finding["ceiling_ms"] + CLOCK_ERROR_MS


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.scenario or case.rule)
def test_a_rule_fires_on_its_fault_and_the_repair_saves_what_it_said(sim, case):
    for _ in range(ATTEMPTS - 1):
        try:
            return check(sim, case)
        except AssertionError:
            continue
    return check(sim, case)


def test_a_finding_names_the_line_of_the_call_at_fault(sim):
    run = sim.record("faults_to_find", "memory_growth")
    (finding,) = warpline_sql(run.session, "SELECT * FROM findings WHERE rule = 'memory_growth'")
    assert "program.h:" in finding["location"] and "device_memory" in finding["location"]
    assert finding["ceiling_ms"] is None and finding["rank"] == 1
    assert "Never freed" in warpline("report", run.session).stdout
