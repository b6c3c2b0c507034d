"""Each rule fires on a program with its fault, and not on the repaired program."""

from dataclasses import dataclass, field

import pytest
from harness import reads_own_memory, warpline, warpline_sql

CLOCK_ERROR_MS = 0.01  # The saving is read from the log, and the ceiling from the recording.


@dataclass
class Case:
    rule: str
    says: str
    scenario: str = None
    measurable: bool = True  # The simulator's own model gives the saving.
    variables: dict = field(default_factory=dict)


CASES = [
    Case("host_stall", "without a launch"),
    Case("launch_bound", "CUDA graph"),
    Case("sync", "cuStreamSynchronize", "needless_wait"),
    Case("allocation", "reuse", variables={"WARPSIM_ALLOCATION_NS": 400_000}),
    Case("queued", "dependency", variables={"WARPSIM_DEVICES": 2}),
    Case("pageable_copy", "pinned"),
    Case("small_copies", "1.02 kB"),
    Case("exposed_copy", "another stream"),
    pytest.param(Case("repeated_upload", "Upload it once"), marks=reads_own_memory),
    Case("unfused_attention", "fused attention kernel"),
    Case("fusible_elementwise", "runs add_bias, relu."),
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
    command = ("faults_to_find", case.scenario or case.rule, *arguments)
    run = sim.record(*command, steady=True, **case.variables)
    return run, warpline_sql(run.session, f"SELECT * FROM findings WHERE rule = '{case.rule}'")


def true_span_ms(run):
    operations = run.operations()
    return (max(o["end_ns"] for o in operations) - min(o["start_ns"] for o in operations)) / 1e6


def steady_share(run):
    """The part of the work that a ceiling covers: its steady steps, or all if it has no steps."""
    sql = "SELECT sum(operations) AS steady FROM steps WHERE is_steady"
    steady = warpline_sql(run.session, sql)[0]["steady"]
    return steady / len(run.operations()) if steady else 1


def profiler_ms(run):
    """A repair that makes fewer calls also saves the recorder's time, which no ceiling has."""
    sql = "SELECT total(ns) / 1e6 AS ms FROM idle_time WHERE cause = 'profiler'"
    return warpline_sql(run.session, sql)[0]["ms"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.scenario or case.rule)
def test_a_rule_fires_on_its_fault_and_the_repair_saves_what_it_said(sim, case):
    faulty, findings = record(sim, case)
    assert findings, warpline("report", faulty.session).stdout
    finding = findings[0]
    assert case.says in f"{finding['evidence']} {finding['recommendation']}"
    assert warpline_sql(faulty.session, finding["query"])
    repaired, findings = record(sim, case, "repaired")
    assert findings == []
    if case.measurable:
        saved_ms = (true_span_ms(faulty) - true_span_ms(repaired)) * steady_share(faulty)
        most_ms = finding["ceiling_ms"] + profiler_ms(faulty) + CLOCK_ERROR_MS
        assert finding["ceiling_ms"] / 2 <= saved_ms <= most_ms


def test_a_finding_names_the_line_of_the_call_at_fault(sim):
    run = sim.record("faults_to_find", "memory_growth", steady=True)
    (finding,) = warpline_sql(run.session, "SELECT * FROM findings WHERE rule = 'memory_growth'")
    assert "program.h:" in finding["location"] and "device_memory" in finding["location"]
    assert finding["ceiling_ms"] is None and finding["rank"] == 1
    assert "Never freed" in warpline("report", run.session).stdout
