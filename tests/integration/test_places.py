"""Time is tied to the user's own line and to an operator, and adds up."""

import pytest
from harness import query, warpline, warpline_sql
from synthetic import MS, US, session

pytestmark = pytest.mark.address

SITE = "/opt/env/lib/python3.12/site-packages"
LINEAR = f"{SITE}/torch/nn/modules/linear.py:134:forward"
LLAMA = f"{SITE}/transformers/models/llama/modeling_llama.py:310:forward"
MAIN = "/home/me/train.py:40:<module>"

NOT_THE_USERS = [
    f"{SITE}/torch/nn/modules/linear.py",
    f"{SITE}/tqdm/std.py",
    "/usr/lib/python3/dist-packages/numpy/core/numeric.py",
    "/usr/lib/python3.11/contextlib.py",
    "/usr/lib64/python3.9/concurrent/futures/thread.py",
    "/opt/conda/lib/python3.14t/threading.py",
    "C:\\Python312\\Lib\\queue.py",
    "C:\\env\\Lib\\site-packages\\torch\\_tensor.py",
    "torch/nn/modules/linear.py",
    "logging/__init__.py",
    "enum.py",
    "/src/pytorch/torch/_ops.py",
    "<frozen importlib._bootstrap>",
    "<eval_with_key>.12",
    "<string>",
    "/tmp/torchinductor_me/ob/cobh.py",
    f"/cache/ob/cob{'a' * 49}.py",
]
THE_USERS = [
    "model.py",
    "lab/torch_models/net.py",
    "/home/me/torch/net.py",
    "/home/me/lib/python/net.py",
    "/home/me/test_torchinductor_cache.py",
    "/home/me/queue.py",
    "/home/me/transformers/src/transformers/trainer.py",
    "/tmp/ipykernel_7/1234.py",
    "<ipython-input-3-ab12>",
    "<stdin>",
    "/home/me/模型's.py",
]


def places(tmp_path, *stacks, columns="file, line, function"):
    """Of one operation for each stack, which is a list of frames or else `stack`'s keywords."""
    with session(tmp_path / "s.sqlite") as s:
        for i, stack in enumerate(stacks):
            stack = stack if isinstance(stack, dict) else {"frames": stack}
            stack_id = s.stack(*stack.pop("frames", ()), **stack)
            s.operation("k", (i + 1) * MS, 10 * US, stack_id=stack_id)
    sql = f"SELECT {columns} FROM profiling_data ORDER BY start_ns"
    return [tuple(row.values()) for row in warpline_sql(tmp_path / "s.sqlite", sql)]


def test_the_users_frame_is_the_innermost_of_their_own(tmp_path):
    stacks = [[MAIN, f"{file}:7:f", LINEAR] for file in NOT_THE_USERS + THE_USERS]
    expected = [("/home/me/train.py", 40, "<module>")] * len(NOT_THE_USERS)
    assert places(tmp_path, *stacks) == expected + [(file, 7, "f") for file in THE_USERS]


def test_a_package_that_the_users_line_calls_is_named_beside_it(tmp_path):
    spawn = ["<string>:1:<module>", "/usr/lib/python3.12/multiprocessing/spawn.py:122:spawn_main"]
    assert places(
        tmp_path,
        [MAIN, f"{SITE}/transformers/generation/utils.py:9:generate", LLAMA, LINEAR],
        [MAIN, "transformers/models/bert/modeling_bert.py:5:forward"],
        [LLAMA, MAIN, LINEAR],
        ["/opt/env/bin/vllm:8:<module>", LLAMA, LINEAR],
        [*spawn, LLAMA, LINEAR],
        ["<string>:3:<module>", "<string>:2:step", LINEAR, "<string>:9:__init__"],
        [LINEAR],
        columns="line, package_line",
    ) == [(40, 310), (40, 5), (40, None), (310, None), (310, None), (2, None), (None, None)]


def test_backward_work_has_its_forward_line_or_else_that_of_the_call_to_backward(tmp_path):
    backward = {"frames": [MAIN], "operator": "MmBackward0", "is_backward": 1}
    assert places(
        tmp_path,
        backward | {"forward": [MAIN, "net.py:12:forward", LINEAR]},
        backward | {"shapes": "[[2, 3]]"},
        columns="line, operator, shapes",
    ) == [(12, "MmBackward0", None), (40, "MmBackward0", "[[2, 3]]")]


def test_a_stock_sqlite_reads_the_lines_of_an_analyzed_session(tmp_path):
    places(tmp_path, {"frames": [MAIN, LINEAR], "operator": "aten::linear"})
    warpline("analyze", tmp_path / "s.sqlite")
    assert query(tmp_path / "s.sqlite", "SELECT line, operator FROM profiling_data") == [
        {"line": 40, "operator": "aten::linear"}
    ]
