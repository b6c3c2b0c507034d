"""The recorder sees cuBLAS's products, and leaves the program's calls as they were."""

import re
import shutil

import pytest
import pytorch_install
from harness import PROGRAMS, SIMULATOR, compile_text, toolkit, warpline_sql

SIGNATURES = "SELECT {} FROM library_signatures ORDER BY id"


def signatures(run, columns):
    return [tuple(row.values()) for row in run.query(SIGNATURES.format(columns))]


def traffic(m, outputs):
    return 4 * (m * 1024 + 1024 * 512 + outputs * m * 512)


@pytest.mark.address
def test_a_product_has_the_modes_of_its_handle_and_only_the_outermost_call_counts(sim):
    run = sim.record_unharmed("products", "modes")
    assert signatures(run, "function, m, data_type, bytes") == [
        ("cublasSgemm", 1, "fp32", traffic(1, 2)),
        ("cublasSgemm", 2, "tf32", traffic(2, 1)),
        ("cublasSgemm", 3, "fp32", traffic(3, 1)),
        ("cublasSgemm", 4, "tf32", traffic(4, 1)),
        ("cublasSgemm", 5, "fp32", traffic(5, 2)),
        ("cublasHgemm", 6, "fp16", traffic(6, 1) // 2),
    ]
    calls = run.query("SELECT library_call_id AS id FROM operations ORDER BY call_ns")
    assert [row["id"] for row in calls] == [*sorted([1, 2, 3, 4, 5, 6] * 3), None]


def test_tf32_that_the_environment_forbids_is_fp32(sim):
    run = sim.record("products", "modes", NVIDIA_TF32_OVERRIDE=0)
    assert {row[0] for row in signatures(run, "data_type")} == {"fp32", "fp16"}


@pytest.mark.parametrize("log_level", [(), (4,)])
@pytest.mark.address
def test_cublaslt_gives_its_shapes_in_any_order_and_type(sim, log_level):
    run = sim.record_unharmed("products", "lt", *log_level)
    flops = 2 * 16 * 32 * 64
    assert signatures(run, "library, data_type, m, n, k, batch, flops, bytes") == [
        ("cublasLt", "fp8", 16, 32, 64, 1, flops, 1024 + 2048 + 2 * 512),
        ("cublasLt", "int8", 16, 32, 64, 1, flops, 1024 + 2048 + 4 * 512),
        ("cublasLt", "tf32", 16, 32, 64, 3, 3 * flops, 4 * (1024 + 3 * 2048 + 2 * 3 * 512)),
    ]


@pytest.mark.parametrize(("level", "variables"), [((5,), {}), ((), {"CUBLASLT_LOG_MASK": 16})])
def test_a_cublaslt_that_logs_every_call_is_asked_nothing(sim, level, variables):
    run = sim.record_unharmed("products", "lt", *level, **variables)
    rows = warpline_sql(run.session, "SELECT function, m, flops, calls FROM library_calls")
    assert rows == [{"function": "cublasLtMatmul", "m": None, "flops": None, "calls": 3}]
    assert run.value("SELECT count(*) FROM notes WHERE text LIKE '%logging every call%'") == 1


@pytest.mark.address
def test_each_copy_of_the_library_gets_its_own_calls_however_many_come_and_go(sim, tmp_path):
    names = [f"copy{i}.so" for i in range(12)]
    paths = [shutil.copy(PROGRAMS / "libcublas_mock.so", tmp_path / name) for name in names]
    run = sim.record("products", "versions", *paths)
    assert run.stdout.split() == [name for other in names[1:] for name in (other, names[0])]
    rows = warpline_sql(run.session, "SELECT m, calls FROM library_calls ORDER BY m")
    assert rows == [{"m": 1, "calls": 11}, {"m": 2, "calls": 11}]


@pytest.mark.parametrize(
    "variables", [{"WARPLINE_TIMING": "sampled"}, {"WARPLINE_MAX_SIZE": "1MB"}], ids=str
)
def test_calls_that_have_no_rows_are_counted_and_none_is_stored_in_part(sim, variables):
    run = sim.record("products", "steps", 12_000, 8, 3, WARPSIM_LOG=None, **variables)
    (row,) = warpline_sql(run.session, "SELECT calls, basis FROM library_calls")
    is_estimated = run.value("SELECT count(*) FROM operations") < 3 * 12_000
    assert row["basis"] == ("estimated" if is_estimated else "measured")
    assert row["calls"] == pytest.approx(12_000, rel=0.02)
    sizes = run.query(
        "SELECT count(o.id) AS size FROM library_invocations i"
        " LEFT JOIN operations o ON library_call_id = i.id GROUP BY i.id"
    )
    # The rows that find no room at the very end can cut one call short.
    assert sum(row["size"] != 3 for row in sizes) <= 1


def test_a_graphs_replays_add_calls_but_no_time(sim):
    run = sim.record("products", "graph")
    sql = "SELECT m, calls, replayed_calls, gpu_ns NOT NULL FROM library_calls ORDER BY m"
    rows = [tuple(row.values()) for row in warpline_sql(run.session, sql)]
    assert rows == [(1, 21, 20, 1), (2, 10, 10, 0)]


def test_with_timing_off_no_call_is_stored(sim):
    run = sim.record("products", "modes", WARPLINE_TIMING="off")
    assert signatures(run, "id") == []
    assert run.value("SELECT count(*) FROM library_invocations") == 0


def test_allowing_tf32_saves_no_more_than_the_finding_said(sim):
    sql = "SELECT * FROM findings WHERE rule = 'slow_matmul'"
    slow, fast = (sim.record("products", "steps", 50, 4096, mode, steady=True) for mode in (0, 3))
    (finding,) = warpline_sql(slow.session, sql)
    assert "products.c:" in finding["location"]
    assert "CUBLAS_TF32_TENSOR_OP_MATH" in finding["recommendation"]
    assert warpline_sql(fast.session, sql) == []
    spans = [
        run.operations()[-1]["end_ns"] - run.operations()[0]["start_ns"] for run in (slow, fast)
    ]
    assert finding["ceiling_ms"] / 2 <= 0.9 * (spans[0] - spans[1]) / 1e6 <= finding["ceiling_ms"]


# What each parameter is given, by its name in NVIDIA's header. Any other gets its position.
ARGUMENTS = {"handle": "&handle", "m": 3, "n": 5, "k": 7, "batchCount": 11, "trans": 1}
ARGUMENTS |= {"Atype": 14, "Btype": 14, "Ctype": 0, "computeType": 68, "algo": -1, "beta": "&zero"}
ARGUMENTS |= {"strideA": 0, "group_count": 2}
GROUPS = {"m_array": "3, 3", "n_array": "5, 5", "k_array": "7, 7", "group_size": "4, 7"}
BYTES = {"S": 4, "D": 8, "C": 8, "Z": 16, "H": 2, "T": 2}
PRODUCT = re.compile(r"CUBLASWINAPI\s+(cublas(?:[SDCZH]|[HT]S[HST])?[Gg]em[mv]\w*)\(([^)]*)\);")
LAUNCH = """CUmodule module; CUfunction kernel; CUcontext context;
    cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context);
    cuModuleLoadData(&module, ".version 8.0\\n.target sm_80\\n.address_size 64\\n"
        ".visible .entry kernel()\\n{\\nret;\\n}\\n");
    cuModuleGetFunction(&kernel, module, "kernel");
    cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0);"""


def declared_products():
    """Each product in the header, with its parameters as (name, whether it is a pointer)."""
    folders = [toolkit(), *pytorch_install.FOLDER.glob("nvidia/lib/*/site-packages/nvidia/cu13")]
    headers = [path for folder in folders if (path := folder / "include/cublas_api.h").exists()]
    if not headers:
        pytest.skip("cuBLAS's headers are not installed")
    text = re.sub(r"/\*.*?\*/", "", headers[0].read_text(), flags=re.DOTALL)
    return {
        name: [
            (
                re.findall(r"\w+", each)[-1],
                re.search(r"[*[]|Handle", each),
                "int64_t" in each or "long" in each,
            )
            for each in parameters.split(",")
        ]
        for name, parameters in PRODUCT.findall(text)
    }


def expected_signature(symbol, parameters):
    names = [name for name, _, _ in parameters]
    m, n, k = (5, 1, 3) if "gemv" in symbol else (3, 5, 7)
    batch = 11 if "Batched" in symbol else 1
    letters = re.match("cublas([A-Z]*)", symbol)[1]
    inputs, output = (2, 4) if "Atype" in names else (BYTES[letters[0]], BYTES[letters[-1]])
    products = 1 if "Atype" in names or letters not in "CZ" else 3 if "3m" in symbol else 4
    size = inputs * (m * k * (1 if "strideA" in names else batch) + k * n * batch)
    flops = 2 * products * m * n * k * batch
    return (symbol.replace("_v2", ""), m, n, k, batch, flops, size + output * m * n * batch)


@pytest.mark.libraries
def test_every_product_in_nvidias_header_is_passed_on_whole_and_read_right(sim, tmp_path):
    products = declared_products()
    assert len(products) >= 90
    library, declarations, calls = [], [], []
    for symbol, parameters in products.items():
        types = [
            "void *" if pointer else "long" if wide else "int" for _, pointer, wide in parameters
        ]
        head = f"int {symbol}({', '.join(f'{kind} a{i}' for i, kind in enumerate(types))})"
        values = [
            f"({'long' if wide else 'int'}[]){{{GROUPS[name]}}}"
            if name in GROUPS
            else ARGUMENTS.get(name, i)
            for i, (name, _, wide) in enumerate(parameters)
        ]
        shown = [f"a{i}" for i, value in enumerate(values) if isinstance(value, int)]
        total = " ".join(f"sum = sum * 31 + (long){each};" for each in shown)
        library.append(f"{head} {{ unsigned sum = 0; {total} launch(); return sum; }}")
        declarations.append(f"{head};")
        calls.append(f'printf("%d\\n", {symbol}({", ".join(map(str, values))}));')
    options = ("-w", f"-I{toolkit()}/include", f"-L{SIMULATOR}", f"-Wl,-rpath-link,{SIMULATOR}")
    source = f"#include <cuda.h>\nstatic void launch(void) {{ {LAUNCH} }}\n" + "\n".join(library)
    shared = compile_text(
        source, tmp_path / "libcublas.so.99", "-shared", "-fPIC", *options, "-l:libcuda.so.1"
    )
    main = f"long handle, zero; int main(void) {{ {' '.join(calls)} }}"
    source = "\n".join(["#include <stdio.h>", *declarations, main])
    program = compile_text(source, tmp_path / "all", *options, "-Wl,-z,now", "-x", "none", shared)
    run = sim.record_unharmed(program)
    found = signatures(run, "function, m, n, k, batch, flops, bytes")
    assert found == [expected_signature(*product) for product in products.items()]
