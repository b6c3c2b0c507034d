"""The fields of the data model that the recorder fills, against what the test itself observed."""

import json
import os
import re
import resource
import socket
import time
from datetime import datetime

from harness import warpline, warpline_sql
from truth import pair_with_log

SKIPPED_S = 4  # By the program, on every clock of its process.
REGISTERS, WARPS = 65536, 64  # Of one multiprocessor of the simulated A100.


def unix_s(text):
    return datetime.fromisoformat(text[:19] + "+00:00").timestamp() + float(text[19:-1])


def in_sql_and_json(run, table):
    report = json.loads(warpline("report", run.session, "--format", "json").stdout)
    rows = report["reports"][0][table]
    for row, other in zip(rows, warpline_sql(run.session, f"SELECT * FROM {table}"), strict=True):
        for name, value in row.items():
            assert value == (json.loads(other[name]) if isinstance(value, dict) else other[name])
    return rows


def test_a_session_names_its_process_and_lies_within_its_lifetime(sim):
    began_s = time.time()
    run = sim.record("phases", "failures", WARPSIM_DRIVER_VERSION=12080, RANK=1, WORLD_SIZE=4)
    ended_s = time.time() + SKIPPED_S
    (row,) = in_sql_and_json(run, "sessions")
    expected = {"source": "recorded", "clean_exit": 1}
    expected |= {"host": socket.gethostname(), "pid": run.process.pid, "rank": 1, "world_size": 4}
    expected |= {"driver_version": 12080, "timing_mode": "all", "operations_dropped": 0}
    assert {name: row[name] for name in expected} == expected
    assert re.search("/phases'? failures$", row["command"])
    start_s, end_s = unix_s(row["start_time"]), unix_s(row["end_time"])
    (kernel,) = run.operations()
    assert began_s < start_s < kernel["call_ns"] / 1e9 < end_s < ended_s


def test_a_launch_has_its_call_time_and_occupancy_and_a_refusal_its_error(sim):
    run = sim.record("phases", "failures", WARPSIM_KERNELS="holder:0:64")
    ((line, _),) = pair_with_log(run)
    rows = in_sql_and_json(run, "profiling_data")
    failures = [(r["result"], r["error"], r["error_message"]) for r in rows if not r["success"]]
    assert failures == [(1, "CUDA_ERROR_INVALID_VALUE", "invalid argument")] * 3
    (launch,) = [row for row in rows if row["success"]]
    warps = REGISTERS // (32 * line["registers"])
    assert launch["performance_metrics"]["occupancy"] == warps / WARPS == 0.5
    assert launch["performance_metrics"]["host_call_ns"] >= line["logged_ns"] - line["call_ns"]
    assert launch["memory_usage"] == {"live_bytes": 100, "peak_bytes": 100}
    (snapshot,) = in_sql_and_json(run, "performance_snapshot")
    assert (snapshot["error_count"], snapshot["recovered_error_count"]) == (5, 3)


def test_cpu_usage_is_within_what_the_kernel_charged_the_process(sim):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = sim.record("phases", "failures")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    row = in_sql_and_json(run, "profiling_data")[0]
    usage = row["cpu_usage"]
    counts = {"voluntary_switches": "ru_nvcsw", "involuntary_switches": "ru_nivcsw"}
    for name, own in (counts | {"minor_faults": "ru_minflt", "major_faults": "ru_majflt"}).items():
        assert 0 <= usage[name] <= getattr(after, own) - getattr(before, own)
    busy_ns = usage["user_ns"] + usage["system_ns"]
    charged_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    assert 0 < busy_ns <= charged_s * 1e9
    assert run.value("SELECT sum(minor_faults) FROM cpu_samples") > 0
    # A container's quota can only raise the share.
    share = busy_ns / usage["interval_ns"] / len(os.sched_getaffinity(0))
    assert min(100 * share, 100) - 1e-9 <= row["cpu_utilization"] <= 100
