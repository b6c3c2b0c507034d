"""What the recorder keeps beside the rows: samples, stacks, code and arguments."""

import re
import struct

import pytest
from harness import nvcc, warpline, warpline_sql
from staging import meet, notes, replacing, totals

pytestmark = pytest.mark.address

SEPARATE_PARTS = {
    "twice.cu": "__device__ float twice(float x) { return 2 * x; }",
    "main.cu": """
        __device__ float twice(float x);
        __global__ void apply(float *data) { data[threadIdx.x] = twice(data[threadIdx.x]); }
        int main() { float *data; cudaMalloc(&data, 128); apply<<<1, 32>>>(data); }
    """,
}


def images(run):
    return [row["bytes"] for row in run.query("SELECT bytes FROM images ORDER BY id")]


@pytest.mark.thread
def test_samples_follow_the_cpu_and_the_device(sim):
    run = sim.start("phases", "busy_then_idle", WARPSIM_THROTTLE=4)
    meet(run, "SELECT count(*) > 0 FROM gpu_samples WHERE utilization >= 99", 1)
    meet(run, "SELECT count(*) > 0 FROM gpu_samples WHERE utilization = 0", 1).finish()
    busy = run.query("SELECT * FROM gpu_samples ORDER BY utilization DESC")[0]
    assert (busy["sm_clock_mhz"], busy["memory_clock_mhz"]) == (1410, 1593)
    assert (busy["memory_used_bytes"], busy["throttle_reasons"]) == (1 << 30, 4)
    assert busy["power_mw"] == 60000 + 3000 * busy["utilization"]
    assert busy["temperature_c"] == 35 + busy["utilization"] // 4
    cpu = run.query("SELECT * FROM cpu_samples ORDER BY end_ns")
    assert [row["start_ns"] for row in cpu[1:]] == [row["end_ns"] for row in cpu[:-1]]
    assert sum(row["user_ns"] + row["system_ns"] for row in cpu) >= 45e6
    assert all(0 <= row["utilization"] <= 100 for row in cpu)
    (row,) = run.query("SELECT cpu_utilization, gpu_utilization FROM profiling_data")
    assert row["cpu_utilization"] > 0
    assert row["gpu_utilization"] is not None


def test_without_nvml_the_device_has_no_samples_and_the_session_says_so(sim, tmp_path):
    run = sim.record_unharmed("phases", "hours", **replacing(tmp_path, "libnvidia-ml.so.1"))
    assert "libnvidia-ml.so.1" in notes(run, "samples")
    assert run.value("SELECT count(gpu_utilization) FROM profiling_data") == 0
    assert run.value("SELECT count(cpu_utilization) FROM profiling_data") == 4


@pytest.mark.parametrize("by_choice", [False, True])
def test_without_libunwind_everything_but_stacks_is_recorded(sim, tmp_path, by_choice):
    variables = {"WARPLINE_NO_STACKS": 1} if by_choice else replacing(tmp_path, "libunwind.so.8")
    run = sim.record_unharmed("phases", "hours", **variables)
    assert totals(run) == (4, 4, 0, 1)
    assert run.value("SELECT count(*) FROM frames") == 0
    assert ("libunwind" in warpline("report", run.session).stdout) != by_choice


def test_code_is_stored_once_and_only_if_it_ran_even_when_the_program_frees_it(sim):
    run = sim.record("code", "load_and_launch")
    sql = """SELECT DISTINCT text, bytes FROM activities a JOIN names n ON n.id = name_id
             JOIN images i ON i.id = image_id"""
    by_kernel = {row["text"]: row["bytes"] for row in run.query(sql)}
    assert set(by_kernel) == {"scale", "twin", "from_heap", "from_library"}
    for name, code in by_kernel.items():
        assert code.startswith(b".version 8.0") and f".entry {name}(".encode() in code
    assert len(images(run)) == 3


def test_code_from_a_file_is_stored_after_the_program_has_changed_folder(sim, tmp_path):
    ptx = b".version 8.0\n.target sm_80\n.visible .entry filed()\n{\nret;\n}\n"
    (tmp_path / "kernel.ptx").write_bytes(ptx)
    assert images(sim.record("code", "load_file", "kernel.ptx", "filed", cwd=tmp_path)) == [ptx]


def test_separately_compiled_code_is_stored_with_all_its_parts(sim, tmp_path):
    for name, text in SEPARATE_PARTS.items():
        (tmp_path / name).write_text(text)
    options = ["-rdc=true", "-arch=sm_80", "-cudart", "shared", "--no-compress"]
    nvcc(*options, *(tmp_path / name for name in SEPARATE_PARTS), "-o", tmp_path / "program")
    run = sim.record(tmp_path / "program")
    (image,) = images(run)
    assert b".entry _Z5applyPf" in image
    assert re.search(rb"\.visible \.func .* _Z5twicef", image)
    assert warpline_sql(run.session, "SELECT count(*) AS n FROM kernel_lines")[0]["n"] > 0


def test_a_counter_among_the_arguments_does_not_crowd_out_a_new_stride(sim):
    run = sim.record("code", "varied_arguments")
    sql = """SELECT a.id, a.bytes FROM operations LEFT JOIN arguments a ON a.id = arguments_id
             ORDER BY call_ns"""
    rows = run.query(sql)
    first_address = run.log("allocation")[0]["address"]
    assert {row["bytes"] for row in rows[:5]} == {struct.pack("QII", first_address, 1, 0)}
    for step, row in enumerate(rows[5:-1], 1):
        assert row["bytes"] in (None, struct.pack("QII", 0, 1, step))
    assert rows[-1]["bytes"] == struct.pack("QII", 0, 64, 501)
    assert run.value("SELECT count(*) FROM arguments") < 16


def test_no_code_stores_neither_code_nor_arguments(sim):
    run = sim.record("code", "load_and_launch", WARPLINE_NO_CODE=1)
    assert totals(run) == (8, 8, 0, 1)
    assert run.value("SELECT count(*) FROM arguments") == 0
    assert b".entry" not in run.session.read_bytes()
