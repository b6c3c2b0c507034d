"""Matrix products in `library_calls` and on the roofline, and the rule `slow_matmul`."""

import pytest
import synthetic
from harness import warpline, warpline_sql
from synthetic import MEMSET, MS, US

A100 = {"compute_major": 8, "compute_minor": 0, "multiprocessors": 108}
A100_RATES = {"clock_khz": 1_410_000, "memory_bytes_per_second": 1555 * 10**9}
PEAK_GIGAFLOPS = {"fp32": 19_492, "tf32": 155_935, "bf16": 311_869, "int8": 623_739, "fp64": 19_492}
BYTES = {"fp32": 4, "tf32": 4, "bf16": 2, "fp16": 2, "int8": 1, "fp64": 8, "fp4": 1}
SQUARE = (4096, 4096, 4096)
VOCABULARY = (50257, 8192, 768)
FINDING = """SELECT *, ceiling_ms * 1e6 / coalesce(
        (SELECT sum(end_ns - start_ns) FROM steps WHERE is_steady),
        (SELECT max(start_ns + execution_time_ns) - min(start_ns) FROM profiling_data)) AS share
    FROM findings WHERE rule = 'slow_matmul'"""


def describe_device(s, **columns):
    assignments = ", ".join(f"{name} = ?" for name in columns)
    s.database.execute(f"UPDATE devices SET {assignments}", list(columns.values()))


def new_call(s, shape, data_type, library="cublas"):
    m, n, k = shape
    row = {"m": m, "n": n, "k": k, "batch": 1, "flops": 2 * m * n * k, "data_type": data_type}
    row |= {"bytes": BYTES[data_type] * (m * k + k * n + m * n)}
    signature = s.once("library_signatures", library=library, function="gemm", **row)
    return s.add("library_invocations", signature_id=signature)


def launch(s, call, name, start, duration, **more):
    s.operation(name, start, duration, **more)
    s.database.execute(
        "UPDATE operations SET library_call_id = ? WHERE id = last_insert_rowid()", [call]
    )


def duration_ns(shape, gigaflops):
    return round(2 * shape[0] * shape[1] * shape[2] / gigaflops)


def products(path, shape, data_type, gigaflops, kernel="gemm", device=A100 | A100_RATES, **more):
    """Ten products from one Python line, back to back."""
    duration = duration_ns(shape, gigaflops)
    with synthetic.session(path / "products.sqlite") as s:
        describe_device(s, **device)
        stack = s.stack("/app/model.py:12:forward", operator="aten::linear")
        for i in range(10):
            call = new_call(s, shape, data_type, **more)
            launch(s, call, kernel, 10 * US + i * duration, duration, stack_id=stack)
    return path / "products.sqlite"


@pytest.mark.parametrize("data_type", PEAK_GIGAFLOPS)
def test_a_product_is_measured_against_the_peak_for_its_type(tmp_path, data_type):
    peak = PEAK_GIGAFLOPS[data_type]
    path = products(tmp_path, SQUARE, data_type, 0.8 * peak)
    sql = """SELECT l.gigaflops, l.compute_utilization, peak_gigaflops,
        r.compute_utilization AS again, total_flops / l.flops AS calls
        FROM library_calls l, roofline r, performance_metrics"""
    (row,) = warpline_sql(path, sql)
    assert list(row.values()) == pytest.approx([0.8 * peak, 80, peak, 80, 10], rel=1e-4)


@pytest.mark.parametrize(
    ("data_type", "gigaflops", "device", "expected"),
    [
        ("bf16", 155_935, A100 | {"name": "NVIDIA A100-SXM4-80GB"}, [155_935, 50]),
        ("bf16", 155_935, A100 | {"name": "NVIDIA A100-SXM4-80GB MIG 1g.10gb"}, [155_935, None]),
        ("bf16", 155_935, A100 | {"name": "A100-SXM4-40GB"}, [155_935, 50]),
        ("bf16", 155_935, A100 | {"name": "NVIDIA PG509-210"}, [155_935, 50]),
        ("bf16", 155_935, A100, [155_935, None]),
        ("fp4", 155_935, A100 | A100_RATES, [155_935, None]),
        ("fp32", 155_935, A100 | A100_RATES, [None, None]),
    ],
)
def test_a_peak_that_is_unknown_or_exceeded_gives_no_share(
    tmp_path, data_type, gigaflops, device, expected
):
    path = products(tmp_path, SQUARE, data_type, gigaflops, device=device)
    (row,) = warpline_sql(path, "SELECT gigaflops, compute_utilization FROM library_calls")
    assert [value and round(value) for value in row.values()] == expected


@pytest.fixture
def split_products(tmp_path):
    """Two calls of 1 ms on two streams, whose rows are mixed, and one that is untimed."""
    with synthetic.session(tmp_path / "split.sqlite") as s:
        describe_device(s, **A100 | A100_RATES)
        calls = [new_call(s, SQUARE, "bf16") for _ in range(3)]
        for name, start, duration, more in [
            ("memset", 0, 10 * US, {"kind": MEMSET}),
            ("gemm", 10 * US, 890 * US, {}),
            ("splitKreduce", 900 * US, 100 * US, {}),
        ]:
            for stream, call in enumerate(calls[:2]):
                launch(
                    s, call, name, (1 + 2 * stream) * MS + start, duration, stream=stream, **more
                )
        launch(s, calls[2], "gemm", 5 * MS, None)
    return tmp_path / "split.sqlite"


@pytest.mark.parametrize(
    ("options", "calls", "timed_calls", "gpu_ns"),
    [
        ((), 3, 2, 3 * MS),
        (("--until", "4.5ms"), 2, 2, 2 * MS),
        (("--until", "3.5ms"), 2, 1, 1900 * US),
        (("--kernel", "splitK"), 2, 0, 200 * US),
    ],
)
def test_only_whole_calls_give_a_rate(split_products, options, calls, timed_calls, gpu_ns):
    sql = "SELECT calls, timed_calls, gpu_ns, gigaflops FROM library_calls"
    (row,) = warpline_sql(split_products, sql, *options)
    rate = 2 * 4096**3 / MS if timed_calls else None
    assert list(row.values()) == pytest.approx([calls, timed_calls, gpu_ns, rate])


def test_a_call_is_on_the_roofline_once_under_its_longest_kernel(split_products):
    sql = "SELECT kernel_name, product, average_time_ms, flops_basis, unit, bound FROM roofline"
    (row,) = warpline_sql(split_products, sql)
    assert list(row.values()) == ["gemm", "4096x4096x4096", 1, "library", "tensor fp16", "compute"]


def test_fp32_is_named_with_its_line_and_gains_at_most_what_half_precision_would(tmp_path):
    path = products(tmp_path, SQUARE, "fp32", 18_000, "ampere_sgemm_128x64_nn")
    (finding,) = warpline_sql(path, FINDING)
    assert "model.py:12" in finding["location"]
    assert "4096x4096x4096 runs at 18.0 TFLOP/s" in finding["evidence"]
    assert 'torch.set_float32_matmul_precision("high")' in finding["recommendation"]
    assert [row["calls"] for row in warpline_sql(path, finding["query"])] == [10]
    assert finding["share"] == pytest.approx(1 - 18_000 / PEAK_GIGAFLOPS["bf16"], abs=0.002)


def test_an_import_that_shows_tf32_to_be_on_is_not_told_to_turn_it_on(tmp_path):
    with synthetic.session(tmp_path / "mixed.sqlite") as s:
        describe_device(s, **A100 | A100_RATES)
        launch(s, new_call(s, SQUARE, "fp32", "pytorch"), "sgemm", MS, 8 * MS)
        launch(s, new_call(s, SQUARE, "tf32", "pytorch"), "tensorop", 9 * MS, MS)
    (finding,) = warpline_sql(tmp_path / "mixed.sqlite", FINDING)
    assert "bfloat16" in finding["recommendation"] and "tf32" not in finding["recommendation"]


def test_a_device_with_no_tf32_is_advised_to_use_fp16(tmp_path):
    v100 = {"name": "Tesla V100-SXM2-16GB", "compute_major": 7, "compute_minor": 0}
    path = products(tmp_path, SQUARE, "fp32", 14_000, device=v100 | {"multiprocessors": 80})
    (finding,) = warpline_sql(path, FINDING)
    assert "torch.float16" in finding["recommendation"] and "tf32" not in finding["recommendation"]


@pytest.mark.parametrize("kernel", ["gemm", "cutlass_75_tensorop_bf16_s1688gemm_bf16_tn_align1"])
def test_an_odd_vocabulary_is_to_be_padded(tmp_path, kernel):
    (finding,) = warpline_sql(products(tmp_path, VOCABULARY, "bf16", 90_000, kernel), FINDING)
    assert "50,257, which is not a multiple of 8" in finding["evidence"]
    assert "Pad that size to 50,304" in finding["recommendation"]
    assert finding["share"] == pytest.approx(1 - 90_000 / PEAK_GIGAFLOPS["bf16"], abs=0.002)


P100 = {"compute_major": 6, "compute_minor": 0, "multiprocessors": 56} | A100_RATES
SOUND = {
    "small": ((256, 256, 256), "fp32", 5_000),
    "memory-bound": ((16384, 8, 16384), "fp32", 5_000),
    "latency-bound": ((64, 64, 2**20), "fp32", 2_000),
    "fp32 that ran as tf32": (SQUARE, "fp32", 18_000, "cutlass_80_tensorop_s1688gemm_tn_align4"),
    "no tensor cores": (SQUARE, "fp32", 9_000, "gemm", P100),
    "unknown device": (SQUARE, "fp32", 18_000, "gemm", A100),
    "slow for no known cause": (SQUARE, "bf16", 90_000),
    "odd but fast": (VOCABULARY, "bf16", 250_000),
    "odd where it does not matter": (VOCABULARY, "bf16", 90_000, "ampere_bf16_s16816gemm_ldg8_tn"),
    "aligned by its name": (VOCABULARY, "bf16", 90_000, "cutlass_80_tensorop_gemm_tn_align8"),
    "fp64": (SQUARE, "fp64", 5_000),
}


@pytest.mark.parametrize("case", SOUND)
def test_a_product_with_no_such_cause_is_no_finding(tmp_path, case):
    assert warpline_sql(products(tmp_path, *SOUND[case]), FINDING) == []


def test_products_side_by_side_save_no_more_than_the_run_took(tmp_path):
    duration = duration_ns(SQUARE, 9_000)
    with synthetic.session(tmp_path / "both.sqlite") as s:
        describe_device(s, **A100 | A100_RATES)
        s.add("devices", device=1, **A100 | A100_RATES)
        for i in range(10):
            for device, stream in [(0, 1), (1, 2), (1, 3)]:
                start = 10 * US + i * duration
                launch(
                    s,
                    new_call(s, SQUARE, "fp32"),
                    "gemm",
                    start,
                    duration,
                    device=device,
                    stream=stream,
                )
    (finding,) = warpline_sql(tmp_path / "both.sqlite", FINDING)
    assert 0.9 < finding["share"] < 1


def test_a_report_with_products_does_not_call_their_flops_unmeasured(tmp_path):
    report = " ".join(
        warpline("report", products(tmp_path, SQUARE, "bf16", 200_000)).stdout.split()
    )
    assert "FLOPs other than matrix products'" in report
