"""Kernels are communication by their metadata, their library or their behaviour in a job."""

import json
import sqlite3
from contextlib import closing

import pytest
from harness import warpline, warpline_sql
from synthetic import GRAPH, MS, US, session
from synthetic_job import REDUCE, job, only

COMMUNICATING = [
    "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
    "_Z42ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t12ncclWorkElem",
    "ncclAllReduceRingLLKernel_sum_f32(ncclColl)",
    "ncclSymkDevKernel_AllGather_LLMC(ncclSymkDevWorkArgs4K)",
    "void rcclGenericKernel<2, false>(ncclDevKernelArgsStorage<4096ul>) [clone .kd]",
    "mscclKernel_Sum_half_Simple_false(ncclDevComm*, mscclAlgo*, mscclWork*)",
    "void mscclpp::collective::allreducePacket<float>(float*)",
    "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 4>(vllm::RankData*)",
    "void sglang::cross_device_reduce_2stage<__half, 8>(sglang::RankData*)",
    "void <unnamed>::all_reduce_one_shot_push_kernel<__half, (unsigned int)4, (bool)1>(int)",
    "void tensorrt_llm::_v1::kernels::twoShotAllReduceKernel<__half, 8>(AllReduceParams)",
    "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<1>(int)",
    "void deep_ep::internode_ll::dispatch<true, 7168>(void*)",
    "void deep_ep::legacy::intranode::cached_notify_combine<8>(void**)",
    "void dpsk::ep::internode::combine<false, 8, __nv_bfloat16>(int4*)",
    "void deep_ep::elastic::hybrid_combine_impl<8>(void*)",
    "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)2>(int, int)",
    "nvshmemi_signal_wait_until_on_stream_kernel(unsigned long volatile*, int, unsigned long)",
    "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(c10::BFloat16*)",
    "c10d::symmetric_memory::barrier_kernel(unsigned int**, int, int, int, unsigned long)",
    "kuserbuffers_pushrecv(int, int, int, int, int*, int*, int)",
    "void stream_executor::gpu::AllReduceKernelImpl<float>(AllReduceKernelParams<float>)",
]
LOCAL = [
    "pack_for_nccl(float*)",
    "nccl_pack(float*)",
    "ncclPackGradients(float*)",
    "my_all_reduce_sum(float*)",
    "void scale<ncclDevKernel_Generic>(ncclDevComm*)",
    "void (anonymous namespace)::oneRankReduce<FuncPreMulSum<float> >(void*)",
    "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
    "void deep_ep::elastic::combine_reduce_epilogue_impl<8>(void*)",
    "void vllm::rms_norm_kernel<c10::BFloat16>(c10::BFloat16*)",
    "void flashinfer::trtllm_allreduce::reduce_fusion::rms_norm_kernel<float>(int)",
    "void moe::dispatch<float>(float*)",
    "barrier_kernel(int*)",
    "kuserbuffers_inc(int*)",
]
UNKNOWN = "exchange(float*)"
ONE_BLOCK = {f"{part}_{axis}": 1 for part in ("grid", "block") for axis in "xyz"} | {"block_x": 512}


def communicating_devices(path):
    rows = warpline_sql(path, "SELECT device FROM device_time WHERE comm_busy_ns ORDER BY 1")
    return [row["device"] for row in rows]


def report_of(folder):
    return json.loads(warpline("report", folder, "--format", "json").stdout)


def test_the_kernels_of_libraries_communicate_and_those_named_like_them_do_not(tmp_path):
    names = COMMUNICATING + LOCAL
    with session(tmp_path / "s.sqlite") as s:
        for device, name in enumerate(names):
            s.operation(name, MS, MS, device=device)
    assert [names[device] for device in communicating_devices(tmp_path)] == COMMUNICATING


def test_metadata_or_the_library_that_launched_it_make_any_kernel_communicate(tmp_path):
    launches = [
        ("anything", ["/lib/libnccl.so.2", "/bin/app"]),
        ("anything", ["/lib/libcudart.so.12", "/lib/libnvshmem_host.so.3"]),
        ("user_callback", ["/bin/app", "/lib/libnccl.so.2"]),
        ("oneRankReduce", ["/lib/libnccl.so.2"]),
        ("anything", ["/home/libnccl.tests/app"]),
    ]
    with session(tmp_path / "s.sqlite") as s:
        for device, (name, stack) in enumerate(launches):
            for depth, path in enumerate(stack):
                module = s.once("modules", path=path)
                s.add("frames", stack_id=device + 1, depth=depth, module_id=module, address=16)
            s.operation(name, MS, MS, device=device, stack_id=device + 1)
        s.operation("declared", MS, MS, device=9, is_collective=1)
    assert communicating_devices(tmp_path) == [0, 1, 9]


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"ranks": 2},
        {"buckets": 3, "noise": 0.05},
        {"noise": 0.05, "clock": lambda rank, _: rank * 700 * MS, "host": "node{}".format},
    ],
)
def test_an_unknown_kernel_that_ends_together_is_judged_as_a_known_one_is(tmp_path, more):
    slow = {"kernel": only(1, 5 * MS)} | more
    known = report_of(job(tmp_path / "known", **slow))
    unknown = report_of(job(tmp_path / "unknown", reduce=UNKNOWN, **slow))
    assert unknown["job_ranks"] == known["job_ranks"]
    assert unknown["findings"][0] == known["findings"][0]
    assert (known["findings"][0]["rule"], known["findings"][0]["location"]) == (
        "straggler",
        "backward",
    )
    assert any("at different times: exchange" in note for note in unknown["notes"])


def test_a_kernel_that_waits_for_its_peers_gets_no_advice_on_its_shape(tmp_path):
    job(tmp_path, noise=0.1, steps=20, reduce=UNKNOWN, shape=ONE_BLOCK)
    for path in tmp_path.iterdir():
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE devices SET multiprocessors = 108")
    sql = f"SELECT DISTINCT rule FROM findings WHERE location = '{UNKNOWN}'"
    assert {"rule": "small_grid"} in warpline_sql(tmp_path / "rank0.sqlite", sql)
    warpline("analyze", tmp_path)
    assert warpline_sql(tmp_path, sql) == [{"rule": "exposed_communication"}]
    assert "small_grid" not in warpline("report", tmp_path).stdout


@pytest.mark.parametrize(
    "more",
    [
        {"noise": 0.2, "steps": 40},
        {"stall": only(2, 3 * MS)},
        # By this clock, rank 2's slow kernel ends when the others' do.
        {"kernel": only(2, 5 * MS), "clock": only(2, -5 * MS)},
    ],
)
def test_the_kernels_around_a_collective_are_not_taken_for_one(tmp_path, more):
    sql = "SELECT communication_ms AS ms FROM job_ranks ORDER BY rank"
    spread = f"SELECT mean_ms FROM job_spread WHERE name = '{REDUCE}'"
    times = [row["ms"] for row in warpline_sql(job(tmp_path, **more), sql)]
    assert sum(times) / 4 == pytest.approx(warpline_sql(tmp_path, spread)[0]["mean_ms"], abs=0.01)


def exposed(path):
    sql = "SELECT * FROM findings WHERE rule = 'exposed_communication'"
    return warpline_sql(path, sql)


def test_communication_beside_a_graph_or_on_a_minor_device_is_not_exposed(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        s.operation("graph", 0, 100 * MS, kind=GRAPH)
        s.operation(REDUCE, 10 * MS, 50 * MS)
        s.operation(REDUCE, 10 * MS, 9 * MS, device=1)
    assert exposed(tmp_path) == []


def test_exposed_communication_is_placed_in_the_kernel_that_is_exposed(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        s.operation("gemm", 0, 60 * MS)
        s.operation("ncclDevKernel_AllGather", 10 * US, 50 * MS)
        s.operation(REDUCE, 60 * MS, 20 * MS)
    (finding,) = exposed(tmp_path)
    assert (finding["location"], finding["ceiling_ms"]) == (REDUCE, 20)
