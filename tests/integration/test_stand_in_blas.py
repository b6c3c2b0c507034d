"""A product in the stand-in cuBLAS is one kernel, whose time follows its FLOPs."""

import subprocess

import pytest
import pytorch_install
from harness import ROOT, SIMULATOR, toolkit
from truth import assert_matches_log

FLOPS = 2 * 2048**3
# Each call's kernel, and its multiple of those FLOPs.
PRODUCTS = [("f32", 1), ("f32", 8), ("f32", 3), ("tf32", 1), ("bf16", 1)]
# From NVIDIA's data sheets. H100's tensor figures are for a clock 8% below the one it reports.
PEAK_TFLOPS = {
    "a100": {"f32": 19.5, "tf32": 156, "bf16": 312},
    "h100": {"f32": 67, "tf32": 495 * 1.08, "bf16": 989 * 1.08},
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    if not (SIMULATOR / "libcublas.so.13").exists():
        pytest.skip("the stand-in for cuBLAS is not built: that needs cuBLAS's headers")
    program = tmp_path_factory.mktemp("blas") / "blas_calls"
    wheels = pytorch_install.FOLDER.glob("nvidia/lib/*/site-packages/nvidia/cu13/include")
    includes = [f"-I{folder}" for folder in (toolkit() / "include", *wheels)]
    source = ROOT / "tests/integration/blas_calls.c"
    libraries = ("-L", SIMULATOR, "-lcublas", "-lcublasLt")
    subprocess.run(["cc", *includes, source, "-o", program, *libraries], check=True)
    return program


@pytest.mark.parametrize("device", PEAK_TFLOPS)
def test_a_product_runs_at_three_quarters_of_the_peak_for_its_precision(sim, program, device):
    run = sim.record(program, WARPSIM_DEVICE=device)
    lines = [line for line, _ in assert_matches_log(run)]
    seen = run.query("SELECT data_type, flops FROM library_signatures ORDER BY id")
    assert [(row["data_type"].replace("fp", "f"), row["flops"] / FLOPS) for row in seen] == PRODUCTS
    for line, (precision, multiple) in zip(lines, PRODUCTS, strict=True):
        assert line["name"] == f"simulated_cublas_gemm_{precision}"
        tflops = multiple * FLOPS / (line["end_ns"] - line["start_ns"] - 3000) / 1000
        assert tflops == pytest.approx(0.75 * PEAK_TFLOPS[device][precision], rel=0.01)


def test_wrong_shapes_are_refused_and_a_missing_call_names_itself(sim, program):
    run = sim.run(program)
    statuses = run.stdout.replace("CUBLAS_STATUS_", "").split()
    assert statuses == ["SUCCESS"] * 5 + ["INVALID_VALUE"] * 2 + ["NOT_SUPPORTED"]
    assert run.stderr == "warpsim: cublasSetSmCountTarget is not implemented\n"


def test_other_levels_check_their_shapes_and_a_triangle_takes_half_the_time(sim, program):
    run = sim.record(program, "levels")
    statuses = run.stdout.replace("CUBLAS_STATUS_", "").split()
    assert statuses == ["SUCCESS"] * 4 + ["INVALID_VALUE"] * 4
    swap, update, *triangles = [line for line, _ in assert_matches_log(run)]
    assert (swap["name"], update["name"]) == ("simulated_cublas_vector", "simulated_cublas_gemv")
    product_ns = FLOPS / (0.75 * PEAK_TFLOPS["a100"]["f32"] * 1000)
    shares = [(line["end_ns"] - line["start_ns"] - 3000) / product_ns for line in triangles]
    assert shares == pytest.approx([0.5, 1], rel=0.01)
