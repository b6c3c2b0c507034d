"""NVIDIA's own driver, runtime and libraries reach the recorder. None of this needs a GPU."""

import json
import re
import sys

import pytest
import pytorch_install
from harness import PRELOAD, ROOT, exported_symbols, nvcc, real_driver, toolkit

# Asks the resolver for every name at every version, and says which file holds each answer.
PROBE = """
import ctypes, json, sys

def holder(address):
    for line in MAPS:
        start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
        if start <= (address or 0) < end:
            return line.split(maxsplit=5)[-1].strip()

driver = ctypes.CDLL("libcuda.so.1")
MAPS = [line for line in open("/proc/self/maps") if "r-x" in line]
request, answers = json.loads(sys.argv[1]), {}
for symbol in request["symbols"]:
    answers[f"dlsym {symbol}"] = holder(ctypes.cast(driver[symbol], ctypes.c_void_p).value)
for name in request["names"]:
    for version in request["versions"]:
        for flags in (0, 1, 2):
            found, status = ctypes.c_void_p(), ctypes.c_int()
            asked = (name.encode(), ctypes.byref(found), version, ctypes.c_uint64(flags))
            result = driver.cuGetProcAddress_v2(*asked, ctypes.byref(status))
            key = f"{name} {version} {flags}"
            answers[f"v2 {key}"] = holder(found.value) or [result, status.value]
            found.value = None
            result = driver.cuGetProcAddress(*asked)
            answers[f"v1 {key}"] = holder(found.value) or [result]
print(json.dumps(answers))
"""
WORK = re.compile(r"cu(Launch(?!HostFunc)|GraphLaunch|Memcpy|Memset)")
INIT_ERRORS = "SELECT DISTINCT error FROM api_errors WHERE api = 'cuInit'"
NO_DEVICE = [{"error": "CUDA_ERROR_NO_DEVICE"}]


def without_device(*folders):
    path = ":".join(map(str, (real_driver(), *folders)))
    return {"LD_LIBRARY_PATH": path, "CUDA_VISIBLE_DEVICES": ""}


def test_every_route_to_every_launch_and_copy_leads_to_the_recorder(sim):
    exports = sorted(exported_symbols(real_driver() / "libcuda.so.1"))
    work = [symbol for symbol in exports if WORK.match(symbol)]
    # Where a _v2 of CUDA 3.2 exists, the bare symbol takes 32-bit addresses.
    symbols = [each for each in work if f"{each}_v2" not in work or "Batch" in each]
    names = sorted({symbol.partition("_")[0] for symbol in work})
    assert len(symbols) > 90
    others = ["cuDeviceGetName", "cuNoSuchCall", ""]
    versions = [3020, 7000, 11030, 12000, 12080, 13000, 13020, 99000]
    request = json.dumps({"symbols": symbols, "names": names + others, "versions": versions})

    command = (sys.executable, "-c", PROBE, request)
    plain = json.loads(sim.run(*command, **without_device()).stdout)
    recorded = json.loads(sim.record(*command, **without_device()).stdout)
    expected = {
        key: str(PRELOAD) if isinstance(answer, str) and WORK.search(key) else answer
        for key, answer in plain.items()
    }
    assert sum(answer == str(PRELOAD) for answer in expected.values()) > 1000
    assert recorded == expected


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_nvidias_runtime_fails_as_it_would_have_and_is_recorded(sim, tmp_path, runtime):
    source, program = tmp_path / "first.c", tmp_path / "first"
    source.write_text("""#include <cuda_runtime_api.h>
        #include <stdio.h>
        int main(void) { void *x; return puts(cudaGetErrorName(cudaMalloc(&x, 4))) < 0; }""")
    nvcc("-cudart", runtime, source, "-o", program)
    run = sim.record_unharmed(program, **without_device(toolkit() / "lib64"))
    assert run.stdout == "cudaErrorNoDevice\n"
    assert run.query(INIT_ERRORS) == NO_DEVICE


@pytest.mark.libraries
def test_cublas_fails_as_it_would_have_and_is_recorded(sim, tmp_path):
    if not (toolkit() / "include/cublas_v2.h").exists():
        pytest.skip(f"the toolkit in {toolkit()} has no cuBLAS")
    program = tmp_path / "cublas"
    nvcc(ROOT / "tests/gpu/cublas.c", "-lcublas", "-o", program)
    run = sim.record_unharmed(program, status=1, **without_device(toolkit() / "lib64"))
    assert run.stdout == "create 1\n"
    assert run.query(INIT_ERRORS) == NO_DEVICE


@pytest.fixture
def two_cublas():
    """A command that calls cuBLAS 12 and 13 in one process."""
    folders = [
        *ROOT.glob(".cache/cublas-12/nvidia/cublas/lib"),
        *pytorch_install.FOLDER.glob("nvidia/lib/*/site-packages/nvidia/cu13/lib"),
    ]
    if len(folders) < 2:
        pytest.skip("the wheels of cuBLAS 12 and 13 are not installed")
    return (sys.executable, ROOT / "tests/integration/two_cublas.py", *folders)


@pytest.mark.libraries
def test_two_versions_of_cublas_each_answer_and_log_as_they_would_have(sim, two_cublas):
    lines = sim.record_unharmed(*two_cublas, **without_device()).stdout.splitlines()
    assert [line for line in lines if "gemm" in line] == [
        "12 cublasSgemm_v2",
        "13 cublasSgemm_v2",
    ] * 2


@pytest.mark.libraries
def test_two_versions_of_cublas_each_give_their_shapes_unless_that_would_be_logged(sim, two_cublas):
    run = sim.record_unharmed(*two_cublas, LAUNCH=1)
    rows = run.query("SELECT function, data_type, m, n, k, batch FROM library_signatures")
    # With no handle, cuBLASLt 13 calls back only when it logs every call.
    assert [tuple(row.values()) for row in rows] == [
        ("cublasSgemm", "fp32", 12, 32, 64, 1),
        ("cublasLtMatmul", "bf16", 12, 32, 64, 3),
        ("cublasSgemm", "fp32", 13, 32, 64, 1),
        ("cublasLtMatmul", None, None, None, None, None),
    ]


@pytest.mark.libraries
def test_pytorch_fails_as_it_would_have_and_is_recorded(sim):
    script = """if True:
        import torch
        print(bool(torch.version.cuda), torch.cuda.is_available(), torch.ones(8).sum().item())
        torch.ones(8, device="cuda")"""
    python = pytorch_install.python("nvidia")
    run = sim.record_unharmed(python, "-c", script, status=1, **without_device())
    assert run.stdout == "True False 8.0\n"
    assert "No CUDA GPUs are available" in run.stderr
    assert run.query(INIT_ERRORS) == NO_DEVICE
