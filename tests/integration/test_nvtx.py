"""NVTX ranges, from programs built with the toolkit's headers."""

import pytest
from harness import PRELOAD, PROGRAMS, WARPLINE, warpline, warpline_sql
from staging import notes
from truth import rows_of

pytestmark = pytest.mark.address
NESTED, SPAN, MARK = range(3)
MS = 1_000_000


def launched_in(run):
    return [row["range"] for row in rows_of(run)]


def ranges(run):
    sql = "SELECT * FROM ranges JOIN range_paths p ON p.id = range_id ORDER BY start_ns"
    return run.query(sql)


def cases(run, words):
    """The count in the one note that has these words."""
    text = run.value("SELECT text FROM notes WHERE instr(text, ?)", words)
    return int(text.rpartition(" ")[2].rstrip("."))


def test_every_form_gives_its_name_to_a_range_and_to_the_work_in_it(sim):
    run = sim.record("annotated", "forms")
    pushed = ["push", "push é世🚀", "push ex", "push ex wide", "registered", "registered wide"]
    started = ["start", "start wide", "start ex"]
    assert launched_in(run) == [*pushed, *started, None]
    assert [(row["kind"], row["name"]) for row in ranges(run)] == [
        *((NESTED, name) for name in pushed),
        *((SPAN, name) for name in started),
        *((MARK, name) for name in ["mark", "mark wide", "mark ex"]),
    ]
    calls = run.query("SELECT call_ns FROM operations ORDER BY call_ns")
    for row, call in zip(ranges(run)[:9], calls, strict=False):
        assert 0 < call["call_ns"] - row["start_ns"] < row["duration_ns"]


def test_each_domain_has_its_own_stack_and_prefixes_its_names(sim):
    run = sim.record("annotated", "domains")
    assert launched_in(run) == ["io:read/plain", "plain", "net:send"]
    assert [row["name"] for row in ranges(run)] == ["io:read", "plain", "net:send", "io:done"]


@pytest.mark.thread
def test_a_range_may_end_on_another_thread_and_none_outlives_its_thread(sim):
    run = sim.record("annotated", "threads")
    assert launched_in(run) == ["request", None, "left open", None, None]
    request, left_open = ranges(run)
    assert request["thread"] == run.process.pid != left_open["thread"]
    assert request["start_ns"] + request["duration_ns"] > left_open["start_ns"]
    assert left_open["duration_ns"] > 0


@pytest.mark.thread
def test_the_backward_thread_works_in_its_callers_range_and_no_other_thread_does(sim):
    run = sim.record("annotated", "backward", steady=True)
    expected = ["main"]
    for step in "012":
        inside = f"{step}/backward"
        expected += [*[step] * 4, inside, None, "augment", f"{inside}/recompute", None, inside]
    assert launched_in(run) == [*expected, None]
    nested = [row["path"] for row in ranges(run) if row["name"] == "recompute"]
    assert nested == [f"{step}/backward/recompute" for step in "012"]


def test_the_numbers_of_emit_nvtx_are_dropped(sim):
    plain = ["forward", "forward", "loss"]
    run = sim.record("annotated", "numbered")
    assert launched_in(run) == [*plain, "bucket, seq = 2k", "load, then pad"]
    assert run.value("SELECT count(*) FROM range_paths") == 4


def test_a_range_has_the_gpu_time_of_the_work_launched_in_it_whenever_that_ran(sim):
    run = sim.record("annotated", "steps", steady=True)
    rows = warpline_sql(run.session, "SELECT range, count, operations, gpu_ns FROM range_time")
    found = {row.pop("range"): tuple(row.values()) for row in rows}
    assert found["train/step"] == (5, 15, 15 * MS)
    assert found["train/step/forward"] == (5, 10, 10 * MS)
    assert found["train"][:2] == (1, 16)
    assert [row["path"] for row in ranges(run) if row["duration_ns"] is None] == ["never closed"]


def test_missing_names_vast_names_and_unbalanced_calls_do_no_harm(sim):
    run = sim.record("annotated", "misuse")
    assert launched_in(run) == ["unnamed", "unnamed", "x" * 1023, "deep"]
    assert cases(run, "cut to 1,023 bytes") == 1


def path_of(*parts):
    return "/".join(str(name) for part in parts for name in part)


def elided(last):
    return path_of(range(8), ["..."], range(last - 23, last + 1))


def test_nesting_of_64_has_whole_paths_and_no_note(sim):
    run = sim.record("annotated", "nest", 64)
    assert launched_in(run) == [path_of(range(64)), path_of(range(33)), "0/1", None]
    assert notes(run, "coverage") == ""


def test_deep_nesting_keeps_the_innermost_names_and_every_range(sim):
    run = sim.record("annotated", "nest", 1000)
    assert launched_in(run) == [elided(999), elided(500), "0/1", None]
    assert [row["name"] for row in ranges(run) if row["duration_ns"]] == [*map(str, range(1000))]
    assert ranges(run)[-1]["path"] == elided(999)
    assert cases(run, "pops are missing") == 1000 - 64


def test_pops_match_pushes_that_were_forgotten_and_the_loss_is_counted(sim):
    run = sim.record("annotated", "nest", 5000)
    assert launched_in(run) == [elided(4999), path_of(range(8), ["..."]), "0/1", None]
    assert cases(run, "had no pop") == 5000 - len(ranges(run)) > 0


def test_each_domain_unwinds_its_own_forgotten_pushes(sim):
    assert launched_in(sim.record("annotated", "leak_in_domains")) == [elided(2999), "0"]


def test_a_forgotten_range_still_ends_the_recording_that_it_began(sim):
    run = sim.record("annotated", "bury_trigger", WARPLINE_RANGE="wanted")
    assert run.value("SELECT operations_seen FROM sessions") == 1


def test_work_keeps_its_started_range_however_many_never_end(sim):
    run = sim.record("annotated", "leak_started", 5000)
    assert launched_in(run) == ["request", "leaked", "leaked"]
    assert [row["name"] for row in ranges(run) if row["duration_ns"]] == ["request"]
    assert cases(run, "ends are missing") == 5001 - 4096


def test_work_under_a_forgotten_started_range_is_not_put_down_to_an_older_one(sim):
    run = sim.record("annotated", "leak_started", 50_000)
    assert launched_in(run) == ["request", "leaked", "..."]
    assert cases(run, "stayed open") > 0


def test_registered_names_take_bounded_memory_and_the_session_says_so(sim):
    run = sim.record("annotated", "endless_names")
    assert launched_in(run) == [
        "step 0",
        "step 150000",
        "unnamed",
        "created late:a/created later:b",
    ]
    assert cases(run, "unnamed") == 1


def test_names_outlast_the_long_texts_that_are_registered_beside_them(sim):
    run = sim.record("annotated", "names_among_dumps")
    long_name = "0".ljust(1023)
    names = [f"fusion.{number}" for number in range(0, 8000, 100)]
    assert launched_in(run) == [long_name, *names, long_name]
    assert run.value("SELECT count(*) FROM notes WHERE text LIKE '%unnamed%'") == 0


@pytest.mark.parametrize(
    ("variables", "printed", "path"),
    [
        ({}, "answered offered", "step"),
        ({"WARPLINE_NO_NVTX": 1}, "unanswered not offered", None),
        ({"WARPLINE_NO_NVTX": 1, "NVTX_INJECTION64_PATH": PRELOAD}, "unanswered offered", None),
    ],
)
def test_with_no_nvtx_the_program_finds_no_tool(sim, variables, printed, path):
    run = sim.record("annotated", "ask_for_a_tool", **variables)
    assert (run.stdout.split(), launched_in(run)) == (printed.split(), [path])


def test_no_nvtx_is_an_option_of_run_that_excludes_range(sim):
    run = sim.run(WARPLINE, "run", "--no-nvtx", PROGRAMS / "annotated", "ask_for_a_tool")
    assert (run.stdout, launched_in(run)) == ("unanswered\nnot offered\n", [None])
    assert "--range" in warpline("run", "--no-nvtx", "--range", "step", "true", status=2).stderr


def test_the_ranges_of_two_modules_nest(sim):
    assert launched_in(sim.record("annotated", "two_modules")) == ["program/library", "program"]


def test_ranges_alone_make_no_session(sim):
    run = sim.record("annotated", "without_cuda")
    assert run.stdout.endswith("/libwarpline.so\n")
    assert not list(run.output.iterdir())


def test_another_tools_injection_is_left_in_place(sim):
    run = sim.record("annotated", "without_cuda", NVTX_INJECTION64_PATH="libother.so")
    assert run.stdout == "libother.so\n"
