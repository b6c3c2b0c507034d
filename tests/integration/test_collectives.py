"""Collectives' bandwidth in one session and in a job, and who is to blame for a hang in one."""

import json
from collections import Counter
from contextlib import contextmanager

import pytest
from harness import warpline, warpline_sql
from synthetic import MS, PENDING, US, session

S = 1000 * MS
MB = 10**6


class Rank:
    """Writes a rank's calls as the recorder does, or with `is_import` as an importer."""

    def __init__(self, writer, rank, ranks, is_import):
        self.s, self.rank, self.ranks, self.is_import = writer, rank, ranks, is_import
        self.counts = Counter()
        self.is_whole = 1

    def line(self, number):
        return self.s.stack(f"/app/train.py:{number}:step")

    def call(self, function, size, start, duration, line=10, on="0xa", peer=None):
        """A duration of None never ends."""
        series = (on, peer, function == "send")
        self.counts[series] += 1
        sequence = None if self.is_import else self.counts[series]
        what = {"function": function, "bytes": size}
        about = {"library": "nccl", "communicator": on, "ranks": self.ranks}
        signature_id = self.s.once("library_signatures", **what, **about)
        call_id = self.s.add("library_invocations", signature_id=signature_id, sequence=sequence)
        row = {"stack_id": self.line(line), "library_call_id": call_id, "call_ns": start - 2 * US}
        if not self.is_import:
            known = {"ranks": self.ranks, "rank": self.rank, "is_whole": self.is_whole}
            place = {"communicator_id": self.s.once("communicators", name=on, **known)}
            self.s.add("collective_calls", sequence=sequence, peer=peer, **what, **place, **row)
        self.kernel("ncclDevKernel_Generic", start, duration, **row)

    def kernel(self, name, start, duration, **row):
        row = {"call_ns": start - 2 * US, "call_duration_ns": US, "thread": 1, "stream": 1} | row
        row |= {"start_ns": duration and start, "duration_ns": duration, "result": 0}
        flags = 0 if duration else PENDING
        self.s.add("operations", activity_id=self.s.activity(name), flags=flags, **row)


@contextmanager
def rank_of(folder, rank, world=3, ranks=..., is_import=False, **fields):
    fields = {"source": "kineto" if is_import else "recorded", "world_size": world} | fields
    with session(folder / f"rank{rank}.sqlite", rank=rank, **fields) as s:
        yield Rank(s, rank, world if ranks is ... else ranks, is_import)


def test_bandwidth_is_reckoned_as_by_nccl_tests(tmp_path):
    functions = ("all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "barrier")
    with rank_of(tmp_path, 0, world=4) as rank:
        for i, function in enumerate(functions):
            rank.call(function, MB, (1 + 10 * i) * MS, MS)
        rank.call("all_reduce", MB, 100 * MS, 3 * MS)
    sql = "SELECT collective, gpu_ns, algorithm_gbps, bus_gbps, best_bus_gbps FROM collectives"
    found = {row.pop("collective"): tuple(row.values()) for row in warpline_sql(tmp_path, sql)}
    assert found == {
        "all_reduce": (4 * MS, 0.5, 0.75, 1.5),
        "all_gather": (MS, 4, 3, 3),
        "reduce_scatter": (MS, 4, 3, 3),
        "all_to_all": (MS, 4, 3, 3),
        "broadcast": (MS, 1, 1, 1),
        "barrier": (MS, None, None, None),
    }
    later = warpline_sql(tmp_path, "SELECT calls, gpu_ns FROM collectives", "--since", "90ms")
    assert later == [{"calls": 1, "gpu_ns": 3 * MS}]


def take_turns_to_be_late(folder, **options):
    """Each transfer takes 1 ms, after 9 ms of waiting for all but one rank."""
    for number in range(3):
        with rank_of(folder, number, **options) as rank:
            for step in range(6):
                wait = 0 if step % 3 == number else 9 * MS
                rank.call("all_reduce", 3 * MB, (20 * step + 10) * MS - wait, MS + wait)
    return folder


@pytest.mark.parametrize(
    "options", [{}, {"is_import": True}, {"ranks": None}], ids=["recorded", "imported", "split"]
)
def test_in_a_job_waiting_is_not_taken_for_low_bandwidth(tmp_path, options):
    sql = "SELECT ranks, calls, gpu_ns, bus_gbps, round(waiting_share * 7, 6) AS w FROM collectives"
    row = {"ranks": 3, "calls": 6, "gpu_ns": 42 * MS, "bus_gbps": 4, "w": 6}
    assert warpline_sql(take_turns_to_be_late(tmp_path, **options), sql) == [row] * 3


def test_times_are_not_pooled_over_communicators_that_cannot_be_told_apart(tmp_path):
    for number in range(4):
        with rank_of(tmp_path, number, world=4, ranks=2, is_import=True) as rank:
            rank.call("all_reduce", MB, MS, (1 + number // 2) * MS, on=None)
    rows = warpline_sql(tmp_path, "SELECT bus_gbps FROM collectives ORDER BY session_id")
    assert [row["bus_gbps"] for row in rows] == [1, 1, 0.5, 0.5]


def test_a_jobs_report_shows_the_same_from_stored_summaries(tmp_path):
    def section():
        text = warpline("report", tmp_path).stdout
        return text.partition("Collectives")[2].split("\n\n")[0].splitlines()[-1].split()

    take_turns_to_be_late(tmp_path)
    fresh = section()
    assert fresh == ["all_reduce", "3", "3.00", "MB", "6", "42.0", "ms", "4.00", "4.00", "86%"]
    warpline("analyze", tmp_path)
    assert section() == fresh


KILLED = {"clean_exit": 0, "end_ns": 60 * S}


@contextmanager
def after_three_steps(folder, number, **fields):
    with rank_of(folder, number, **KILLED | fields) as rank:
        for step in range(3):
            rank.call("all_reduce", MB, (1 + 10 * step) * MS, MS)
        yield rank


def judge(folder):
    report = json.loads(warpline("report", folder, "--format", "json").stdout)
    hangs = [row for row in report["findings"] if row["rule"] == "hang"]
    return report["verdict"], hangs[0]["evidence"] if hangs else None


def test_a_hang_names_the_rank_that_never_arrived_and_each_ranks_line(tmp_path):
    for number in range(3):
        with after_three_steps(tmp_path, number) as rank:
            if number == 1:
                rank.kernel("evaluate", 40 * MS, MS, stack_id=rank.line(77))
            else:
                rank.call("all_gather", MB, 40 * MS, None, line=20)
    verdict, evidence = judge(tmp_path)
    assert verdict.endswith("it may have hung; rank 1 never arrived at the others' all_gather")
    assert evidence == (
        "The job stopped at collective 4 of communicator 0xa. Rank 1 never made it: the last call "
        "of NCCL there was all_reduce of 1.00 MB at train.py:10 (step), and its last CUDA call was "
        "at train.py:77 (step). Ranks 0, 2 called all_gather of 1.00 MB at train.py:20 (step)."
    )
    sql = "SELECT query FROM findings WHERE evidence LIKE 'The job%'"
    (finding,) = warpline_sql(tmp_path, sql)
    calls = [(row["rank"], row["line"]) for row in warpline_sql(tmp_path, finding["query"])]
    assert calls == [(0, 10), (1, 10), (2, 10), (0, 20), (2, 20)]


@pytest.mark.parametrize("odd", [("broadcast", MB), ("all_reduce", MB + 4)])
def test_a_hang_names_a_mismatch_of_operation_or_size(tmp_path, odd):
    for number in range(3):
        with after_three_steps(tmp_path, number) as rank:
            rank.call(
                *(odd if number == 2 else ("all_reduce", MB)), 40 * MS, None, 20 + number // 2
            )
    verdict, evidence = judge(tmp_path)
    assert verdict.endswith("the ranks made different calls of NCCL")
    assert "Ranks 0, 1 called all_reduce of 1,000,000 bytes at train.py:20" in evidence
    assert f"Rank 2 called {odd[0]} of {odd[1]:,} bytes at train.py:21" in evidence


def test_the_blame_goes_to_the_end_of_a_chain_of_waits(tmp_path):
    for number in range(3):
        with after_three_steps(tmp_path, number) as rank:
            if number == 0:
                rank.call("recv", MB, 40 * MS, None, peer=1)
            if number == 1:
                rank.call("recv", MB, 40 * MS, None, peer=2)
    assert judge(tmp_path)[0].endswith("rank 2 never arrived at the others' recv")


def test_a_rank_whose_own_kernel_is_stuck_is_blamed_though_its_host_ran_ahead(tmp_path):
    for number in range(3):
        with after_three_steps(tmp_path, number) as rank:
            if number == 2:
                rank.kernel("spin", 39 * MS, None, stack_id=rank.line(15))
            for step in range(2 if number == 2 else 1):
                rank.call("all_reduce", MB, (40 + step) * MS, None)
    verdict, evidence = judge(tmp_path)
    assert verdict.endswith("rank 2 never arrived at the others' all_reduce")
    assert "an earlier kernel there never ended: spin at train.py:15" in evidence


def test_a_wait_that_a_watchdog_ended_still_names_the_rank_that_left(tmp_path):
    for number in range(3):
        with after_three_steps(tmp_path, number, **{} if number else {"clean_exit": 1}) as rank:
            if number:
                rank.call("all_reduce", MB, 40 * MS, 59 * S)
    verdict, evidence = judge(tmp_path)
    assert "rank 0 never arrived" in verdict
    assert "then it exited" in evidence


@pytest.mark.parametrize("case", ["killed at once", "recorded in part", "copied early"])
def test_ranks_whose_records_only_end_at_different_calls_are_not_blamed(tmp_path, case):
    for number in range(3):
        fields = {"end_ns": 50 * MS} if case == "killed at once" else {"clean_exit": 1}
        if case == "copied early" and not number:
            fields = {"end_ns": 30 * MS}
        with rank_of(tmp_path, number, **KILLED | fields) as rank:
            rank.is_whole = case != "recorded in part"
            for step in range(3 + number):
                rank.call("all_reduce", MB, (1 + 10 * step) * MS, MS)
            if case == "copied early" and number == 1:
                rank.call("all_reduce", MB, 41 * MS, MS)
    assert judge(tmp_path)[1] is None
