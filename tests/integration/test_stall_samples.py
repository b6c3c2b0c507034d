"""While a thread that launches work makes no call, its Python stack is sampled. Each program stays
in its stall until the test has seen enough."""

import sys
from pathlib import Path

import pytest
from harness import PROGRAMS, WARPLINE
from interpreters import EACH_BUILD, OWN, SCRIPTS, python_notes, python_stacks

STALLS = ("-B", SCRIPTS / "stalls.py")
SAMPLES_IN = """SELECT count(*) >= %d FROM host_samples h JOIN stacks s ON s.id = h.stack_id
    JOIN python_frames p ON p.stack_id = python_stack_id JOIN names n ON n.id = function_id
    WHERE text = '%s'"""
HAS_NOTE = "SELECT count(*) FROM notes WHERE topic = 'python'"

pytestmark = pytest.mark.skipif(
    "Seccomp:\t2" in Path("/proc/self/status").read_text(), reason="a seccomp filter is in force"
)


def await_and_finish(run, sql):
    run.await_ready()
    run.await_value(sql, 1)
    run.resume()
    return run.finish()


def thread_names(run):
    return {
        path.read_text().strip() for path in Path(f"/proc/{run.process.pid}").glob("task/*/comm")
    }


def sampled_functions(run):
    """Each row's functions, outermost first, but for those of Python's own shutdown."""
    stacks = python_stacks(run)
    rows = run.query("SELECT stack_id FROM host_samples ORDER BY start_ns")
    outward = [list(stacks[row["stack_id"]].values())[::-1] for row in rows]
    return [[frame[1] for frame in frames] for frames in outward if "stalls.py" in frames[0][0]]


@pytest.mark.thread
@pytest.mark.parametrize("timing", ["all", "sampled"])
def test_a_stall_is_one_row_with_its_function_and_line(sim, timing):
    run = sim.start(sys.executable, *STALLS, "asleep", WARPLINE_TIMING=timing)
    line = (SCRIPTS / "stalls.py").read_text().splitlines().index("    os.read(0, 1)") + 1
    await_and_finish(run, SAMPLES_IN % (1, "load") + f" AND line = {line}")
    stacks = python_stacks(run)
    (row,) = (
        r
        for r in run.query("SELECT * FROM host_samples")
        if stacks[r["stack_id"]][0][1:] == ("load", line)
    )
    assert [frame[1] for frame in stacks[row["stack_id"]].values()] == [
        "load",
        "asleep",
        "<module>",
    ]
    assert row["thread"] == run.process.pid
    if timing == "all":
        before, after = run.query("SELECT * FROM operations ORDER BY call_ns")
        assert before["call_ns"] + before["call_duration_ns"] <= row["start_ns"]
        assert row["start_ns"] + row["duration_ns"] <= after["call_ns"]


@pytest.mark.address
@pytest.mark.parametrize("python", [OWN, *EACH_BUILD])
def test_frames_that_change_as_they_are_read_give_only_stacks_that_were(sim, python):
    run = sim.start(python, *STALLS, "busy")
    await_and_finish(run, SAMPLES_IN % (5 if python == sys.executable else 100, "prepare"))
    callees = {"<module>": "busy", "busy": "launch prepare", "prepare": "recurse"}
    callees |= {"recurse": "recurse numbers", "numbers": "leaf", "leaf": "", "launch": ""}
    for functions in sampled_functions(run):
        assert functions[0] == "<module>", functions
        for caller, callee in zip(functions, functions[1:], strict=False):
            assert callee in callees[caller].split(), functions


def test_waiting_for_a_backward_pass_is_no_stall_nor_has_a_thread_that_launches_nothing_any(sim):
    run = sim.start(sys.executable, *STALLS, "backward")
    await_and_finish(run, SAMPLES_IN % (1, "load"))
    assert not run.query(
        """SELECT * FROM host_samples h, calls c JOIN names n ON n.id = api_id
           WHERE text = 'cuCtxSynchronize' AND h.start_ns < c.start_ns + c.duration_ns
               AND c.start_ns < h.start_ns + h.duration_ns"""
    )
    assert not run.query(
        "SELECT * FROM host_samples WHERE thread NOT IN (SELECT thread FROM operations)"
    )


@pytest.mark.parametrize("variables", [{"WARPLINE_NO_PYTHON": 1}, {"WARPLINE_TIMING": "off"}])
def test_there_is_no_sampler_without_python_frames_or_times(sim, variables):
    run = sim.start(sys.executable, *STALLS, "asleep", **variables)
    run.await_ready()
    run.await_value("SELECT count(*) FROM devices", 1)
    assert "warpline-writer" in thread_names(run) and "warpline-stalls" not in thread_names(run)
    run.resume()
    assert run.finish().value("SELECT count(*) FROM host_samples") == 0


def start_filtered(sim, *commands):
    """`commands` are policies of tests/programs/deny.c, or "run" for `warpline run`."""
    words = [
        w for c in commands for w in ((WARPLINE, "run") if c == "run" else (PROGRAMS / "deny", c))
    ]
    return sim.start(*words, sys.executable, *STALLS, "asleep", preload="run" not in commands)


@pytest.mark.parametrize(
    "commands",
    [["reading"], ["reading", "run"], ["wide_ranges", "run", "reading"]],
    ids=["preloaded", "under run", "added later"],
)
def test_a_filter_that_would_kill_the_program_costs_only_the_samples(sim, commands):
    run = await_and_finish(start_filtered(sim, *commands), HAS_NOTE)
    assert "stalls was not sampled: a seccomp filter" in python_notes(run)
    assert run.value("SELECT count(*) FROM operations JOIN stacks s ON s.id = stack_id") == 2


@pytest.mark.skipif(
    "Seccomp_filters" not in Path("/proc/self/status").read_text(), reason="it needs Linux 5.9"
)
def test_run_finds_out_that_a_containers_filter_allows_sampling(sim):
    run = await_and_finish(start_filtered(sim, "wide_ranges", "run"), SAMPLES_IN % (1, "load"))
    assert not python_notes(run)
