"""scripts/gpu-check judges rightly. Its GPU half cannot run here, so the results are made up."""

import json
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, SIMULATOR

sys.path.append(str(ROOT / "tests/gpu"))
import checks  # noqa: E402
import judge  # noqa: E402
from judge import IDLE_STREAM, Operation, Verdict  # noqa: E402
from machine import Failure, Machine, Run, Skip, once  # noqa: E402

TRUTH = [Operation("kernel", "a"), Operation("kernel", "a"), Operation("copy", bytes=8)]


@pytest.fixture
def machine(tmp_path):
    machine = Machine(BUILD, tmp_path, seconds=600)
    machine.variables["LD_LIBRARY_PATH"] = str(SIMULATOR)
    return machine


@pytest.mark.parametrize(
    ("recorded", "truth", "output", "status"),
    [
        (TRUTH, TRUTH, "1", "passed"),
        ([Operation("kernel", "a", count=2), TRUTH[2]], TRUTH, "1", "passed"),
        (TRUTH[1:], TRUTH, "1", "failed"),
        ([Operation("kernel", "b"), *TRUTH[1:]], TRUTH, "1", "failed"),
        ([*TRUTH[:2], Operation("copy", bytes=4)], TRUTH, "1", "failed"),
        ([*TRUTH, Operation("graph")], TRUTH, "1", "failed"),
        (TRUTH, TRUTH, "2", "failed"),
        ([], [], "1", "failed"),
    ],
)
def test_counts_names_bytes_and_output_must_all_agree(recorded, truth, output, status):
    assert judge.judge_counts(recorded, truth, "1", output).status == status


@pytest.mark.parametrize(
    ("name", "duration_ns", "flags", "status"),
    [
        ("busy_10", 12_000, 0, "passed"),
        ("busy_10", 30_000, 0, "failed"),
        ("busy_10", 5_000, 0, "failed"),
        ("busy_10", 12_000, IDLE_STREAM, "failed"),
        ("busy_10", None, 0, "failed"),
        ("idle_10", 30_000, IDLE_STREAM, "passed"),
        ("idle_10", 30_000, 0, "failed"),
    ],
)
def test_a_bracket_must_be_a_near_upper_bound_rightly_flagged(name, duration_ns, flags, status):
    recorded = [Operation("kernel", name, duration_ns=duration_ns, flags=flags)] * 5
    truth = [Operation("kernel", name, duration_ns=10_000)] * 5
    assert judge.judge_bias(name, recorded, truth).status == status


def test_lost_or_untimed_work_is_incomplete():
    timed, untimed = Operation("kernel", duration_ns=1), Operation("kernel")
    assert judge.judge_complete([timed, timed], 2).status == "passed"
    assert judge.judge_complete([timed], 2).status == "failed"
    assert judge.judge_complete([timed, untimed], 2).status == "failed"


def test_a_slowdown_passes_only_against_a_limit():
    assert judge.judge_slowdown([100, 150], [300, 105], 1.1).status == "passed"
    assert judge.judge_slowdown([100, 150], [200], 1.1).status == "failed"
    assert judge.judge_slowdown([100], [200]).status == "measured"


def test_an_assumption_passes_only_when_it_was_seen_to_hold():
    assert judge.judge_assumption({"query": 0}, {"query": 0}).status == "passed"
    assert judge.judge_assumption({"query": 900}, {"query": 0}).status == "failed"
    assert judge.judge_assumption({}, {"query": 0}).status == "failed"
    assert judge.judge_assumption({"unsupported": 801}, {"query": 0}).status == "skipped"
    assert judge.judge_assumption({"query": 900}, {}).status == "measured"


def test_a_run_in_which_nothing_passed_is_no_success():
    assert judge.summarise([Verdict("skipped")]) == ("0 passed, 0 failed, 1 skipped", 1)


def test_cuptis_graph_nodes_become_replays_and_its_faults_are_no_oracle(tmp_path):
    lines = ["kernel\t5\t0\t0\ta", "kernel\t5\t0\t7\tb", "copy\t5\t4\t7\t", "kernel\t5\t0\t9\tb"]
    (tmp_path / "1.tsv").write_text("\n".join(lines))
    assert judge.totals(Run(tmp_path, "").traced()) == {"launches of a": 1, "graph replays": 2}
    (tmp_path / "2.tsv").write_text("fault\t0\t0\t0\tCUPTI dropped 3 records")
    with pytest.raises(Skip, match="dropped 3"):
        Run(tmp_path, "").traced()


def test_a_hung_program_fails_and_an_overdue_one_is_skipped(machine):
    with pytest.raises(Failure, match="did not end"):
        machine.run("sleep", 1000, limit_s=0.1)
    machine.deadline_s = 0
    with pytest.raises(Skip, match="ran out"):
        machine.run("true")


def test_a_shared_run_that_failed_is_not_repeated(machine, tmp_path):
    attempt = once(lambda: machine.run("sh", "-c", 'echo tried >> "$0"; false', tmp_path / "tries"))
    for _ in range(2):
        with pytest.raises(Failure, match="exited with 1"):
            attempt()
    assert (tmp_path / "tries").read_text() == "tried\n"


@pytest.mark.parametrize("workload", ["reset", "exit_with_work_pending"])
def test_the_probes_run_and_their_sessions_are_read(machine, workload):
    assert checks.complete(machine, workload).status == "passed"


def test_without_a_gpu_only_counts_pass_and_the_rest_is_skipped(tmp_path):
    path = tmp_path / "result.json"
    command = [ROOT / "scripts/gpu-check", "--simulator", "--build", BUILD, "-o", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(path.read_text())
    assert result["finished"] and not result["device"]["is_gpu"]
    assert len(result["checks"]) > 50
    for check in result["checks"]:
        assert check["status"] == ("passed" if "shared runtime" in check["name"] else "skipped")
