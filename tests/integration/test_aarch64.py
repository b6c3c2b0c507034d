"""The recorder's aarch64 assembly does what its x86-64 twin does. It runs under qemu."""

import pytest
from binding import FORMS, build_with_every_reference
from harness import ROOT, listable, warpline_sql
from truth import assert_matches_log

pytestmark = pytest.mark.aarch64

CROSS = ROOT / "build-aarch64"
RECORDER = CROSS / "lib/libwarpline.so"
ROUTES = ["linked", "dlsym", "resolver"]


def emulate(sim, program, *arguments, preloads=(RECORDER,)):
    return sim.run(
        *("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"),
        *("-E", f"LD_LIBRARY_PATH={CROSS}/simulator:{CROSS}/programs"),
        *("-E", f"LD_PRELOAD={':'.join(map(listable, preloads))}"),
        *(CROSS / "programs" / program, *arguments),
        WARPSIM_DEVICES=2,
    )


@pytest.mark.parametrize(
    "scenario", ["loader scopes", "loader names", "loader deep_binding", "lookups resolver"]
)
def test_look_ups_answer_as_without_the_recorder(sim, scenario):
    plain = emulate(sim, *scenario.split(), preloads=())
    recorded = emulate(sim, *scenario.split())
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    assert_matches_log(recorded)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("other", ["libearly.so", "liblimiter.so"])
@pytest.mark.parametrize("order", [1, -1])
def test_each_route_is_recorded_beside_another_preload(sim, route, other, order):
    preloads = [RECORDER, CROSS / "programs" / other][::order]
    run = emulate(sim, "entry_points", "three_launches", route, preloads=preloads)
    assert len(assert_matches_log(run)) == 3
    assert run.stdout == ("limited 3\n" if other == "liblimiter.so" else "")


@pytest.mark.parametrize("route", ROUTES)
def test_every_entry_point_keeps_its_arguments(sim, route):
    assert len(assert_matches_log(emulate(sim, "entry_points", "operations", route))) > 50


@pytest.mark.parametrize("form", ["lazy", "bound_at_once", "fixed_address", "profiled"])
def test_every_kind_of_reference_is_recorded_and_they_stay_equal(sim, tmp_path, form):
    driver = CROSS / "simulator/libcuda.so.1"
    program = build_with_every_reference(tmp_path, FORMS[form], driver, "aarch64-linux-gnu-gcc")
    plain, recorded = emulate(sim, program, preloads=()), emulate(sim, program)
    assert recorded.stdout == plain.stdout
    assert len(assert_matches_log(recorded)) == len(plain.operations())


def test_pytorchs_observer_names_operators(sim):
    run = emulate(sim, "observed", "inputs", CROSS / "programs/libtorch-stand-in.so")
    assert run.stdout == "packed\n"
    assert warpline_sql(run.session, "SELECT operator FROM profiling_data") == [
        {"operator": "aten::left"}
    ]


@pytest.mark.parametrize("scenario", ["products modes", "products lt", "collectives step"])
def test_library_calls_are_described_as_natively(sim, scenario):
    sql = "SELECT * FROM library_signatures ORDER BY id"
    emulated, native = emulate(sim, *scenario.split()), sim.record(*scenario.split())
    assert emulated.stdout == native.stdout
    assert emulated.query(sql) == native.query(sql)
    assert emulated.query(sql) or scenario == "collectives step"  # Old NVTX has no payloads.
