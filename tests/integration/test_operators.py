"""Work is tied to the PyTorch operator that launched it. test_pytorch.py has the real PyTorch."""

import pytest
from harness import PRELOAD, compile_text, preload_list, warpline_sql

SITES = """
    SELECT s.operator, s.shapes, s.is_backward IS 1 AS is_backward, p.path,
        o.flags & (SELECT value FROM codes WHERE name = 'opens_operator') > 0 AS opens
    FROM operations o LEFT JOIN call_sites s USING (stack_id)
    LEFT JOIN range_paths p ON p.id = o.range_id ORDER BY o.call_ns"""
RANGES = """
    SELECT c.name AS kind, p.path FROM ranges r JOIN range_paths p ON p.id = r.range_id
    JOIN codes c ON c.enumeration = 'range_kind' AND c.value = r.kind ORDER BY r.start_ns"""
ENGINE = "autograd::engine::evaluate_function: "


def test_native_frames_name_the_operator_as_torch_profiler_does(sim):
    rows = warpline_sql(sim.record("operators", "symbols").session, SITES)
    forward = [None, "aten::linear", "aten::addmm", "aten::add_", "aten::scatter"]
    backward = ["AddmmBackward0", "aten::sum", "torch::autograd::AccumulateGrad", "aten::linear"]
    assert [(row["operator"], row["is_backward"]) for row in rows] == [
        *((name, 0) for name in [*forward, "aten::scatter_add"]),
        *((name, 1) for name in [*backward, "AddmmBackward0"]),
    ]


def emitted(sim, *words):
    run = sim.record("operators", "ranges", *words)
    return run, [tuple(row.values()) for row in warpline_sql(run.session, SITES)]


@pytest.mark.address
def test_the_ranges_of_emit_nvtx_are_operators_and_in_no_path(sim):
    run, sites = emitted(
        sim,
        *("forward, op_id = 1", "Twice, seq = 3, op_id = 2", "launch"),
        "aten::linear, seq = 4, op_id = 3, sizes = [[8, 2], []], input_op_ids = [(1,0), (0,-1)]",
        *("aten::addmm, seq = 4, op_id = 4, sizes = [[2]]", "launch", "own", "launch", "pop"),
        *("pop", "pop", "launch", "pop", "launch", "pop"),
    )
    assert sites == [
        ("Twice", None, 0, "forward", 1),
        ("aten::linear", "[[8, 2], []]", 0, "forward", 1),
        ("aten::linear", "[[8, 2], []]", 0, "forward/own", 0),
        ("Twice", None, 0, "forward", 0),
        (None, None, 0, "forward", 0),
    ]
    assert [tuple(row.values()) for row in run.query(RANGES)] == [
        ("nested", "forward"),
        *(("operator", name) for name in ("Twice", "aten::linear", "aten::addmm")),
        ("nested", "forward/own"),
    ]


def node(name, *inside):
    return (f"{ENGINE}{name}, op_id = 1", f"{name}, seq = 1, sizes = [[4]]", *inside, "pop")


def test_a_node_has_the_work_of_its_operators_unless_it_holds_a_whole_model(sim):
    product = ("aten::mm, op_id = 2", "launch", "pop")
    _, sites = emitted(
        sim,
        *(*node("MmBackward0", *product), "aten::add_, op_id = 3", "launch", "pop", "pop"),
        *(*node("CompiledFunctionBackward", "launch", *product), "pop"),
    )
    assert sites == [
        ("MmBackward0", "[[4]]", 1, None, 1),
        ("MmBackward0", "[[4]]", 1, None, 0),
        ("CompiledFunctionBackward", "[[4]]", 1, None, 1),
        ("aten::mm", None, 1, None, 1),
    ]


@pytest.mark.address
def test_operators_nested_too_deeply_give_no_wrong_name(sim):
    pushes = [f"Level{level}, seq = {level}" for level in range(100)]
    _, sites = emitted(sim, *pushes, "launch", *["pop"] * 98, "launch", "pop", "pop", "launch")
    assert [site[0] for site in sites] == [None, "Level1", None]


def test_shapes_that_always_change_do_not_use_up_the_room_for_stacks(sim):
    run = sim.record("operators", "growing", 1000, WARPLINE_MAX_SIZE="4M")
    rows = warpline_sql(run.session, SITES)
    assert {row["operator"] for row in rows} == {"aten::relu"}
    assert (rows[0]["shapes"], rows[-1]["shapes"]) == ("[[1]]", None)
    assert "too many different shapes" in run.value("SELECT group_concat(text) FROM notes")


# Has each function that the recorder looks for. Its records have none of their fields in place.
OTHER_PYTORCH = """
#include <stdlib.h>
#define FUNCTION(name, body) long name() { body; return 0; }
FUNCTION(aoti_torch_abi_version, return VERSION)
FUNCTION(_ZN2at14RecordFunctionC1ENS_11RecordScopeE, if (!MAY_PROBE) abort())
FUNCTION(_ZN2at14RecordFunctionD1Ev, )
FUNCTION(_ZN2at14RecordFunction9_setAsyncEv, )
FUNCTION(_ZN2at14RecordFunction15currentThreadIdEv, )
FUNCTION(_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE, abort())
FUNCTION(_ZNK2at14RecordFunction4nameEv, abort())
FUNCTION(_ZNK3c106IValue12isTensorListEv, abort())
FUNCTION(_ZN2at15sequence_number4peekEv, abort())
FUNCTION(_ZN5torch8autograd25get_current_graph_task_idEv, abort())
FUNCTION(_ZN2at14removeCallbackEm, abort())
FUNCTION(_ZN2at18hasGlobalCallbacksEv, abort())
"""


@pytest.mark.parametrize(
    ("major", "minor", "may_probe"), [(3, 11, 0), (2, 99, 0), (0, 0, 0), (2, 11, 1)]
)
def test_an_unknown_pytorch_is_left_alone_and_still_has_operators(
    sim, tmp_path, major, minor, may_probe
):
    options = (f"-DVERSION={major << 56 | minor << 48}", f"-DMAY_PROBE={may_probe}")
    library = compile_text(OTHER_PYTORCH, tmp_path / "libother.so", "-shared", "-fPIC", *options)
    run = sim.record("operators", "symbols", LD_PRELOAD=preload_list(PRELOAD, library))
    assert "This PyTorch is not a build" in run.value("SELECT group_concat(text) FROM notes")
    assert warpline_sql(run.session, SITES)[1]["operator"] == "aten::linear"
