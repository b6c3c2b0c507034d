"""PyTorch traces become sessions."""

import gzip
import json
import random

import pytest
from harness import warpline
from samples import (
    KINETO,
    event,
    import_all,
    import_content,
    kernel,
    refusal,
    rows,
    timeline,
    write,
)

TEXT = KINETO.read_text()


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    return import_content(tmp_path_factory.mktemp("kineto"), TEXT)


def test_only_gpu_work_becomes_operations_with_exact_times(session):
    assert rows(session, "SELECT kernel_name, start_ns, end_ns, bytes FROM profiling_data") == [
        ("void scale<float>(float*)", 1020001, 1120003, None),
        ("memcpy DtoH", 1230000, 1232000, 4),
        ("memset", 1530000, 1530000, 64),
        ("node", 1531000, 1551000, None),
        ("orphan", 1540000, 1570000, None),
    ]


def test_the_session_describes_its_process_and_device(session):
    columns = "source, command, host, pid, rank, world_size, driver_version, clean_exit, start_time"
    assert rows(session, f"SELECT {columns} FROM sessions") == [
        ("kineto", "python", "node7", 40, 3, 8, 12040, 1, "2023-11-14T22:13:20.001000000Z")
    ]
    assert rows(session, "SELECT device, name FROM devices") == [(1, "Model X")]
    first = timeline(session)[0]
    assert json.loads(first["performance_metrics"])["occupancy"] == 0.125
    assert first["memory_usage_bytes"] == 2097152


def test_each_operation_gets_its_call_range_and_flags(session):
    found = [
        (row["thread"], row["range"], json.loads(row["metadata"])["flags"], row["timestamp"])
        for row in timeline(session)
    ]
    assert found == [
        (40, "step/forward", [], "2023-11-14T22:13:20.001010000Z"),
        (40, "step/forward", ["blocking", "pageable"], "2023-11-14T22:13:20.001220000Z"),
        (41, "step", ["in_graph"], "2023-11-14T22:13:20.001510000Z"),
        (41, "step", ["in_graph"], "2023-11-14T22:13:20.001510000Z"),
        (None, None, [], None),
    ]


def test_a_wait_is_placed_at_the_users_operator_and_line(session):
    sql = """SELECT text, kind, operator, function, file, line
             FROM calls JOIN names ON names.id = api_id
             LEFT JOIN call_sites USING (stack_id) ORDER BY start_ns"""
    assert rows(session, sql) == [
        ("cudaMalloc", 2, None, None, None, None),
        ("cudaStreamSynchronize", 1, "aten::item", "loss", "model.py", 12),
    ]


def test_counter_ranges_are_launches_without_a_duration(session):
    sql = "SELECT duration_ns, metric, value FROM counter_launches JOIN counters ON launch_id = id"
    assert rows(session, sql) == [(None, "dram__bytes.sum", 4096)]


def reordered(value, generator):
    if isinstance(value, dict):
        items = generator.sample(list(value.items()), len(value))
        return {key: reordered(item, generator) for key, item in items}
    if isinstance(value, list) and isinstance(value[0], dict):
        return [reordered(item, generator) for item in generator.sample(value, len(value))]
    return value


SPELLINGS = {
    "gzip": gzip.compress(TEXT.encode()),
    "two gzip members": gzip.compress(TEXT[:999].encode()) + gzip.compress(TEXT[999:].encode()),
    "mark and CRLF": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 with no mark": TEXT.encode("utf-16-le"),
    "UTF-16, big-endian with no mark": TEXT.encode("utf-16-be"),
    "UTF-16, big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "another order": reordered(json.loads(TEXT), random.Random(1)),
    "exponents": TEXT.replace("1020.001", "1.020001e3").replace('"dur": 2,', '"dur": 20E-1,'),
    "inf and nan": TEXT.replace('"bytes": 4', '"a": inf, "b": -nan, "c": Infinity, "bytes": 4'),
    "bare backslashes": TEXT.replace('"bytes": 4', '"file": "C:\\users\\x\ty", "bytes": 4'),
    "across chunks": " " * ((1 << 20) - 1000) + TEXT,
}


@pytest.mark.address
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_changes_nothing(session, tmp_path, spelling):
    assert timeline(import_content(tmp_path, SPELLINGS[spelling])) == timeline(session)


@pytest.mark.address
def test_a_utf16_character_may_straddle_two_chunks(tmp_path):
    text = json.dumps([kernel("卷积🚀", 1, 1)], ensure_ascii=False)
    padding = " " * ((1 << 19) - 2 - text.index("🚀"))
    imported = import_content(tmp_path, (padding + text).encode("utf-16"))
    assert rows(imported, "SELECT kernel_name FROM profiling_data") == [("卷积🚀",)]


def test_damaged_utf16_is_refused_with_its_line(tmp_path):
    content = '[\n\n{"name": "\udc00"}]'.encode("utf-16", "surrogatepass")
    assert "line 3: not valid UTF-16" in refusal(tmp_path, content)


def test_a_bare_array_has_the_same_times_and_no_date(session, tmp_path):
    bare = import_content(tmp_path, json.loads(TEXT)["traceEvents"])
    sql = "SELECT kernel_name, start_ns, end_ns, range FROM profiling_data"
    assert rows(bare, sql) == rows(session, sql)
    assert rows(bare, "SELECT start_time FROM sessions") == [(None,)]


def test_unix_microseconds_keep_their_nanoseconds(tmp_path):
    text = json.dumps([kernel("k", "TS", 0.001)]).replace('"TS"', "1712195495502094.567")
    assert rows(
        import_content(tmp_path, text), "SELECT end_ns, start_time FROM profiling_data"
    ) == [(1712195495502094568, "2024-04-04T01:51:35.502094567Z")]


def test_old_categories_and_named_threads_are_read(tmp_path):
    stack = {"Call stack": "/env/site-packages/torch/nn/conv.py(5): forward;net.py(44): main"}
    events = [
        event("Operator", "ProfilerStep#2", 0, 90, tid="40"),
        event("Operator", "aten::conv2d", 5, 20, tid="40", **stack),
        event("Runtime", "cudaLaunchKernel", 10, 2, tid="40", correlation=8),
        event("Kernel", "k", 30, 5, 2, "stream 7", correlation=8),
    ]
    sql = """SELECT device, stream, thread, range, json_extract(metadata, '$.call_site.line')
             FROM profiling_data"""
    assert rows(import_content(tmp_path, events), sql) == [(2, 7, 40, "ProfilerStep#2", 44)]


def test_hip_calls_mark_a_rocm_trace(tmp_path):
    events = [event("cuda_runtime", "hipLaunchKernel", 1, 1, correlation=1), kernel("k", 3, 1)]
    sql = "SELECT accelerator_type FROM profiling_data"
    assert rows(import_content(tmp_path, events), sql) == [("ROCm",)]


def test_a_repeated_correlation_pairs_each_operation_with_the_call_before_it(tmp_path):
    events = [event("cuda_runtime", "cudaLaunchKernel", ts, 1, correlation=1) for ts in (10, 50)]
    events += [kernel("k", ts, 1, correlation=1) for ts in (9, 55)]
    sql = "SELECT start_ns - call_ns FROM operations"
    assert rows(import_content(tmp_path, events), sql) == [(-1000,), (5000,)]


def test_a_merged_trace_gives_a_session_for_each_process(tmp_path):
    events = []
    for device, pid in enumerate((40, 50)):
        events.append(event("cuda_runtime", "cudaLaunchKernel", pid, 1, pid, pid, correlation=1))
        events.append(kernel(f"of {pid}", pid + 2, 1, device, correlation=1))
    sessions = import_all(write(tmp_path / "merged", events), tmp_path)
    assert [rows(s, "SELECT kernel_name, thread FROM profiling_data") for s in sessions] == [
        [("of 40", 40)],
        [("of 50", 50)],
    ]


def test_a_trace_without_gpu_work_says_so(tmp_path):
    session = import_content(tmp_path, {"traceEvents": [event("cpu_op", "aten::mm", 1, 2)]})
    assert "no GPU work" in warpline("report", session).stdout


def test_an_operation_with_impossible_times_is_kept_untimed(tmp_path):
    path = write(
        tmp_path / "trace", [kernel("a", 1, -5), kernel("b", 1, 1.8e19), kernel("c", 1, 1)]
    )
    done = warpline("import", path, "-o", tmp_path)
    assert "untimed: 2" in done.stderr
    assert rows(done.stdout.strip(), "SELECT operations_seen, operations_timed FROM sessions") == [
        (3, 1)
    ]


@pytest.mark.parametrize("packed", [False, True])
def test_a_cut_off_file_gives_its_whole_events_and_a_warning(tmp_path, packed):
    cut = TEXT.index('"name": "node"')
    stored = gzip.compress(TEXT.encode(), compresslevel=0)
    content = stored[: stored.index(b'"name": "node"')] if packed else TEXT[:cut]
    done = warpline("import", write(tmp_path / "trace", content), "-o", tmp_path)
    assert "cut off" in done.stderr
    assert rows(done.stdout.strip(), "SELECT operations_seen, clean_exit FROM sessions") == [(3, 0)]


REFUSALS = {
    "the file is empty": "",
    "line 1, byte 0: not a session": "hello",
    "no traceEvents": '{"name": "package"}',
    "cut off before any event": '{"schemaVersion": 1, "traceEv',
    "line 2, byte 11: not valid JSON": '{\n"name" 12}',
    "\"ts\" is 'soon', not a number": json.dumps([kernel("k", "soon", 1)]),
    "trailing garbage": TEXT + TEXT,
    "nested deeper than the limit of 256": "[" * 100000,
    "longer than the limit of 4 MiB": '[{"name": "' + "x" * (5 << 20),
    "gzip data is damaged": gzip.compress(TEXT.encode())[:-8] + bytes(8),
    "nsys export --type sqlite": "NVIDIA Tegra Profiler Report 1.\n",
    "--csv --page raw": b"NVR\0\2\0\0\0",
}


@pytest.mark.address
@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, cause):
    assert cause in refusal(tmp_path, REFUSALS[cause])


def test_importing_twice_or_under_one_name_loses_nothing(tmp_path):
    first = import_content(tmp_path, [kernel("a", 1, 1)])
    written_ns = first.stat().st_mtime_ns
    second = import_content(tmp_path, [kernel("b", 1, 1)])
    assert import_content(tmp_path, [kernel("a", 1, 1)]) == first
    assert first.stat().st_mtime_ns == written_ns
    assert sorted((tmp_path / "out").iterdir()) == sorted([first, second])
    assert len({rows(s, "SELECT session_id FROM sessions")[0] for s in (first, second)}) == 2


def test_a_bad_file_does_not_stop_the_others(tmp_path):
    done = warpline("import", tmp_path / "missing", KINETO, "-o", tmp_path, status=2)
    assert "missing: No such file" in done.stderr
    assert rows(done.stdout.strip(), "SELECT operations_seen FROM sessions") == [(5,)]


def test_a_pipe_is_read(session, tmp_path):
    done = warpline("import", "/dev/stdin", "-o", tmp_path, input=TEXT)
    assert timeline(done.stdout.strip()) == timeline(session)


@pytest.mark.parametrize(
    ("api", "category", "name", "blocks"),
    [
        ("cudaMemcpy", "gpu_memcpy", "Memcpy DtoD (Device -> Device)", False),
        ("cudaMemcpy", "gpu_memcpy", "Memcpy DtoD", False),
        ("cudaMemcpyPeer", "gpu_memcpy", "Memcpy PtoP (Device -> Device)", False),
        ("cudaMemcpy", "gpu_memcpy", "Memcpy DtoD (Managed -> Device)", True),
        ("cudaMemcpy", "gpu_memcpy", "Memcpy HtoD (Pinned -> Device)", True),
        ("cudaMemcpy", "gpu_memcpy", "Memcpy HtoD", True),
        ("cudaMemset", "gpu_memset", "Memset (Device)", False),
        ("cudaMemset", "gpu_memset", "Memset (Pinned)", True),
        ("cudaMemsetAsync", "gpu_memset", "Memset (Pinned)", False),
    ],
)
def test_a_call_blocks_only_if_the_host_can_address_its_memory(
    tmp_path, api, category, name, blocks
):
    events = [
        event("cuda_runtime", api, 10, 5, correlation=1),
        event(category, name, 20, 5, 0, 7, device=0, stream=7, correlation=1, bytes=8),
    ]
    (row,) = timeline(import_content(tmp_path, {"traceEvents": events}))
    assert ("blocking" in json.loads(row["metadata"])["flags"]) == blocks
