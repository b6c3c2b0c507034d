"""Unmodified PyTorch runs on the simulator, and its rows equal the simulator's log."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import harness
import pytest
import pytorch_install
from harness import ROOT, WARPLINE, Run, warpline_sql
from truth import assert_matches_log

pytestmark = pytest.mark.pytorch

SIMULATE = (ROOT / "scripts/simulate", "--pytorch")
TRANSFORMER = ROOT / "examples/transformer.py"
WORKLOADS = ROOT / "tests/pytorch"
# Compiling takes half a minute on an idle machine.
TIMEOUT_S = 15 * harness.TIMEOUT_S


@pytest.fixture
def record(sim, tmp_path, monkeypatch):
    """Records a command under plain LD_PRELOAD, with compiler caches that start empty."""
    pytorch_install.python("simulated")
    monkeypatch.setattr(harness, "TIMEOUT_S", TIMEOUT_S)
    defaults = {
        "PYTHONPATH": TRANSFORMER.parent,
        "PYTORCH_ALLOC_CONF": None,
        "PYTORCH_CUDA_ALLOC_CONF": None,
        "TRITON_CACHE_DIR": tmp_path / "triton",
        "TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor",
        "TORCHINDUCTOR_COMPILE_THREADS": 2,
    }
    return lambda *command, **options: sim.record(*SIMULATE, *command, **defaults | options)


@dataclass
class Process(Run):
    """The part of a run that one of its processes left."""

    path: Path = None

    @property
    def sessions(self):
        return [self.path]

    def operations(self):
        return super().operations(self.value("SELECT pid FROM sessions"))


def working_processes(run):
    """Leaves out a process that only started CUDA, as a compiler's worker does."""
    processes = [Process(run.folder, path=session) for session in run.sessions]
    return [
        p for p in processes if p.operations() or p.value("SELECT operations_seen FROM sessions")
    ]


def recorded_whole(run, **options):
    """Asserts that each operation of one process has its timed row. Returns the log's lines."""
    (process,) = working_processes(run)
    lines = [line for line, _ in assert_matches_log(process, **options)]
    assert process.value("SELECT operations_seen FROM sessions") == len(lines)
    assert len(run.operations()) == len(lines)
    return lines


def launches(lines, part):
    return [line for line in lines if part in line.get("name", "")]


@pytest.mark.parametrize("device", ["a100", "h100"])
def test_training_with_loader_workers(record, device):
    run = record("python", TRANSFORMER, 10, WARPSIM_DEVICE=device)
    assert run.stdout.startswith(f"10 steps on NVIDIA {device.upper()}")
    lines = recorded_whole(run)
    # Each of 17 linear layers has one product forward and two backward.
    assert len(launches(lines, "gemm_bf16")) == 10 * 17 * 3
    batches = [line["bytes"] for line in lines if line.get("source") == "pinned"]
    assert batches == [16 * 257 * 8] * 10
    # Backward runs on a thread of its own.
    assert len({line["thread"] for line in lines}) == 2


def test_operators_have_their_shapes_ranges_and_forward_lines(record):
    script = WORKLOADS / "operators.py"
    run = record("python", script)
    marks = dict(enumerate((text.partition("  # ")[2] for text in script.open()), 1))
    rows = warpline_sql(
        run.session,
        """SELECT p.path, s.operator, s.shapes, s.line, s.is_backward IS 1 AS is_backward
        FROM operations o JOIN call_sites s USING (stack_id)
        JOIN range_paths p ON p.id = o.range_id
        WHERE o.flags & (SELECT value FROM codes WHERE name = 'opens_operator') ORDER BY call_ns""",
    )
    grid, weights = [[8, 35]], [[32, 16], [32]]
    step = [
        ("forward", "aten::linear", [[8, 16], *weights], "LAYER"),
        ("forward", "aten::cat", [[[8, 32], [8, 3]], []], "JOIN"),
        ("forward", "aten::add", [*grid, *grid, []], "SUM"),
        ("forward", "aten::tanh", grid, "BLOCK"),
        ("forward", "aten::sigmoid", grid, "SIGMOID"),
        ("forward", "tests::shift", [[1, 2, 3, 4, 5, 6], []], "SHIFT"),
        ("backward", "SigmoidBackward0", grid, "SIGMOID"),
        ("backward", "aten::tanh", grid, "BLOCK"),
        ("backward", "TanhBackward0", grid, "BLOCK"),
        ("backward", "TwiceBackward", grid, "TWICE"),
        ("backward", "SliceBackward0", [[8, 3]], "JOIN"),
        ("backward", "AddmmBackward0", [[8, 32]], "LAYER"),
        ("backward", "torch::autograd::AccumulateGrad", [[32]], "BACKWARD"),
        ("backward", "torch::autograd::AccumulateGrad", [[32, 16]], "BACKWARD"),
        ("Optimizer.step#SGD.step", "aten::_foreach_add_", [weights, weights, []], "UPDATE"),
    ]
    for way in ("plain/", "profiled/", "emitted/"):
        assert step == [
            (
                row["path"].removeprefix(way),
                row["operator"],
                json.loads(row["shapes"]),
                mark.strip(),
            )
            for row in rows
            if row["path"].startswith(way) and (mark := marks[row["line"]])
        ]
    passes = ("backward", "again", "graph")
    assert all(row["is_backward"] == row["path"].endswith(passes) for row in rows)
    again = [("aten::add", "SUM"), ("aten::full", "SCALE"), ("aten::mul", "AGAIN")]
    again += [("aten::exp", "AGAIN"), ("ExpBackward0", "AGAIN"), ("MulBackward0", "AGAIN")]
    assert [
        (row["operator"], marks[row["line"]].strip()) for row in rows if row["path"] in passes[1:]
    ] == [*again, ("TwiceBackward", "")] * 2 + [("aten::mul", "EXPONENTIAL")]
    assert [row["path"] for row in rows if row["operator"] == "aten::neg"] == ["second"]
    # The profiler's events do not show the shapes in a list.
    profiled = json.loads(run.stdout)
    for _, name, shapes, _ in step:
        assert [name, [[] if list in map(type, each) else each for each in shapes]] in profiled


def test_training_with_the_stream_ordered_allocator(record):
    run = record("python", TRANSFORMER, 3, PYTORCH_ALLOC_CONF="backend:cudaMallocAsync")
    recorded_whole(run)
    pooled = [line["bytes"] for line in run.log("allocation") if line["memory"] == "pool"]
    assert len(pooled) > 100
    assert run.value("SELECT sum(bytes) FROM allocations WHERE kind = 'pool'") == sum(pooled)


def test_decoding_by_graph_replays(record):
    run = record("python", WORKLOADS / "decode.py")
    replays = [line for line in recorded_whole(run) if "nodes" in line]
    assert len(replays) == 100
    assert {Counter(line["kernels"])["simulated_cublas_gemm_f16"] for line in replays} == {9}
    sql = "SELECT sum(nodes) AS n FROM graph_contents WHERE file LIKE '%.py' AND operator NOT NULL"
    assert warpline_sql(run.output, sql) == [{"n": len(replays[0]["kernels"])}]
    sql = "SELECT sum(nodes) AS n FROM graph_contents WHERE flops = 2 * m * n * k * batch"
    assert warpline_sql(run.output, sql) == [{"n": 9}]


def test_the_flops_of_products_equal_pytorchs_own_count(record):
    run = record("python", WORKLOADS / "products.py")
    sql = "SELECT data_type, sum(calls * flops) AS flops FROM library_calls GROUP BY 1"
    flops = {row["data_type"]: row["flops"] for row in warpline_sql(run.output, sql)}
    assert sum(flops.values()) == int(run.stdout)
    assert flops.keys() == {"fp32", "tf32", "bf16"} and 3 * flops["tf32"] == int(run.stdout)


def test_a_triton_kernel(record):
    lines = launches(recorded_whole(record("python", WORKLOADS / "triton_kernel.py")), "sum_rows")
    shapes = [(line["entry"], line["grid"], line["non_blocking"]) for line in lines]
    assert shapes == [("cuLaunchKernelEx", [8192, 1, 1], 1)] * 50


def test_torch_compile(record):
    lines = recorded_whole(record("python", WORKLOADS / "compiled.py"))
    fused = Counter(line["name"] for line in launches(lines, "triton_"))
    assert len(fused) >= 5
    assert min(fused.values()) >= 10


@pytest.mark.parametrize(
    ("expandable", "refused_call"), [(False, "cuMemAlloc_v2"), (True, "cuMemCreate")]
)
def test_running_out_of_memory(record, expandable, refused_call):
    setting = f"expandable_segments:{expandable}"
    run = record("python", WORKLOADS / "out_of_memory.py", status=1, PYTORCH_ALLOC_CONF=setting)
    assert "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.00 GiB" in run.stderr
    copies = [line for line in recorded_whole(run) if line["kind"] == "copy"]
    assert len(copies) == 80 // 3
    errors = run.query("SELECT DISTINCT api FROM api_errors WHERE error LIKE '%OUT_OF_MEMORY'")
    assert errors == [{"api": refused_call}]


def test_two_ranks_under_warpline_run_and_torchrun(record):
    on_loopback = ("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1")
    job = ("torchrun", "--nproc-per-node=2", *on_loopback, WORKLOADS / "ranks.py")
    run = record(
        *(WARPLINE, "run", "-o", "sessions", "--", *job),
        LD_PRELOAD=None,
        WARPSIM_DEVICES=2,
        GLOO_SOCKET_IFNAME="lo",
    )
    devices = {}
    for process in working_processes(run):
        # gloo copies on further threads and streams, which may hold up the others' events.
        lines = recorded_whole(process, undisturbed=lambda line: False)
        assert sum(line.get("direction") == "DtoH" for line in lines) == 10 * 2
        devices[process.value("SELECT rank FROM sessions")] = {line["device"] for line in lines}
    assert devices == {0: {0}, 1: {1}}
    rows = warpline_sql(run.output, "SELECT count(*) AS count FROM profiling_data")
    assert rows == [{"count": len(run.operations())}]


def test_the_demo_says_where_it_ran_and_prints_a_report():
    pytorch_install.python("simulated")
    demo = (ROOT / "scripts/demo", "pytorch", "20")
    done = subprocess.run(demo, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    assert "transformer.py" in done.stdout
    assert ("on the simulator" in done.stderr) == ("(simulated)" in done.stdout)
    assert ("on the GPU" in done.stderr) != ("(simulated)" in done.stdout)


def test_ranges_are_recorded_with_no_observer_in_pytorchs_list(record):
    script = """if True:
        import ctypes, torch
        ones = torch.ones(8, device="cuda")
        with torch.profiler.record_function("work"):
            ones + 1
        has_observers = ctypes.CDLL("libtorch_cpu.so")._ZN2at18hasGlobalCallbacksEv
        has_observers.restype = ctypes.c_bool
        print(has_observers())
    """
    run = record("python", "-c", script, WARPLINE_TIMING="off")
    assert (run.stdout, run.value("SELECT path FROM range_paths")) == ("False\n", "work")
