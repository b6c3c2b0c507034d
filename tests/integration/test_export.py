"""Sessions are written for other tools."""

import csv
import io
import json
import shutil
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from decimal import Decimal

import pytest
from harness import example, warpline, warpline_sql
from samples import KINETO, event, import_all, import_content, kernel, nsys_export, rows, timeline

HOSTILE = ["=1+1", '</script>"\\', "two\nlines \x1b[31m"]
FIGURES = (
    "SELECT device, device_name, span_ns, busy_ns, copy_busy_ns FROM device_time ORDER BY 3",
    "SELECT device, cause, ns FROM idle_time ORDER BY 1, 2, 3",
    "SELECT api, error, count FROM api_errors ORDER BY 1, 2",
    "SELECT rule, ceiling_ms FROM findings ORDER BY 1, 2",
    "SELECT source, command, host, pid, rank, start_time, end_time FROM sessions ORDER BY pid",
)


def export(path, kind, *options):
    return warpline("export", path, "--format", kind, *options).stdout


def events(path):
    return json.loads(export(path, "perfetto"), parse_float=Decimal)["traceEvents"]


def round_trip(path, folder):
    warpline("export", path, "--format", "perfetto", "-o", folder / "exported.json")
    sessions = import_all(folder / "exported.json", folder / "again")
    for sql in FIGURES:
        assert warpline_sql(folder / "again", sql) == warpline_sql(path, sql)
    return sessions


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    import_all(KINETO, folder / "job")
    import_all(nsys_export(folder / "nsys"), folder / "job")
    return folder / "job"


@pytest.fixture
def hostile(tmp_path):
    return import_content(tmp_path, [kernel(name, ts, 1) for ts, name in enumerate(HOSTILE)])


@pytest.mark.address
def test_several_sessions_import_back_with_the_same_rows(job, tmp_path):
    def by_pid(sessions):
        ranges = """SELECT kind, path, thread, start_ns, duration_ns
                    FROM ranges JOIN range_paths p ON p.id = range_id ORDER BY start_ns, path"""
        return {
            rows(s, "SELECT pid FROM sessions")[0]: (timeline(s), rows(s, ranges)) for s in sessions
        }

    assert by_pid(round_trip(job, tmp_path)) == by_pid(job.iterdir())


def test_a_recording_imports_back_with_the_same_figures(sim, tmp_path):
    run = sim.record(example("train"), "naive")
    (again,) = round_trip(run.session, tmp_path)
    sql = "SELECT kernel_name, start_ns, end_ns, range FROM profiling_data ORDER BY 2, 3, 1"
    assert rows(again, sql) == rows(run.session, sql)
    assert rows(again, "SELECT clock FROM session") == [("events",)]


def test_another_clock_than_events_comes_back(hostile, tmp_path):
    with closing(sqlite3.connect(hostile)) as db, db:
        db.execute("UPDATE session SET source = 'recorded', clock = 'cupti'")
    (again,) = round_trip(hostile, tmp_path)
    assert rows(again, "SELECT clock FROM session") == [("cupti",)]


def test_any_importers_source_comes_back(hostile, tmp_path):
    with closing(sqlite3.connect(hostile)) as db, db:
        db.execute("UPDATE session SET source = 'rocprof'")
    (again,) = round_trip(hostile, tmp_path)
    assert rows(again, "SELECT source FROM sessions") == [("rocprof",)]


def test_a_device_without_a_name_comes_back_without_one(hostile, tmp_path):
    (again,) = round_trip(hostile, tmp_path)
    assert rows(again, "SELECT name FROM devices") == [(None,)]


def test_each_flow_leads_from_a_call_to_its_operation(job):
    trace = events(job)
    slices = {(e["pid"], e["tid"], e["ts"]): e for e in trace if "correlation" in e.get("args", ())}
    flows = defaultdict(dict)
    for end in (e for e in trace if e["ph"] in "sf"):
        flows[end["id"]][end["ph"]] = slices[end["pid"], end["tid"], end["ts"]]
    assert len(flows) == 8
    for flow in flows.values():
        assert flow["s"]["cat"] == "cuda_runtime"
        assert "stream" in flow["f"]["args"]
        assert flow["s"]["args"]["correlation"] == flow["f"]["args"]["correlation"]


def test_a_flow_never_goes_back_in_time(tmp_path):
    call = event("cuda_runtime", "cudaLaunchKernel", 12, 1, correlation=1)
    trace = events(import_content(tmp_path, [call, kernel("k", 10, 5, correlation=1)]))
    assert [e["ts"] for e in trace if e["ph"] in "sf"] == [2, 2]


def test_operations_that_overlap_on_a_stream_get_tracks_of_their_own():
    tids = {e["name"]: e["tid"] for e in events(KINETO) if e.get("cat") == "kernel"}
    assert tids["void scale<float>(float*)"] == tids["node"] == 7 != tids["orphan"]


def test_names_stay_text_in_a_trace(hostile):
    assert [e["name"] for e in events(hostile) if e.get("cat") == "kernel"] == HOSTILE


def test_csv_has_a_row_for_each_operation_and_no_formula(hostile):
    table = list(csv.DictReader(io.StringIO(export(hostile, "csv"))))
    assert [(row["kernel_name"], row["start_ns"], row["bytes"]) for row in table] == [
        ("'=1+1", "0", ""),
        ('</script>"\\', "1000", ""),
        ("two\\x0alines \\x1b[31m", "2000", ""),
    ]


def test_csv_gives_any_table_through_a_filter():
    text = export(KINETO, "csv", "--table", "kernel_summary", "--kernel", "orphan")
    assert [row["total_ns"] for row in csv.DictReader(io.StringIO(text))] == ["30000"]


def samples(text):
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, value in pairs}


def total(found, family, label=""):
    return sum(v for k, v in found.items() if k.startswith(f"warpline_{family}{{") and label in k)


def test_prometheus_gives_totals_and_leaves_out_what_was_not_measured():
    text = export(KINETO, "prometheus")
    found = samples(text)
    assert total(found, "operations_total", 'rank="3",device="1",kind="kernel"') == 3
    assert total(found, "device_busy_seconds_total") == 141002e-9
    assert total(found, "kernel_seconds_total", 'kernel="node"') == 20e-6
    assert total(found, "copy_bytes_total", 'direction="DtoH"') == 4
    assert total(found, "host_call_seconds_total", 'kind="sync"') == 20e-6
    assert total(found, "device_memory_bytes") == 2097152
    assert "gpu_utilization" not in text


@pytest.mark.parametrize("timing", ["all", "off"])
def test_prometheus_counts_every_launch_of_a_recording(sim, timing):
    run = sim.record(example("stencil"), "launches", WARPLINE_TIMING=timing)
    found = samples(export(run.session, "prometheus"))
    assert total(found, "kernel_launches_total") == len(run.log("kernel")) > 0


def test_promtool_accepts_the_metrics_of_several_sessions(job, hostile):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    text = export(job, "prometheus", hostile)
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("kind", ["perfetto", "csv", "prometheus"])
def test_an_input_is_never_overwritten(hostile, tmp_path, kind):
    for path in (hostile, tmp_path / "trace"):
        before = path.read_bytes()
        done = warpline("export", path, "--format", kind, "-o", path, status=2)
        assert "will not overwrite" in done.stderr
        assert path.read_bytes() == before
