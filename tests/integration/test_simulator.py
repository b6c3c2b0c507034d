"""The simulator catches what it claims to catch, and behaves as the real driver is known to."""

import csv
import signal

import pytest
from harness import SIMULATOR, example, exported_symbols, nvcc

BREACHES = {
    "stale_event": "cuEventQuery: the event has been destroyed",
    "stale_stream": "cuStreamQuery: the stream has been destroyed",
    "stale_context": "cuCtxSetCurrent: the context has been destroyed",
    "stale_function": "cuFuncGetName: the function has been destroyed",
    "foreign_record": "cuEventRecord: event and stream differ in context",
    "foreign_elapsed": "cuEventElapsedTime_v2: the events differ in context",
    "unrecorded_elapsed": "cuEventElapsedTime_v2: an event holds no time",
    "captured_timing": "cuEventRecord: a timing event in a capturing stream",
    "legacy_record": "cuEventRecord: an event on the legacy stream",
    "unsafe_query": "cuEventQuery: an unsafe call during a capture",
    "stream_wait": "cuStreamSynchronize: a wait for a capturing stream",
    "context_wait": "cuCtxSynchronize: a wait for a context with a capturing stream",
    "shared_green": "cuCtxSetCurrent: a green context is for one thread",
    "after_teardown": "cuEventQuery: the driver has been torn down",
    "forked_child": "cuCtxSynchronize: CUDA was started before this fork",
}


@pytest.mark.parametrize("scenario", BREACHES)
def test_a_breach_aborts_and_is_named(sim, scenario):
    run = sim.run("contract", scenario, status=-signal.SIGABRT, WARPSIM_DEVICES=2)
    assert run.stderr.startswith(f"warpsim: breach in {BREACHES[scenario]}")


def test_a_lenient_driver_reports_a_breach_and_goes_on(sim):
    run = sim.run("contract", "stale_event", WARPSIM_LENIENT=1)
    assert "breach" in run.stderr
    assert [line["result"] for line in run.log("error")] == [400]


def test_the_legacy_stream_orders_only_blocking_streams(sim):
    blocking, legacy, per_thread, apart, waiting = sim.run("contract", "stream_order").operations()
    assert legacy["start_ns"] == blocking["end_ns"]
    assert per_thread["start_ns"] == legacy["end_ns"]
    assert apart["start_ns"] == apart["logged_ns"] + 3000
    assert waiting["start_ns"] == per_thread["end_ns"]


def test_the_device_clock_drifts_and_jumps(sim):
    run = sim.run("contract", "device_clock", WARPSIM_DRIFT_PPM=500)
    assert run.stdout.split() == ["10.005", "-10.005", "3600000.000"]


def test_a_sticky_error_lasts_until_a_reset(sim):
    faulty, sound = sim.run("contract", "sticky_error").operations()
    assert "end_ns" not in faulty
    assert "end_ns" in sound


def test_a_hung_device_blocks_destroying_an_event(sim):
    run = sim.run("contract", "hung_destroy", status=-signal.SIGALRM)
    assert [line["name"] for line in run.operations()] == ["endless"]


def test_published_costs_are_charged(sim):
    run = sim.run("contract", "stream_order", WARPSIM_COSTS="published")
    assert min(line["logged_ns"] - line["call_ns"] for line in run.operations()) >= 2500


def test_a_collective_ends_when_the_last_rank_has_reached_it(sim, tmp_path):
    job = {"WARPSIM_COLLECTIVE": tmp_path / "job", "WORLD_SIZE": 3}
    runs = [
        sim.start("contract", "collectives", compute_ms, preload=False, RANK=rank, **job)
        for rank, compute_ms in enumerate([1, 30, 2])
    ]
    ranks = []
    for run in runs:
        offset_ns = run.finish().log("init")[0]["unix_minus_monotonic_ns"]
        lines = [line for line in run.operations() if "nccl" in line["name"]]
        ranks.append([(line["start_ns"] - offset_ns, line["end_ns"] - offset_ns) for line in lines])
    assert len(ranks[0]) == 3
    for meeting in zip(*ranks, strict=True):
        assert {end for _, end in meeting} == {max(start for start, _ in meeting) + 1_000_000}


def test_the_resolver_answers_as_the_real_one(sim, shared):
    offered = exported_symbols(SIMULATOR / "libcuda.so.1")
    with open(shared / "driver-entry-points.tsv") as table:
        real = list(csv.DictReader(table, delimiter="\t"))
    assert {name for name in offered if name.startswith("cu")} <= {
        r["exported_symbol"] for r in real
    }
    wanted = [
        row
        for row in real
        if row["exported_symbol"] in offered
        or (
            row["name"].startswith(("cuLaunch", "cuMemcpy", "cuMemset"))
            and int(row["since_version"]) >= 3020
        )
    ]
    flags = {"legacy": 1, "per-thread": 2}
    requests = [f"{r['name']}:{r['since_version']}:{flags[r['default_stream']]}" for r in wanted]
    answers = sim.run("contract", "resolve", *requests).stdout.split()
    assert answers == [row["exported_symbol"] for row in wanted]


@pytest.mark.parametrize("form", ["-ptx", "-fatbin", "-cubin -lineinfo"])
def test_parameters_lie_where_the_compiler_puts_them(sim, tmp_path, form):
    source, image = tmp_path / "kernel.cu", tmp_path / "image"
    source.write_text(
        """struct Pair { char tag; double values[2]; };
        extern "C" __global__ void mixed(char a, short b, Pair c, int d, float *out) {
            __shared__ float tile[33];
            tile[threadIdx.x] = a + b + c.values[1];
            __syncthreads();
            *out = tile[d];
        }"""
    )
    nvcc(*form.split(), source, "-o", image)
    run = sim.run("kernels", "parameters", image, "mixed")
    assert run.stdout == "0+1 2+2 8+24 32+4 40+8 shared 132\n"


def test_a_per_thread_build_takes_the_per_thread_entry_points(sim):
    entries = {line["entry"] for line in sim.run(example("pipeline-per-thread")).operations()}
    assert entries == {"cuLaunchKernel_ptsz", "cuMemcpyHtoD_v2_ptds", "cuMemcpyDtoH_v2_ptds"}
