"""JAX's traces become sessions."""

import gzip
import json

import pytest
from harness import warpline
from samples import SAMPLES, import_all, import_content, refusal, rows, timeline, write

TEXT = (SAMPLES / "xla.json").read_text()


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    return import_content(tmp_path_factory.mktemp("xla"), TEXT)


@pytest.mark.address
def test_only_work_on_streams_becomes_operations(session):
    sql = """SELECT kernel_name, device, stream, start_ns, end_ns, bytes, range, thread
             FROM profiling_data ORDER BY start_ns"""
    assert rows(session, sql) == [
        ("memcpy HtoD", 1, 14, 125000, 145000, 4096, "train/load", 9),
        ("loop_add_fusion", 1, 13, 230001, 330501, None, "train", 9),
        ("memset", 1, 13, 340000, 342000, 64, "train", 9),
        ("gemm", 1, 13, 350000, 750000, None, "train", 9),
    ]
    assert rows(session, "SELECT source, clean_exit FROM sessions") == [("xla", 1)]


def test_details_give_shapes_and_kinds_of_memory(session):
    copy, fusion, _, node = (json.loads(row["metadata"]) for row in timeline(session))
    assert (copy["flags"], node["flags"]) == (["pageable"], ["in_graph"])
    assert (fusion["grid"], fusion["block"]) == ([512, 2, 1], [128, 1, 1])
    assert timeline(session)[1]["operator"] == "fusion.3"


def test_a_wait_is_a_call_of_its_named_thread(session):
    sql = """SELECT text, kind, threads.name FROM calls JOIN names ON names.id = api_id
             JOIN threads USING (thread) WHERE text GLOB 'cu*'"""
    assert rows(session, sql) == [("cuStreamSynchronize", 1, "python3")]


def test_the_tracers_overhead_is_its_own_stall(session):
    sql = "SELECT text, duration_ns FROM calls JOIN names ON names.id = api_id WHERE kind != 1"
    assert rows(session, sql) == [("BUFFER_FLUSH", 50000)]


@pytest.mark.parametrize(("span", "lost"), [("execute", 1), ("update", 0)])
def test_a_launch_with_no_record_is_lost_unless_it_builds_a_graph(tmp_path, span, lost):
    trace = json.loads(TEXT)
    host = {"ph": "X", "pid": 701, "tid": 9}
    trace["traceEvents"] += [
        host | {"ts": 260, "dur": 30, "name": f"command_buffer::{span}"},
        host | {"ts": 265, "dur": 5, "name": "gemm", "args": {"correlation_id": "9"}},
    ]
    sql = "SELECT operations_dropped FROM sessions"
    assert rows(import_content(tmp_path, trace), sql) == [(lost,)]


def test_the_copy_for_perfetto_is_read_alone_but_not_counted_twice(tmp_path):
    totals = ("SELECT count(*), sum(execution_time_ns) FROM profiling_data", "--format", "csv")
    copy = json.dumps({"traceEvents": json.loads(TEXT)["traceEvents"]}, sort_keys=True)
    write(tmp_path / "perfetto_trace.json.gz", gzip.compress(copy.encode()))
    write(tmp_path / "host.xplane.pb", b"\n\x0d\x12\x09/host:CPU\x1a\0")
    assert warpline("sql", tmp_path, *totals).stdout.split()[-1] == "4,522500"
    write(tmp_path / "host.trace.json.gz", gzip.compress(TEXT.encode()))
    assert warpline("sql", tmp_path, *totals).stdout.split()[-1] == "4,522500"


def test_each_host_gets_a_session(tmp_path):
    events = []
    for offset, host in ((0, "a"), (1000, "b")):
        text = TEXT.replace('"/device', f'"{host} /device').replace('"/host', f'"{host} /host')
        events += [e | {"pid": e["pid"] + offset} for e in json.loads(text)["traceEvents"] if e]
    sessions = import_all(write(tmp_path / "trace", events), tmp_path)
    assert [rows(s, "SELECT count(thread) FROM profiling_data") for s in sessions] == [[(4,)]] * 2


@pytest.mark.parametrize(
    ("plane", "cause"), [("/device:TPU:0", "trace of a TPU"), ("/host:other", "with no GPU in it")]
)
def test_a_trace_of_no_gpu_is_refused(tmp_path, plane, cause):
    assert cause in refusal(tmp_path, TEXT.replace("/device:GPU:1", plane))


def test_a_cut_off_trace_gives_what_it_holds(tmp_path):
    path = write(tmp_path / "trace", TEXT[: TEXT.index("gemm")])
    done = warpline("import", path, "-o", tmp_path)
    sql = "SELECT operations_timed, operations_dropped, clean_exit FROM sessions"
    assert rows(done.stdout.strip(), sql) == [(3, 1, 0)]
