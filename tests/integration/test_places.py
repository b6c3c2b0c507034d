"""Time is tied to the user's own line and to an operator, and adds up."""

import pytest
from harness import query, warpline, warpline_sql
from synthetic import (
    ALLOCATE,
    IDLE_STREAM,
    MS,
    PAGEABLE,
    US,
    python_loop,
    session,
)
from training_loop import LINEAR, LLAMA, MAIN, PREPARE, SITE, STEPS, at, rows_of, training

pytestmark = pytest.mark.address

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


def test_lines_have_their_gpu_time_waits_and_idle_time(tmp_path):
    path = training(tmp_path / "s.sqlite", PREPARE)
    sql = "SELECT line, operations, gpu_ns, backward_gpu_ns, waits FROM line_time"
    assert rows_of(path, sql) == [
        (10, 30, 40 * MS, 20 * MS, 0),
        (None, 10, 4900 * US, 0, 0),
        (12, 10, 100 * US, 0, 10),
        (20, 0, 0, 0, 0),
        (21, 0, 0, 0, 0),
    ]
    idle = dict(rows_of(path, "SELECT line, idle_ns FROM line_time"))
    assert idle[20] == pytest.approx(10 * 3.1 * MS, rel=0.02)
    assert idle[21] == pytest.approx(10 * 2 * MS, rel=0.02)
    assert idle[12] == pytest.approx(10 * 400 * US, rel=0.04)
    assert idle[10] <= US and idle[None] == 0


def test_a_stall_with_no_samples_is_not_blamed_on_the_next_line(tmp_path):
    idle = dict(rows_of(training(tmp_path / "s.sqlite"), "SELECT line, idle_ns FROM line_time"))
    assert idle[10] <= US and idle[None] > 50 * MS


def test_a_stall_before_the_first_operation_has_its_line(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        s.range("ProfilerStep#1", 0, 300 * MS)
        s.sample(0, 200 * MS, at(5))
        for t in range(200 * MS, 300 * MS, 10 * MS):
            s.operation("k", t, 10 * MS, stack_id=s.stack(at(6)))
    sql = "SELECT idle_ns, steady_idle_ns FROM line_time WHERE line = 5"
    assert rows_of(tmp_path / "s.sqlite", sql) == [pytest.approx((200 * MS, 200 * MS), rel=0.001)]


def test_the_reports_idle_lines_are_not_those_of_start_up(tmp_path):
    path = python_loop(tmp_path / "s.sqlite", start_up=500 * MS)
    sql = "SELECT location, steady_idle_ns FROM line_time ORDER BY idle_ns DESC LIMIT 1"
    ((start_up, steady_ns),) = rows_of(path, sql)
    assert start_up.startswith("train.py:8 ") and steady_ns < 10 * MS
    assert "500 ms" not in report_of(path).split("\nLines\n")[1].split("\n\n")[0]


def test_a_stall_on_the_backward_thread_goes_to_the_call_to_backward(tmp_path):
    with session(tmp_path / "s.sqlite", pid=1) as s:
        backward = s.stack(at(11), forward=[at(10)], operator="MmBackward0", is_backward=1)
        s.operation("k", MS, MS, stack_id=s.stack(at(10)))
        s.sample(2 * MS, 50 * MS, at(11), f"{SITE}/torch/autograd/__init__.py:9:backward")
        s.sample(2 * MS, 50 * MS, f"{SITE}/torch/_inductor/compile_fx.py:9:compile", thread=2)
        s.operation("k", 52 * MS, MS, stack_id=backward, thread=2)
    idle = dict(rows_of(tmp_path / "s.sqlite", "SELECT line, idle_ns FROM line_time"))
    assert idle[11] == pytest.approx(50 * MS, rel=0.001)


def test_a_pageable_upload_runs_during_its_call_although_it_ends_after_it(tmp_path):
    same_data = 1 << 12
    with session(tmp_path / "s.sqlite", source="recorded") as s:
        for step in range(STEPS):
            t = step * 11 * MS
            s.range(f"step {step}", t, 11 * MS)
            more = {"flags": IDLE_STREAM | PAGEABLE | same_data, "stack_id": s.stack(at(1))}
            s.copy(t, 10 * MS, 10**8, call=(t, 10 * MS - 50 * US), **more)
            s.operation("k", t + 10 * MS, MS, stack_id=s.stack(at(2)))
    sql = "SELECT gpu_low_ns, idle_ns FROM line_time WHERE line = 1"
    assert rows_of(tmp_path / "s.sqlite", sql) == [(STEPS * (10 * MS - 5 * US), 0)]
    assert rows_of(tmp_path / "s.sqlite", "SELECT rule FROM findings") == [("repeated_upload",)]


def test_an_operator_has_each_calls_flops_once(tmp_path):
    sql = "SELECT operator, shapes, calls, operations, flops, gigaflops FROM operator_time"
    assert rows_of(training(tmp_path / "s.sqlite"), sql + " ORDER BY 1") == [
        (None, None, None, 10, None, None),
        ("MmBackward0", None, None, 10, None, None),
        ("aten::item", None, None, 10, None, None),
        ("aten::linear", "[[8, 8]]", 10, 20, 40 * 10**9, 2000),
    ]


@pytest.mark.parametrize(
    ("options", "edges_ns"),
    [((), 5 * MS + 500 * US), (("--since", "33ms"), 500 * US), (("--kernel", "gemm"), 0)],
)
def test_lines_and_operators_add_up_to_the_session(tmp_path, options, edges_ns):
    """`edges_ns` is the steps' time before the first operation and after the last."""
    path = training(tmp_path / "s.sqlite", PREPARE)
    whole, lines, operators = rows_of(
        path,
        "SELECT count(*), sum(execution_time_ns), (SELECT sum(ns) FROM idle_time)"
        " FROM profiling_data UNION ALL"
        " SELECT sum(operations), sum(gpu_ns), sum(idle_ns) FROM line_time UNION ALL"
        " SELECT sum(operations), sum(gpu_ns), NULL FROM operator_time",
        *options,
    )
    assert lines == (*whole[:2], whole[2] + edges_ns) and operators[:2] == whole[:2]


def test_operations_with_no_row_are_shared_out_as_an_estimate(tmp_path):
    with session(tmp_path / "s.sqlite", source="recorded", timing_mode="sampled") as s:
        for i in range(40):
            line, ns = (1, 30 * US) if i % 4 else (2, 10 * US)
            s.operation("k", (i + 1) * 100 * US, ns, stack_id=s.stack(at(line)))
        counted = {"start_ns": 0, "end_ns": 50 * MS, "bytes": 0, "timed_bytes": 0, "timed_calls": 0}
        s.add("operation_rollups", activity_id=s.activity("k"), calls=360, **counted)
        s.add("operation_rollups", activity_id=s.activity("never timed"), calls=7, **counted)
    rows = rows_of(tmp_path / "s.sqlite", "SELECT line, operations, gpu_ns, basis FROM line_time")
    assert rows == [
        (1, 300, pytest.approx(9 * MS, rel=0.001), "estimated"),
        (2, 100, pytest.approx(MS, rel=0.001), "estimated"),
        (None, 7, None, "measured"),
    ]


def test_launch_latency_on_an_idle_stream_is_shown_as_such(tmp_path):
    with session(tmp_path / "s.sqlite", source="recorded") as s:
        for t in range(MS, 4 * MS, MS):
            s.operation("k", t, 50 * US, (t, 40 * US), flags=IDLE_STREAM, stack_id=s.stack(at(1)))
    assert rows_of(tmp_path / "s.sqlite", "SELECT gpu_ns, gpu_low_ns FROM line_time") == [
        (150 * US, 15 * US)
    ]
    assert "at least" in report_of(tmp_path / "s.sqlite")


def report_of(path):
    return warpline("report", path).stdout


def test_a_job_sums_its_ranks_lines_whether_or_not_it_was_analyzed(tmp_path):
    for rank in range(2):
        training(tmp_path / f"r{rank}.sqlite", rank=rank, world_size=2)
    sql = "SELECT sessions, gpu_ns FROM job_line_time WHERE line = 10"
    before = report_of(tmp_path)
    assert rows_of(tmp_path, sql) == [(2, 80 * MS)]
    assert "train.py:10 (main)" in before and "aten::linear" in before
    warpline("analyze", tmp_path)
    assert report_of(tmp_path).split("Notes")[0] == before.split("Notes")[0]


def test_the_report_shows_only_the_lines_and_host_calls_that_matter(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        for line in range(1, 9):
            stack_id = s.stack(at(line), operator="aten::mm", shapes=f"[[{line}, 8], [], [8]]")
            s.operation(
                "k", line * 100 * MS, (99 - line) * MS if line < 3 else US, stack_id=stack_id
            )
        s.sample(300 * MS, 500 * MS, at(20))
        s.call("cudaMalloc", ALLOCATE, 100 * MS, US, stack_id=stack_id)
    text = report_of(tmp_path / "s.sqlite")
    shown = text.split("\nLines\n")[1].split("\n\n")[0].splitlines()[1:]
    assert [row.split()[0] for row in shown] == ["train.py:1", "train.py:2", "train.py:20", "and"]
    assert "aten::mm  2x8, 8" in text and "Waits and allocations" not in text


def test_a_line_that_stalls_is_not_crowded_out_by_small_ones(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        for line in range(1, 9):
            s.operation(f"k{line}", line * 10 * MS, (10 - line) * MS, stack_id=s.stack(at(line)))
        s.sample(82 * MS, 500 * MS, at(20))
        s.operation("last", 582 * MS, US, stack_id=s.stack(at(9)))
    shown = report_of(tmp_path / "s.sqlite").split("\nLines\n")[1].splitlines()[1:6]
    assert [row.split()[0] for row in shown] == [f"train.py:{n}" for n in (1, 2, 3, 4, 20)]


def test_a_brief_report_lists_a_product_once(tmp_path):
    path = training(tmp_path / "s.sqlite")
    assert "\nMatrix products\n" in report_of(path) and "\nRoofline\n" not in report_of(path)
    assert "\nRoofline\n" in warpline("report", path, "--rows", "50").stdout


def test_a_brief_report_leaves_out_what_is_trivial_or_said_already(tmp_path):
    with session(tmp_path / "s.sqlite", source="recorded") as s:
        stack_id = s.stack(at(1), operator="aten::mm")
        for i, name in enumerate(["gemm", "softmax", "reduce_kernel", "elementwise_kernel"]):
            s.operation(name, (i + 1) * 10 * MS, 10 * MS, stack_id=stack_id)
        s.copy(50 * MS, US, 4, "DtoH", stack_id=stack_id)
        s.range("zero_grad", 50 * MS, US)
    brief = report_of(tmp_path / "s.sqlite")
    whole = warpline("report", tmp_path / "s.sqlite", "--rows", "50").stdout
    for title in ("Kinds of work", "Copies and memsets", "Ranges"):
        assert f"\n{title}\n" in whole and f"\n{title}\n" not in brief


@pytest.mark.parametrize(("operator", "is_advised"), [("aten::mm", False), ("mylib::op", True)])
def test_only_a_kernel_that_the_user_can_change_is_sent_to_ncu(tmp_path, operator, is_advised):
    with session(tmp_path / "s.sqlite", source="recorded") as s:
        s.operation("k", MS, MS, stack_id=s.stack(at(1), operator=operator))
    assert ("Coalescing is unavailable" in report_of(tmp_path / "s.sqlite")) == is_advised


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["python", "my runs/it's a.py", "x"], "it's a.py"),
        (["/opt/my env/python3", "-X", "dev", "-uW", "ignore", "-Wd", "a.py"], "a.py"),
        (["python", "-um", "pkg.train"], "pkg.train"),
        (["python", "-mpkg", "x"], "pkg"),
        (["python", "-uc", "import a"], "python"),
    ],
)
def test_the_verdict_names_the_script(tmp_path, arguments, name):
    with session(tmp_path / "s.sqlite", command=" ".join(arguments)) as s:
        for position, text in enumerate(arguments):
            s.add("command_arguments", position=position, text=text)
        s.operation("k", MS, MS)
    assert report_of(tmp_path / "s.sqlite").startswith(f"{name} on Test GPU")


def test_the_report_has_the_lines_of_a_package_that_does_the_work(tmp_path):
    places(tmp_path, [MAIN, LLAMA, LINEAR])
    text = report_of(tmp_path / "s.sqlite")
    assert "train.py:40 (<module>)" in text and "modeling_llama.py:310 (forward)" in text
