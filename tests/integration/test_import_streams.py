"""Imports keep streams, thread names, dependencies, and CUPTI's ids of calls and nodes."""

import pytest
from harness import warpline
from samples import SAMPLES, event, import_all, import_content, kernel, nsys_export, rows, write

pytestmark = pytest.mark.address

DEPENDENCIES = """
    SELECT codes.name, thread, call_ns + origin_ns, device, stream,
        source_device, source_stream, record_ns + origin_ns
    FROM dependencies JOIN codes ON enumeration = 'dependency_kind' AND value = kind, session
    ORDER BY call_ns"""
STREAMS = """
    SELECT device, stream, codes.name AS kind, priority, streams.name
    FROM streams LEFT JOIN codes ON enumeration = 'stream_kind' AND value = kind"""
IDS = "SELECT correlation_id, graph_node_id FROM operations ORDER BY start_ns"
NONE = 4294967295


def call(name, ts, correlation, pid=40, tid=40):
    return event("cuda_runtime", name, ts, 4, pid, tid, correlation=correlation)


def sync(name, ts, correlation, stream=-1, on=None, device=1):
    """Kineto's record of a waiting call. `on` is the event's stream and record's correlation."""
    args = {"device": device, "stream": stream, "correlation": correlation}
    if on:
        args |= {"wait_on_stream": on[0], "wait_on_cuda_event_record_corr_id": on[1]}
    return event("cuda_sync", name, ts + 1, 2, device, stream, **args)


def thread_name(tid, name, pid=40):
    return {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}


WAITS = [
    call("cudaLaunchKernel", 10, 1),
    kernel("k", 15, 50, device=1, correlation=1),
    call("cudaEventRecord", 20, 2),
    call("cudaStreamWaitEvent", 30, 3, tid=41),
    sync("Stream Wait Event", 30, 3, stream=20, on=(7, 2)),
    call("cudaEventSynchronize", 40, 4),
    sync("Event Sync", 40, 4, on=(7, 2)),
    call("cudaStreamSynchronize_ptsz", 50, 5),
    sync("Stream Sync", 50, 5, stream=20),
]
EXPECTED_WAITS = [
    ("stream_waits_for_event", 41, 30_000, 1, 20, 1, 7, 20_000),
    ("host_waits_for_event", 40, 40_000, None, None, 1, 7, 20_000),
    ("host_waits_for_stream", 40, 50_000, None, None, 1, 20, 50_000),
]


@pytest.mark.parametrize("order", [1, -1])
def test_kineto_gives_each_kind_of_wait_and_the_streams_that_it_names(tmp_path, order):
    session = import_content(tmp_path, WAITS[::order])
    assert rows(session, DEPENDENCIES) == EXPECTED_WAITS
    assert rows(session, STREAMS) == [(1, 7, None, None, None), (1, 20, None, None, None)]


def test_queries_device_waits_and_halves_of_a_wait_are_no_dependencies(tmp_path):
    others = [
        call("cudaEventQuery", 60, 6),
        sync("Event Sync", 60, 6, on=(7, 2)),
        call("cudaDeviceSynchronize", 70, 7),
        sync("Context Sync", 70, 7, stream=NONE),
        call("cudaStreamWaitEvent", 80, 8),
        sync("Stream Sync", 90, 9, stream=7),
    ]
    assert rows(import_content(tmp_path, WAITS + others), DEPENDENCIES) == EXPECTED_WAITS


@pytest.mark.parametrize(
    "on", [(-1, -1), (7, 99), (7, 4), (7, 1)], ids=["unknown", "untraced", "later", "no record"]
)
def test_a_wait_has_no_source_unless_an_earlier_call_recorded_its_event(tmp_path, on):
    events = [
        call("cudaStreamSynchronize", 10, 1),
        call("cudaStreamWaitEvent", 30, 3),
        sync("Stream Wait Event", 30, 3, stream=20, on=on),
        call("cudaEventRecord", 40, 4),
    ]
    assert rows(import_content(tmp_path, events), DEPENDENCIES) == [
        ("stream_waits_for_event", 40, 30_000, 1, 20, None, None, None)
    ]


def test_ranks_of_a_merged_trace_keep_their_own_waits(tmp_path):
    """Both use the same correlation ids, and wait at the same moment."""
    events = []
    for device, pid in enumerate([40, 50]):
        events += [
            call("cudaLaunchKernel", 10 + 10 * device, 1, pid, pid),
            kernel("k", 15 + 10 * device, 50, device, correlation=1),
            call("cudaStreamSynchronize", 30, 2, pid, pid),
            sync("Stream Sync", 30, 2, stream=7, device=device),
        ]
    sessions = import_all(write(tmp_path / "merged.json", events), tmp_path / "out")
    assert [rows(session, DEPENDENCIES) for session in sessions] == [
        [("host_waits_for_stream", 40, 30_000, None, None, 0, 7, 30_000)],
        [("host_waits_for_stream", 50, 30_000, None, None, 1, 7, 30_000)],
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_kineto_thread_keeps_its_own_name_and_not_the_main_threads(tmp_path, order):
    names = [
        thread_name(40, "thread 40 (python)"),
        thread_name(41, "thread 41 (pt_autograd_0)"),
        thread_name(41, "thread 41 (python)"),
        thread_name("42", "thread 42 (python)"),
        thread_name(43, "thread 43 (加载 (2))"),
        thread_name(44, "thread 44 ()"),
        thread_name(7, "stream 7 (sync)", pid=1),
    ]
    session = import_content(tmp_path, WAITS + names[::order])
    assert rows(session, "SELECT thread, name FROM threads") == [
        (40, "python"),
        (41, "pt_autograd_0"),
        (42, "python"),
        (43, "加载 (2)"),
    ]


def test_kineto_gives_correlation_and_graph_node_ids(tmp_path):
    nodes = [(0, 0), (2, 2 << 32 | 5), (2, 0)]
    events = [call("cudaGraphLaunch", 1, 8), call("cudaMalloc", 6, 9)] + [
        kernel("k", 10 + i, 1, correlation=8, **{"graph id": graph, "graph node id": node})
        for i, (graph, node) in enumerate(nodes)
    ]
    session = import_content(tmp_path, events)
    assert rows(session, IDS) == [(8, None), (8, 2 << 32 | 5), (8, 2 << 32)]
    assert rows(session, "SELECT correlation_id FROM calls") == [(9,)]


def test_the_numbers_in_a_perfetto_export_are_not_taken_for_correlation_ids(tmp_path):
    exported = warpline("export", import_content(tmp_path, WAITS), "--format", "perfetto").stdout
    assert rows(import_content(tmp_path, exported, "again"), IDS) == [(None, None)]


@pytest.fixture(scope="module")
def nsys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nsys")
    waits = (SAMPLES / "nsys_waits.sql").read_text()
    return import_all(nsys_export(folder / "a.db", waits), folder / "out")


def test_an_nsys_wait_is_for_the_last_record_of_its_event_in_its_own_process(nsys):
    assert [rows(session, DEPENDENCIES) for session in nsys] == [
        [
            ("stream_waits_for_event", 10, 5100, 3, 9, 3, 7, 5000),
            ("host_waits_for_event", 13, 5300, None, None, 3, 8, 5200),
            ("host_waits_for_stream", 10, 5400, None, None, 3, 9, 5400),
            ("stream_waits_for_event", 10, 5500, 3, 9, None, None, None),
        ],
        [("host_waits_for_event", 12, 5100, None, None, None, None, None)],
    ]


def test_nsys_describes_the_streams_that_were_used(nsys):
    assert [rows(session, f"{STREAMS} WHERE device = 3 OR priority") for session in nsys] == [
        [
            (3, 7, "legacy", 0, None),
            (3, 8, "blocking", 0, None),
            (3, 9, "non_blocking", -5, "halo"),
        ],
        [(0, 7, None, -1, None)],
    ]


def test_a_threads_last_nvtx_name_replaces_the_systems(nsys):
    sql = "SELECT thread, name FROM threads"
    assert [rows(session, sql) for session in nsys] == [[(10, "solver"), (13, "loader")], []]


def test_nsys_gives_correlation_and_graph_node_ids(nsys):
    assert rows(nsys[0], IDS) == [(1, 2 << 32 | 1), (2, None), (6, None)]


def test_only_the_launched_process_has_its_command_as_a_list(nsys):
    sql = "SELECT text FROM command_arguments ORDER BY position"
    assert [rows(session, sql) for session in nsys] == [
        [("./solver",), ("-n4",), ("two words",), ("last",)],
        [],
    ]
    assert rows(nsys[0], "SELECT command FROM sessions") == [("./solver -n4 two words last",)]
