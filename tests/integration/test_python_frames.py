"""Recorded Python stacks equal the interpreter's own. By default this is tried briefly on the
tests' own Python, and by `scripts/test interpreters` at length on each supported build."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import PRELOAD, ROOT, compile_text, preload_list, query
from interpreters import EACH_BUILD, OWN, SCRIPTS, python_notes, python_stacks

MOST_FRAMES = 256
on_any = pytest.mark.parametrize("python", [OWN, *EACH_BUILD])
on_each_build = pytest.mark.parametrize("python", EACH_BUILD)


def record(sim, python, *words, **variables):
    return sim.record(python, "-B", SCRIPTS / "frames.py", *words, **variables)


def as_stored(stack):
    kept = {
        depth: (re.sub("[\ud800-\udfff]", "\ufffd", file), function, line)
        for depth, (file, function, line) in enumerate(stack)
    }
    middle = range(MOST_FRAMES // 2, len(stack) - MOST_FRAMES // 2)
    return {depth: frame for depth, frame in kept.items() if depth not in middle}


def witnessed(run):
    lines = (run.folder / "expected.jsonl").read_text().splitlines()
    return [(size, case, as_stored(stack)) for size, case, stack in map(json.loads, lines)]


def assert_stacks_equal(run):
    """Returns the cases that were compared."""
    stacks = python_stacks(run)
    ids = {row["bytes"]: row["stack_id"] for row in run.query("SELECT * FROM operations")}
    expected = witnessed(run)
    assert len(expected) == len(ids)
    for size, case, stack in expected:
        # At shutdown, frames are read as in a stall.
        if case != "shutdown" or "Seccomp:\t2" not in Path("/proc/self/status").read_text():
            assert stacks[ids[size]] == stack, case
    return {case for _, case, _ in expected}


def is_free_threaded(python):
    return Path(python).parents[1].name.endswith("t")


@pytest.mark.address
@on_any
def test_stacks_equal_the_interpreters_own(sim, python):
    run = record(sim, python, "everything", 1 if python == sys.executable else 30)
    cases = assert_stacks_equal(run)
    assert cases >= {
        *("constructor", "generator", "coroutine", "asynchronous generator", "finalizer"),
        *("short-lived", "non-ASCII", "long", "deep", "exit handler"),
    }
    # That build never frees a module's globals.
    assert "shutdown" in cases or "3.13t" in str(python)
    assert "over 256 frames lack those in the middle" in python_notes(run)


@on_each_build
def test_nothing_is_read_beyond_an_object_or_after_its_end(sim, python):
    """With `malloc` for an allocator, AddressSanitizer knows each object's bounds."""
    allocator = "debug" if is_free_threaded(python) else "malloc"
    assert assert_stacks_equal(record(sim, python, "everything", 5, PYTHONMALLOC=allocator))


@on_any
def test_a_launch_a_copy_a_wait_and_an_allocation_have_frames(sim, python):
    run = record(sim, python, "kinds_of_call")
    ids = run.query(
        """SELECT stack_id FROM (
               SELECT stack_id, call_ns FROM operations
               UNION ALL SELECT stack_id, start_ns FROM calls JOIN names n ON n.id = api_id
               WHERE text = 'cuCtxSynchronize'
               UNION ALL SELECT stack_id, allocated_ns FROM allocations WHERE bytes = 4)
           ORDER BY call_ns"""
    )
    stacks = python_stacks(run)
    assert [stacks[row["stack_id"]] for row in ids] == [stack for *_, stack in witnessed(run)]


@pytest.mark.parametrize("python", [build for build in EACH_BUILD if build.id != "3.13t"])
def test_each_greenlet_has_its_own_stack(sim, python):
    assert "greenlet" in assert_stacks_equal(record(sim, python, "greenlets"))


@on_each_build
def test_a_forked_child_has_frames(sim, python):
    run = record(sim, python, "forks")
    for session in run.sessions:
        if not query(session, "SELECT 1 FROM operations"):
            session.unlink()
    assert "after a fork" in assert_stacks_equal(run)


@on_each_build
def test_threads_that_outlive_the_interpreter_come_to_no_harm(sim, python):
    for _ in range(3):
        assert assert_stacks_equal(record(sim, python, "daemons", WARPSIM_LOG=None))


@on_any
def test_a_python_that_is_loaded_late_and_privately_has_frames(sim, python):
    ask = "import sys, sysconfig as s; print(sys.base_prefix, s.get_config_var('LDVERSION'))"
    prefix, version = subprocess.check_output([python, "-c", ask], text=True).rsplit(maxsplit=1)
    library = next(Path(prefix).glob(f"lib/libpython{version}.so*"), None)
    if not library:
        pytest.skip("this Python has no library")
    run = sim.record("embedder", library, PYTHONHOME=prefix)
    stacks = python_stacks(run)
    rows = run.query("SELECT stack_id FROM operations ORDER BY bytes")
    inside = {0: ("<string>", "work", 2), 1: ("<string>", "<module>", 3)}
    assert [stacks[row["stack_id"]] for row in rows] == [{}, inside, {}, {}]


@pytest.mark.parametrize("variable", ["WARPLINE_NO_PYTHON", "WARPLINE_NO_STACKS"])
def test_python_frames_can_be_turned_off(sim, variable):
    run = record(sim, sys.executable, "kinds_of_call", **{variable: 1})
    assert run.value("SELECT count(*) FROM python_frames") == 0
    with_stacks = 2 if variable == "WARPLINE_NO_PYTHON" else 0
    assert run.value("SELECT count(stack_id) FROM operations") == with_stacks


IMPOSTOR = """
    const char *%s(void) { return "%s (main)"; }
    void *PyGILState_GetThisThreadState(void) { return (void *)8; }
    int _Py_IsFinalizing(void) { return 0; }
    char PyType_Type[512], PyCode_Type[512] = {[8] = 1};
"""


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (IMPOSTOR % ("Py_GetVersion", "3.99.0"), "3.99 is a version that warpline does not know"),
        (IMPOSTOR % ("Py_GetVersion", "3.12.0rc1"), "3.12 is a pre-release"),
        (IMPOSTOR % ("Py_GetVersion", "3.12.3"), "3.12 is not laid out as"),
        (IMPOSTOR % ("Py_GetVersion", "3.12.3") + "void _Py_NegativeRefcount() {}", "debug build"),
        (IMPOSTOR % ("PyPy_GetVersion", "3.11.11"), "is PyPy"),
    ],
    ids=["unknown", "pre-release", "patched", "debug", "PyPy"],
)
def test_a_python_that_cannot_be_read_gets_a_note_and_no_frames(sim, tmp_path, source, reason):
    library = compile_text(source, tmp_path / "libpython.so", "-shared", "-fPIC")
    run = sim.record("job", "launches", 1, LD_PRELOAD=preload_list(PRELOAD, library))
    assert reason in python_notes(run)
    assert run.value("SELECT count(*) FROM python_frames") == 0
    assert run.value("SELECT count(*) = count(stack_id) FROM operations")


@pytest.mark.parametrize("python", EACH_BUILD[2:4])
def test_endless_new_code_stays_within_the_size_limit_and_keeps_its_names(sim, python):
    run = record(sim, python, "endless_code", 60_000, WARPLINE_MAX_SIZE="4MB", WARPSIM_LOG=None)
    assert run.session.stat().st_size <= 4_000_000
    assert run.value("SELECT count(*) FROM notes WHERE text LIKE '%stacks are not stored%'")
    frames = [frame for stack in python_stacks(run).values() for frame in stack.values()]
    assert len(frames) > 1000 and all(file and function for file, function, _ in frames)


@pytest.mark.interpreters
def test_the_layouts_are_those_of_the_headers():
    written = subprocess.check_output([ROOT / "scripts/python-layouts"], text=True)
    assert written == (ROOT / "preload/origin/python/layout_table.h").read_text()
