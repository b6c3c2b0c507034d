"""The recorder takes NCCL's calls from the payloads of its NVTX ranges."""

import sys

import pytest
import pytorch_install
from harness import PROGRAMS, ROOT, SIMULATOR, exported_symbols, real_driver, warpline_sql

SOURCE = (ROOT / "tests/programs/collectives.c").read_text().splitlines()
MARKS = {number: text.partition("; // ")[2] for number, text in enumerate(SOURCE, 1)}
KINDS = "SELECT collective, bytes, communicator, ranks, calls, timed_calls FROM collectives"


@pytest.fixture
def record(sim):
    if "NCCL" not in exported_symbols(PROGRAMS / "libnccl-stand-in.so"):
        pytest.skip("the toolkit's NVTX has no payload extension")
    return lambda *words, **settings: sim.record_unharmed("collectives", *words, **settings)


def rows(run, sql):
    return [tuple(row.values()) for row in warpline_sql(run.session, sql)]


@pytest.mark.address
def test_each_call_has_its_size_and_those_of_a_group_share_its_kernel(record):
    run = record("step")
    assert rows(run, f"{KINDS} ORDER BY 1, 2") == [
        ("all_gather", 100, "0xabc", 4, 1, 1),
        ("all_gather", 300, "0xabc", 4, 1, 1),
        ("all_reduce", 0, "0xabc", 4, 1, 0),
        ("all_reduce", 4000, "0xabc", 4, 2, 2),
        ("recv", 50, "0xabc", 4, 1, 1),
        ("send", 50, "0xabc", 4, 1, 1),
    ]
    ((shared_ns,),) = rows(run, "SELECT sum(gpu_ns) FROM collectives")
    kernels = "SELECT sum(total_ns) FROM kernel_summary WHERE kernel_name LIKE 'nccl%'"
    assert shared_ns == pytest.approx(run.value(kernels), abs=4)
    sql = "SELECT sequence, peer, line FROM collective_calls JOIN call_sites USING (stack_id)"
    calls = rows(run, f"{sql} ORDER BY id")
    numbers = [(1, None), (2, None), (None, None), (3, None), (4, None), (1, 2), (1, 0)]
    assert [call[:2] for call in calls] == numbers
    assert MARKS[calls[0][2]] == "REDUCE"
    # The range of the communicator's creation was popped with a payload.
    assert rows(run, "SELECT range FROM profiling_data WHERE kernel_name = 'afterwards'") == [
        (None,)
    ]


def test_older_releases_give_sizes_and_no_communicator(record):
    found = rows(record("step", OLD_NCCL=1), KINDS)
    assert {("all_reduce", 4000, None, 4, 2, 2), ("send", 50, None, 4, 1, 1)} <= set(found)


def test_with_timing_off_calls_are_counted(record):
    assert ("all_reduce", 4000, "0xabc", 4, 2, 0) in rows(
        record("step", WARPLINE_TIMING="off"), KINDS
    )


def test_no_nvtx_turns_it_off(record):
    assert rows(record("step", WARPLINE_NO_NVTX=1), KINDS) == []


def test_calls_outside_the_recording_are_numbered_and_leave_a_mark(record):
    run = record("step", WARPLINE_PROFILER_API=1)
    assert run.value("SELECT min(sequence) FROM collective_calls WHERE peer IS NULL") == 3
    assert run.value("SELECT is_whole FROM communicators") == 0


def test_a_communicators_size_is_its_own_or_unknown_and_never_its_parents(record):
    sql = "SELECT communicator, ranks FROM collectives ORDER BY bytes"
    assert rows(record("sizes"), sql) == [("0x1", 8), ("0x2", 1), ("0x3", 2), ("0x4", None)]


def test_a_captured_call_counts_once_for_each_replay(record):
    run = record("replays")
    assert rows(run, "SELECT calls, timed_calls, replayed_calls FROM collectives") == [(31, 1, 30)]
    ((line, *node),) = rows(run, "SELECT line, nodes, library_function FROM graph_contents")
    assert (MARKS[line], *node) == ("CAPTURED", 3, "all_reduce")


@pytest.mark.usefixtures("record")
def test_under_a_size_limit_old_calls_go_and_the_last_of_each_series_stays(sim):
    run = sim.start("collectives", "endless", WARPLINE_MAX_SIZE="4MB", WARPSIM_LOG=None)
    run.await_value("SELECT count(*) FROM notes WHERE text LIKE '%old calls of NCCL%'", 1)
    oldest = run.finish().query(
        "SELECT function, sequence FROM collective_calls ORDER BY id LIMIT 2"
    )
    assert oldest[0] == {"function": "recv", "sequence": 1}
    assert oldest[1]["sequence"] > 1
    assert run.session.stat().st_size <= 4 * 2**20


# NCCL reads a communicator's hash for its payload, and only then finds that it is none.
REAL_NCCL = """
import ctypes, sys
from ctypes import byref, c_int, c_size_t, c_void_p

ctypes.CDLL("libcuda.so.1").cuInit(0)
nccl = ctypes.CDLL(sys.argv[1])
nccl.ncclGetLastError.restype = ctypes.c_char_p
FLOAT32, BFLOAT16 = 7, 9
if sys.argv[2] == "create":
    print(nccl.ncclCommInitAll(byref(c_void_p()), 1, None), nccl.ncclGetLastError(None))
for on in (None, ctypes.create_string_buffer(b"\\x11" * 2**22)):
    print(nccl.ncclAllReduce(None, None, c_size_t(1000), FLOAT32, 0, on, None))
    print(nccl.ncclGroupStart())
    print(nccl.ncclAllGather(None, None, c_size_t(10), BFLOAT16, on, None))
    print(nccl.ncclSend(None, c_size_t(5), FLOAT32, 3, on, None))
    print(nccl.ncclGroupEnd(), nccl.ncclCommCount(on, byref(c_int())), nccl.ncclGetLastError(None))
"""


def real_nccl():
    folder = pytorch_install.python("nvidia").parents[1]
    return next(folder.glob("lib/*/site-packages/nvidia/nccl/lib/libnccl.so.2"))


@pytest.mark.libraries
def test_nvidias_nccl_with_no_device_fails_as_it_would_have(sim):
    settings = {"LD_LIBRARY_PATH": real_driver(), "CUDA_VISIBLE_DEVICES": ""}
    run = sim.record_unharmed(sys.executable, "-c", REAL_NCCL, real_nccl(), "create", **settings)
    assert run.stdout.startswith("1 ")
    assert len(run.stdout.splitlines()) == 11


@pytest.mark.libraries
def test_the_payloads_of_nvidias_nccl_are_decoded(sim):
    command = (sys.executable, "-c", REAL_NCCL, real_nccl(), "calls")
    run = sim.record_unharmed(*command, LD_LIBRARY_PATH=SIMULATOR)
    sql = "SELECT function, bytes, peer, name FROM collective_calls, communicators"
    name = "0x" + "11" * 8
    assert rows(run, sql) == [
        ("all_reduce", 4000, None, name),
        ("all_gather", 20, None, name),
        ("send", 20, 3, name),
    ]
