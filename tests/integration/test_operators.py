"""Work is tied to the PyTorch operator that launched it. test_pytorch.py has the real PyTorch."""

from harness import warpline_sql

SITES = """
    SELECT s.operator, s.shapes, s.is_backward IS 1 AS is_backward
    FROM operations o LEFT JOIN call_sites s USING (stack_id) ORDER BY o.call_ns"""


def test_native_frames_name_the_operator_as_torch_profiler_does(sim):
    rows = warpline_sql(sim.record("operators", "symbols").session, SITES)
    forward = [None, "aten::linear", "aten::addmm", "aten::add_", "aten::scatter"]
    backward = ["AddmmBackward0", "aten::sum", "torch::autograd::AccumulateGrad", "aten::linear"]
    assert [(row["operator"], row["is_backward"]) for row in rows] == [
        *((name, 0) for name in [*forward, "aten::scatter_add"]),
        *((name, 1) for name in [*backward, "AddmmBackward0"]),
    ]
