"""How scripts/gpu-check reads torch.profiler's trace, and holds a recording against it."""

import sys
from dataclasses import replace

import pytest
from harness import ROOT

sys.path.append(str(ROOT / "tests/gpu"))
import origins  # noqa: E402
import torch_profile  # noqa: E402
from torch_profile import ENGINE, Origin  # noqa: E402

MAIN, BACKWARD = 1, 2
TRUTH = [
    Origin("product", "aten::linear", "project", 11, (1, 8, 32, 16)),
    Origin("gradient", "AddmmBackward0", "project", 11, (1, 8, 16, 32)),
    Origin("sum", "torch::autograd::AccumulateGrad", "backward", 21),
]


def event(category, name, thread, start, length, **arguments):
    arguments = {key.replace("_", " "): value for key, value in arguments.items()}
    place = {"tid": thread, "ts": start, "dur": length}
    return {"ph": "X", "cat": category, "name": name, "args": arguments} | place


def launch(name, thread, start):
    call = event("cuda_runtime", "cudaLaunchKernel", thread, start, 1, correlation=start)
    return [event("kernel", name, 7, start + 500, 1, correlation=start), call]


def test_a_kernel_has_its_outermost_operator_and_its_forward_line():
    backward = {"Sequence_number": 5, "Fwd_thread_id": 1}
    events = [
        event("python_function", "model.py(3): view", MAIN, 0, 5),
        event("cpu_op", "aten::detach", MAIN, 1, 2, Sequence_number=5),
        event("python_function", "model.py(10): project", MAIN, 10, 40),
        event("python_function", "torch/nn/linear.py(7): forward", MAIN, 11, 30),
        event("cpu_op", "aten::linear", MAIN, 12, 20, Sequence_number=5),
        event("cpu_op", "aten::addmm", MAIN, 13, 9, Input_Dims=[[8], [32, 16], [16, 8], []]),
        *launch("product", MAIN, 15),
        event("python_function", "model.py(20): backward", MAIN, 60, 100),
        event("python_function", "<built-in method run_backward>", MAIN, 61, 90),
        event("cpu_op", ENGINE + "torch::autograd::AccumulateGrad", BACKWARD, 100, 9),
        *launch("sum", BACKWARD, 101),
        event("cpu_op", ENGINE + "AddmmBackward0", BACKWARD, 70, 20, **backward),
        event("cpu_op", "aten::mm", BACKWARD, 71, 9, Input_Dims=[[8, 32], [32, 16]]),
        *launch("gradient", BACKWARD, 72),
    ]
    assert torch_profile.origins({"traceEvents": events}, "model.py") == TRUTH


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ({}, []),
        ({"line": 12}, ["lines"]),
        ({"function": None}, ["lines"]),
        ({"operator": "aten::addmm"}, ["operators"]),
        ({"product": (1, 8, 16, 32)}, ["shapes"]),
    ],
)
def test_each_subject_fails_for_its_own_fault(change, failing):
    recorded = [TRUTH[2], replace(TRUTH[0], **change), *TRUTH[1:]]
    assert failing == [
        subject
        for subject, fields in origins.SUBJECTS.items()
        if origins.judge_origins(recorded, TRUTH, fields).status == "failed"
    ]


def test_nothing_to_compare_is_no_pass():
    assert origins.judge_origins(TRUTH, [], ("operator",)).status == "failed"
    assert origins.judge_origins([], TRUTH, ("operator",)).status == "failed"
    assert origins.judge_nodes([], []).status == "failed"


@pytest.mark.parametrize(
    ("lines", "status"), [([11], "passed"), ([], "failed"), ([11, 9], "failed")]
)
def test_a_graphs_nodes_come_from_the_lines_of_the_eager_pass(lines, status):
    nodes = [{"function": "project", "line": line, "operator": "aten::linear"} for line in lines]
    assert origins.judge_nodes(nodes, TRUTH).status == status
