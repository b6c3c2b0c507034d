"""The parts of scripts/gpu-check that run programs: probes, hangs, crashes, time, the archive."""

import json
import os
import shutil
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from harness import BUILD, ROOT, SIMULATOR, compile_text
from kernels import patterns_ptx

sys.path.append(str(ROOT / "tests/gpu"))
import counts  # noqa: E402
import main  # noqa: E402
import probes  # noqa: E402
import process  # noqa: E402
import programs  # noqa: E402
import timing  # noqa: E402
from archive import Archive, Priority  # noqa: E402
from machine import Machine, Program  # noqa: E402
from outcome import Hang, Verdict  # noqa: E402
from plan import Check, Stage  # noqa: E402

HANG = 'fclose(fopen("hanging", "w")); for (;;) pause();'


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "work").mkdir()
    archive = Archive(tmp_path / "all.tar.xz", tmp_path / "work", 16_000_000)
    machine = Machine(BUILD, tmp_path / "work", archive, seconds=3600)
    machine.is_gpu = False
    machine.variables |= {"LD_LIBRARY_PATH": str(SIMULATOR), "WARPSIM_DEVICE": "h100"}
    machine.toolkit.search_path = str(tmp_path / "tools")
    yield machine
    machine.close()


@pytest.fixture
def hangs_are_announced(monkeypatch):
    """A program's time is up when it leaves the file `hanging`, however slow the machine is."""

    def ends_within(child, _limit_s):
        while child.poll() is None and not (
            os.path.exists(f"/proc/{child.pid}/cwd/hanging") and "gdb" not in child.args[0]
        ):
            time.sleep(0.01)
        return child.returncode is not None

    monkeypatch.setattr(process, "ends_within", ends_within)


def break_library(machine, name, function, body):
    """Puts a library on the path whose `function` the recorder calls, and the program does not."""
    folder = machine.folder / "broken"
    folder.mkdir()
    source = f"#include <stdio.h>\n#include <unistd.h>\nint {function}(void) {{ {body} }}"
    compile_text(source, folder / name, "-shared", "-fPIC")
    machine.variables["LD_LIBRARY_PATH"] = f"{folder}:{SIMULATOR}"


def count(machine, launches):
    subject = programs.workload(machine, f"stream_of_launches {launches} 1000 1 1")
    return main.attempt(Check("", partial(counts.counts, machine, subject)), machine)


def texts(archive, suffix):
    archive.flush()
    with tarfile.open(archive.path) as files:
        return [files.extractfile(e).read().decode() for e in files if e.name.endswith(suffix)]


def test_every_probe_runs_and_answers_what_it_is_asked(machine):
    machine.compiled[probes.PATTERNS] = machine.compilers.submit(patterns_ptx)
    machine.compile(probes.PATTERNS)
    questions = [(words, relied_on, 8) for words, relied_on in probes.ASSUMPTIONS.items()]
    questions += [(words, {}, connections) for words, connections in probes.MEASUREMENTS.values()]
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda each: probes.ask(machine, *each), questions))
    for (words, relied_on, _), verdict in zip(questions, verdicts, strict=True):
        assert verdict.status != "skipped" and verdict.data, words
        assert set(relied_on) <= set(verdict.data), words


@pytest.mark.parametrize("name", ["reset", "green_context", "exit_with_work_pending"])
def test_workloads_that_know_their_operations_are_recorded_whole(machine, name):
    verdict = counts.complete(machine, programs.workload(machine, name), 2, name != "green_context")
    assert verdict.status == "passed" and verdict.data["seen"] >= 2


def test_clusters_are_compared_with_the_truth(machine):
    verdict = counts.counts(machine, programs.workload(machine, "clusters"))
    assert (verdict.status, verdict.data["launches"]["pairs"]) == ("passed", 4)
    assert {each.cluster for each in machine.used[-1].recorded} >= {(2, 1, 1), (4, 2, 1)}


def test_a_slowdown_has_the_times_of_every_round_and_exact_counts(machine):
    verdict = timing.slowdown(machine, (100, 1000, 2), "sampled")
    assert (verdict.status, verdict.data["seen"]) == ("measured", 301)
    assert len(verdict.data["plain_ns"]) == len(verdict.data["times_ns"]) == timing.ROUNDS


@pytest.mark.usefixtures("hangs_are_announced")
def test_a_hang_is_narrowed_down_once_and_like_programs_run_with_the_cure(machine):
    break_library(machine, "libunwind.so.8", "unw_backtrace", HANG)
    first = count(machine, 1)
    assert first.status == "failed" and "did not end" in first.detail
    assert "with --no-stacks it works; with --no-code it hangs;" in first.detail
    hung = len(list(machine.folder.glob("runs/*/hanging")))
    assert any(
        "libwarpline.so" in text for text in texts(machine.archive, ".txt") if "wchan" in text
    )
    second = count(machine, 2)
    assert second.status == "failed" and second.detail.startswith("recorded with --no-stacks")
    assert second.data["launches"]["pairs"] == 3 and "3 operations have no stack" in second.detail
    assert len(list(machine.folder.glob("runs/*/hanging"))) == hung


@pytest.mark.usefixtures("hangs_are_announced")
@pytest.mark.parametrize(("successes", "tried"), [(0, 1), (1, 2)])
def test_a_hang_with_no_cure_makes_like_programs_skip(machine, successes, tried):
    script = 'if [ "$WARPLINE_RUN" ] && [ "$0" = hang ]; then touch hanging; exec sleep 999; fi'
    verdicts = []
    for number, word in enumerate(["work"] * successes + ["hang"] * 3):
        subject = programs.Subject(f"shell {number}", ("sh", "-c", script, word), "shell")
        verdicts.append(main.attempt(Check("", partial(counts.counts, machine, subject)), machine))
    hung = verdicts[successes:]
    assert [each.status for each in hung] == ["failed"] * tried + ["skipped"] * (3 - tried)
    assert hung[0].detail.count("it hangs") == 4 and "a like program hung" in hung[-1].detail


@pytest.mark.usefixtures("hangs_are_announced")
def test_a_debugger_shows_where_the_recorder_hangs(machine, tmp_path):
    debugger = shutil.which("cuda-gdb") or shutil.which("gdb")
    if not debugger:
        pytest.skip("there is no gdb")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/cuda-gdb").symlink_to(debugger)
    break_library(machine, "libunwind.so.8", "unw_backtrace", HANG)
    with pytest.raises(Hang):
        machine.run(programs.workload(machine, "reset"), record=())
    (stacks,) = texts(machine.archive, "backtrace.txt")
    if "ptrace:" in stacks:
        pytest.skip("this machine lets no debugger attach")
    assert "in unw_backtrace" in stacks and "preload/origin/" in stacks


def test_a_crash_leaves_its_stack_and_is_narrowed_down(machine):
    break_library(machine, "libunwind.so.8", "unw_backtrace", "return *(volatile int *)0;")
    verdict = count(machine, 1)
    assert verdict.status == "failed" and "died of SIGSEGV" in verdict.detail
    assert "with --no-stacks it works; with --no-code it fails;" in verdict.detail
    stack = next(text for text in texts(machine.archive, "stderr.txt") if "of the crash" in text)
    assert "unw_backtrace" in stack and "libwarpline.so" in stack


@pytest.mark.parametrize(
    ("condition", "status", "detail"),
    [
        ("true", "passed", "no oracle (CUPTI alone: "),
        ('[ "$WARPLINE_RUN" ]', "failed", "each work alone, but not together"),
    ],
)
def test_a_crash_under_cupti_is_not_laid_at_the_recorders_door(machine, condition, status, detail):
    if not (BUILD / "gpu/libcupti_stand_in.so").exists() or not machine.toolkit.nvcc:
        pytest.skip("that needs nvcc and CUPTI")
    machine.is_rehearsal = True
    script = f'[ "$CUDA_INJECTION64_PATH" ] && {condition} && kill -SEGV $$; exec "$@"'
    work = programs.workload(machine, "stream_of_launches 5 1000 1 1")
    verdict = counts.counts(machine, programs.Subject("a", ("sh", "-c", script, "", *work.command)))
    assert verdict.status == status and detail in verdict.detail
    assert verdict.data["recorded"] == {"launches of work": 6}


def test_a_program_is_killed_at_its_limit(machine):
    with pytest.raises(Hang, match="did not end"):
        machine.run(Program("sleep", ("sleep", 1000), limit_s=0.01))
    (facts,) = map(json.loads, texts(machine.archive, "command.json"))
    assert facts["status"] is None and not process.running


def test_a_shared_run_that_failed_is_not_repeated(machine):
    check = Check("", partial(machine.once, Machine.run, Program("false", ("false",))))
    for _ in range(2):
        assert "exited with 1" in main.attempt(check, machine).detail
        assert [run.folder.name for run in machine.used] == ["000-false"]


def test_a_stage_leaves_later_ones_their_share_and_gets_what_they_do_not_use(machine, tmp_path):
    def succeed():
        machine.run(Program("true", ("true",)))
        return Verdict("passed")

    results = main.Results(tmp_path / "result.json", machine.archive, {"is_gpu": False})
    plan = [Stage(0, [Check("early", succeed)]), Stage(1, [Check("late", succeed)])]
    main.run_checks(machine, results, plan, seconds=3600)
    outcomes = [(check["name"], check["status"]) for check in results.content["checks"]]
    assert outcomes == [("late", "passed"), ("early", "passed")]


def test_a_full_archive_keeps_text_and_failures_and_lists_what_it_left_out(tmp_path):
    archive = Archive(tmp_path / "all.tar.xz", tmp_path, most_bytes=250_000)
    priorities = {"bulk": Priority.BULK, "pair": Priority.PAIR}
    priorities |= {"single": Priority.SINGLE, "failed": Priority.SINGLE}
    for name, priority in priorities.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "stderr.txt").write_text(name)
        (tmp_path / name / "session").write_bytes(os.urandom(100_000))
        archive.add(tmp_path / name, priority)
        archive.flush()
        assert archive.path.stat().st_size <= 250_000
    archive.set_result("{}", [tmp_path / "failed"])
    assert archive.flush() == ["single/session", "bulk/session"]
    assert sorted(texts(archive, "stderr.txt")) == sorted(priorities)
    (listing,) = map(json.loads, texts(archive, "left-out.json"))
    assert [each["files"] for each in listing] == [["single/session"], ["bulk/session"]]
