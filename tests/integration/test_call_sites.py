"""Stacks become the runtime call, function and line that made them, and never a wrong name."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    WARPLINE,
    compile_text,
    nvcc,
    preload_list,
    query,
    real_driver,
    toolkit,
    warpline,
)

SOURCE = Path(__file__).with_name("call_sites.cu")
SITES = """
    SELECT api, function, file, line, module, address FROM call_sites JOIN (
        SELECT stack_id, call_ns FROM operations UNION ALL
        SELECT stack_id, start_ns FROM calls WHERE kind IN (1, 2)) USING (stack_id)
    ORDER BY call_ns"""


def marked(mark):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    found = ((number, re.search(rf"// {mark}: (\S+) (\S+)$", line)) for number, line in lines)
    return sorted((match[1], match[2], str(SOURCE), number) for number, match in found if match)


def places(sites):
    return sorted((site["api"], site["function"], site["file"], site["line"]) for site in sites)


@pytest.fixture(scope="module")
def compile_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")

    def build(level="-O2", runtime="shared"):
        compiled, program = folder / f"{level[1:]}.o", folder / f"{level[1:]}-{runtime}"
        if not compiled.exists():
            nvcc("-arch=compute_75", "-g", level, "-c", SOURCE, "-o", compiled)
        if not program.exists():
            nvcc("-cudart", runtime, "--no-device-link", compiled, "-o", program)
        return program

    return build


@pytest.fixture
def program(compile_program, tmp_path):
    return Path(shutil.copy(compile_program(), tmp_path / "my program"))


def sites_of(sim, program):
    return sim.run(WARPLINE, "run", program, LD_PRELOAD=preload_list()).query(SITES)


def assert_only_offsets(sites, program):
    assert len(sites) == len(marked("site"))
    for site in sites:
        assert (site["function"], site["file"], site["line"]) == (None, None, None)
        assert site["module"] == str(program)
        assert 0 < site["address"] < 1 << 24


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_call_names_its_own_line(sim, compile_program, level):
    assert places(sites_of(sim, compile_program(level))) == marked("site")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_symbols_alone_give_the_function_and_no_line(sim, compile_program, level, tmp_path):
    program = tmp_path / "program"
    subprocess.run(["strip", "-g", compile_program(level), "-o", program], check=True)
    expected = [
        (api, name.replace("fetch", "main"), None, None) for api, name, *_ in marked("site")
    ]
    assert places(sites_of(sim, program)) == sorted(expected)


def test_a_stripped_program_gives_module_and_offset(sim, program):
    subprocess.run(["strip", program], check=True)
    sites = sites_of(sim, program)
    assert_only_offsets(sites, program)
    assert sorted(site["api"] for site in sites) == [api for api, *_ in marked("site")]


@pytest.mark.address
def test_a_separate_compressed_debug_file_gives_the_lines(sim, program):
    debug = program.with_suffix(".debug")
    only_debug = ("--only-keep-debug", "--compress-debug-sections")
    subprocess.run(["objcopy", *only_debug, program, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program], check=True)
    assert places(sites_of(sim, program)) == marked("site")


def test_a_program_with_no_build_id_is_not_trusted(sim, program):
    subprocess.run(["objcopy", "--remove-section=.note.gnu.build-id", program], check=True)
    assert_only_offsets(sites_of(sim, program), program)


@pytest.mark.parametrize("change", ["rebuilt", "deleted", "cut off"])
def test_a_program_that_changed_after_the_run_gets_no_name(sim, program, compile_program, change):
    session = sim.record(program).session
    original = program.read_bytes()
    program.unlink()
    if change != "deleted":
        rebuilt = compile_program("-O0").read_bytes()
        program.write_bytes(rebuilt if change == "rebuilt" else original[:2000])
    warpline("analyze", session)
    assert_only_offsets(query(session, SITES), program)

    program.write_bytes(original)
    warpline("analyze", session)
    assert places(query(session, SITES)) == marked("site")


def test_stored_names_outlast_the_program(sim, program):
    session = sim.record(WARPLINE, "run", program, preload=False).session
    program.unlink()
    warpline("analyze", session)
    assert places(query(session, SITES)) == marked("site")


@pytest.mark.parametrize("runtime", ["static", "shared"])
@pytest.mark.parametrize("first_call", ["cudaMalloc", "cudaLaunchKernel"])
def test_nvidias_runtime_is_seen_through(sim, compile_program, runtime, first_call):
    run = sim.record(
        *(WARPLINE, "run", compile_program(runtime=runtime)),
        *(["launch"] if first_call == "cudaLaunchKernel" else []),
        preload=False,
        LD_LIBRARY_PATH=f"{real_driver()}:{toolkit()}/lib64",
        CUDA_VISIBLE_DEVICES="",
    )
    sites = run.query(
        "SELECT * FROM call_sites JOIN calls USING (stack_id) JOIN names n ON n.id = api_id"
        " WHERE n.text = 'cuInit' ORDER BY start_ns LIMIT 1"
    )
    expected = marked("first") + [site for site in marked("site") if site[0] == "cudaMalloc"]
    assert places(sites) == [site for site in expected if site[0] == first_call]


def test_a_stack_that_never_leaves_the_interpreter_has_no_site(sim):
    script = "import ctypes; d = ctypes.CDLL('libcuda.so.1'); d.cuInit(0); d.cuCtxSynchronize()"
    run = sim.record(WARPLINE, "run", "--no-python", sys.executable, "-c", script, preload=False)
    assert run.value("SELECT count(*) FROM frames") > 3
    assert run.query("SELECT DISTINCT function, module FROM call_sites") == [
        {"function": None, "module": None}
    ]


@pytest.mark.parametrize(
    ("folder", "option", "function"),
    [("mine", "-g", "settle"), ("mine", "-g0", "<module>"), ("site-packages", "-g", "<module>")],
)
def test_a_line_of_the_users_extension_comes_before_the_python_that_called_it(
    sim, tmp_path, folder, option, function
):
    (tmp_path / folder).mkdir()
    source = "int settle(int (*synchronize)(void)) { return synchronize() + 1; }"
    library = compile_text(source, tmp_path / folder / "ext.so", option, "-shared", "-fPIC")
    script = (
        "import ctypes; d = ctypes.CDLL('libcuda.so.1'); d.cuInit(0);"
        f"ctypes.CDLL('{library}').settle(d.cuCtxSynchronize)"
    )
    run = sim.record(WARPLINE, "run", sys.executable, "-c", script, preload=False)
    sql = "SELECT function FROM calls JOIN call_sites USING (stack_id) WHERE kind = 1"
    assert run.value(sql) == function
