"""Time is tied to the user's own line and to an operator, and adds up."""

import pytest
from harness import query, warpline, warpline_sql
from synthetic import (
    ALLOCATE,
    BLOCKING,
    IDLE_STREAM,
    MS,
    PAGEABLE,
    PENDING,
    SYNC,
    US,
    python_loop,
    session,
)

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


OPENS_OPERATOR = 1 << 11
STEPS = 10


def at(line):
    return f"/home/me/train.py:{line}:main"


def rows_of(path, sql, *options):
    return [tuple(row.values()) for row in warpline_sql(path, sql, *options)]


def training(path, stall=(), wait=None, **fields):
    """Steps of a 5 ms stall, a product, its backward, a kernel from nowhere and an `.item()`.

    `stall` lists the stall's (ms, frames), and `wait` is the stack of the last two calls."""
    with session(path, **fields) as s:
        sizes = {"m": 1000, "n": 1000, "k": 2000, "batch": 1, "flops": 4 * 10**9}
        product = s.add("library_signatures", library="cublas", function="gemm", **sizes)
        linear = s.stack(MAIN, at(10), LINEAR, operator="aten::linear", shapes="[[8, 8]]")
        backward = s.stack(
            MAIN, at(11), forward=(MAIN, at(10)), operator="MmBackward0", is_backward=1
        )
        item = s.stack(*(wait or {}).get("frames", [MAIN, at(12)]), operator=operator_of(wait))
        for step in range(STEPS):
            t = step * 10 * MS
            s.range(f"step {step}", t, 10 * MS)
            sampled = t + 100 * US
            for ms, frames in stall:
                s.sample(sampled, int(ms * 0.96 * MS), *frames)
                sampled += int(ms * 0.96 * MS)
            t += 5 * MS
            call = s.add("library_invocations", signature_id=product)
            more = {"stack_id": linear, "library_call_id": call}
            s.operation("gemm", t, MS, (t - US, US), flags=OPENS_OPERATOR, **more)
            s.operation("split_k", t + MS, MS, (t, US), **more)
            s.operation("gemm_nt", t + 2 * MS, 2 * MS, (t + US, US), stack_id=backward)
            s.operation("other", t + 4 * MS, 490 * US, (t + 2 * US, US))
            copy = {"call": (t + 3 * US, 4497 * US), "flags": BLOCKING, "stack_id": item}
            s.copy(t + 4490 * US, 10 * US, 4, "DtoH", **copy)
            s.call("cudaStreamSynchronize", SYNC, t + 4501 * US, 400 * US, stack_id=item)
    return path


def operator_of(wait):
    return wait.get("operator") if wait else "aten::item"


PREPARE = [
    (3, [MAIN, at(9), "/home/me/data.py:20:prepare"]),
    (2, [MAIN, at(9), "/home/me/data.py:21:prepare", f"{SITE}/numpy/core/numeric.py:5:roll"]),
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


def finding(path, rule):
    sql = f"SELECT * FROM findings WHERE rule = '{rule}' ORDER BY rank"
    return warpline_sql(path, sql)


LOADER = f"{SITE}/torch/utils/data/dataloader.py"
FETCH = [f"{LOADER}:7:__next__", f"{SITE}/torch/utils/data/_utils/fetch.py:5:fetch"]
TOKENIZER = f"{SITE}/transformers/tokenization_utils_base.py"
STALLS = {
    "a function": (PREPARE, "data.py:20 (prepare in main)", "called from train.py:9 (main)"),
    "its helper": (
        [(4.5, [at(9), "d.py:2:batch", "d.py:7:decode"]), (0.5, [at(9), "d.py:3:batch"])],
        "d.py:7 (decode in batch in main)",
        "Move that host work",
    ),
    "the loop's own lines": (
        [(2, [at(5)]), (2, [at(6)]), (1, [at(7), "d.py:1:small"])],
        "train.py:5-7 (main)",
        "of that time is in train.py:5 (main)",
    ),
    "a package": (
        [(5, [at(9), f"{TOKENIZER}:1:__call__", f"{TOKENIZER}:80:pad"])],
        "train.py:9 (__call__ in main)",
        "100% of that time is in tokenization_utils_base.py:80 (pad)",
    ),
    "a loader": (
        [(4, [at(9), *FETCH, "d.py:22:__getitem__"]), (1, [at(9), *FETCH])],
        "train.py:9 (DataLoader.__next__ in main)",
        "is in d.py:22 (__getitem__). Load batches ahead in other processes",
    ),
    "its workers": (
        [
            (
                5,
                [
                    at(9),
                    f"{LOADER}:1:_MultiProcessingDataLoaderIter._get_data",
                    "threading.py:3:wait",
                ],
            )
        ],
        "train.py:9 (DataLoader.__next__ in main)",
        "raise num_workers",
    ),
    "their start": (
        [(5, [at(9), f"{LOADER}:1:_get_iterator"])],
        "train.py:9 (DataLoader.__iter__ in main)",
        "persistent_workers=True",
    ),
    "a recompile": (
        [(5, [at(10), f"{SITE}/torch/_dynamo/convert_frame.py:9:_compile"])],
        "train.py:10 (torch.compile in main)",
        "TORCH_LOGS=recompiles",
    ),
}


@pytest.mark.parametrize("case", STALLS)
def test_a_stall_is_named_after_the_code_that_accounts_for_it(tmp_path, case):
    stall, location, text = STALLS[case]
    (found,) = finding(training(tmp_path / "s.sqlite", stall), "host_stall")
    assert found["location"] == location
    assert text in f"{found['evidence']} {found['recommendation']}"
    assert "idles 5.09 ms a step" in found["evidence"]


def test_two_functions_that_stall_are_two_findings(tmp_path):
    stall = [(3, [at(9), "d.py:2:load"]), (2, [at(13), "d.py:8:log"])]
    found = finding(training(tmp_path / "s.sqlite", stall), "host_stall")
    assert [f["location"] for f in found] == ["d.py:2 (load in main)", "d.py:8 (log in main)"]


def test_another_threads_samples_do_not_explain_a_stall(tmp_path):
    with session(tmp_path / "s.sqlite", pid=1) as s:
        s.sample(0, 100 * MS, "server.py:3:listen", thread=2)
        for t in range(0, 100 * MS, 10 * MS):
            s.sample(t + MS, 9 * MS, at(9), "d.py:2:load")
            s.operation("k", t + 10 * MS, MS, stack_id=s.stack(at(10)))
    found = finding(tmp_path / "s.sqlite", "host_stall")
    assert [f["location"] for f in found] == ["d.py:2 (load in main)"]


@pytest.mark.parametrize(
    ("wait", "location", "advice"),
    [
        (None, "train.py:12 (aten::item in main)", ".item(), float()"),
        ({"operator": "aten::to"}, "train.py:12 (aten::to in main)", ".cpu()"),
        ({"operator": "aten::nonzero"}, "train.py:12 (aten::nonzero in main)", "torch.nonzero"),
        (
            {"operator": "aten::is_nonzero", "frames": [MAIN, LLAMA]},
            "modeling_llama.py:310 (aten::is_nonzero) from train.py:40",
            "Python condition",
        ),
        (
            {
                "operator": "aten::item",
                "frames": [at(3), f"{SITE}/torch/amp/grad_scaler.py:4:step"],
            },
            "train.py:3 (aten::item in main)",
            "GradScaler",
        ),
        (
            {"frames": [at(3), f"{SITE}/cupy/_core/core.py:4:get"]},
            "train.py:3 (main)",
            "Keep results on the device and read them less often, or launch",
        ),
    ],
)
def test_a_wait_is_put_in_the_terms_of_its_framework(tmp_path, wait, location, advice):
    (found,) = finding(training(tmp_path / "s.sqlite", wait=wait), "sync")
    assert found["location"] == location and advice in found["recommendation"]


def launch_bound(path, stacks):
    with session(path) as s:
        for i in range(400):
            frames, operator = stacks[i % len(stacks)]
            s.operation(
                "k", (i + 1) * 30 * US, 3 * US, stack_id=s.stack(*frames, operator=operator)
            )
    (found,) = finding(path, "launch_bound")
    return found


ADAM = f"{SITE}/torch/optim/adam.py:1:Adam.step"


def test_launches_from_all_over_a_model_are_placed_where_the_lines_part(tmp_path):
    forward = [([MAIN, at(10), f"net.py:{line}:forward"], "aten::add") for line in range(1, 7)]
    found = launch_bound(
        tmp_path / "a.sqlite", forward + [([MAIN, at(14), ADAM], "aten::mul_")] * 4
    )
    assert found["location"] == "train.py:10-14 (main)"
    assert "in train.py:10 (main), and" in found["evidence"]
    assert "in train.py:14 (Optimizer.step in main)" in found["evidence"]
    assert "of it comes before aten::add" in found["evidence"]
    assert "torch.compile" in found["recommendation"]
    assert launch_bound(tmp_path / "b.sqlite", forward)["location"] == "net.py:1-6 (forward)"


def test_launch_advice_follows_who_launches(tmp_path):
    optimizer = [([at(14), ADAM], operator) for operator in ("aten::mul_", "aten::sqrt")]
    found = launch_bound(tmp_path / "a.sqlite", optimizer)
    assert found["location"] == "train.py:14 (main)" and "fused=True" in found["recommendation"]
    found = launch_bound(tmp_path / "b.sqlite", [([at(3), f"{SITE}/jax/_src/pjit.py:1:f"], None)])
    assert found["location"] == "train.py:3 (main)" and "torch" not in found["recommendation"]


@pytest.mark.parametrize(("every", "is_named"), [(4, True), (40, False)])
def test_frequent_waits_come_before_a_graph(tmp_path, every, is_named):
    with session(tmp_path / "s.sqlite") as s:
        item = s.stack(at(10), "clip.py:3:norm", operator="aten::item")
        for i in range(400):
            t = (i + 1) * 30 * US
            s.operation("k", t, 3 * US, stack_id=s.stack(at(10), operator="aten::norm"))
            if i % every == 0:
                s.call("cudaStreamSynchronize", SYNC, t + 10 * US, US, stack_id=item)
    (found,) = finding(tmp_path / "s.sqlite", "launch_bound")
    assert ("100 waits in clip.py:3 (aten::item in norm)" in found["evidence"]) == is_named
    assert (".item()" in found["recommendation"]) == is_named
    assert ("torch.compile" in found["recommendation"]) != is_named


def test_emptying_the_cache_is_named(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        stack_id = s.stack(at(20), f"{SITE}/torch/cuda/memory.py:9:empty_cache")
        for t in range(MS, 20 * MS, MS):
            s.operation("k", t, 200 * US, stack_id=s.stack(at(10)))
            s.call("cudaFree", ALLOCATE, t + 200 * US, 790 * US, stack_id=stack_id)
    (found,) = finding(tmp_path / "s.sqlite", "allocation")
    assert found["location"] == "train.py:20 (main)"
    assert "Remove torch.cuda.empty_cache()" in found["recommendation"]


def test_a_line_that_allocates_in_several_operators_is_one_finding(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        for i in range(1, 21):
            stack_id = s.stack(at(10), operator=("aten::conv2d", "aten::relu")[i % 2])
            s.operation("k", i * MS, 200 * US, stack_id=stack_id)
            s.call("cudaMalloc", ALLOCATE, i * MS + 200 * US, 790 * US, stack_id=stack_id)
    (found,) = finding(tmp_path / "s.sqlite", "allocation")
    assert found["location"] == "train.py:10 (main)"
    assert "expandable_segments" in found["recommendation"]


def test_a_failure_and_a_hang_show_their_python_lines(tmp_path):
    with session(tmp_path / "s.sqlite", source="recorded", clean_exit=0, end_ns=60_000 * MS) as s:
        s.add("results", code=2, name="CUDA_ERROR_OUT_OF_MEMORY")
        s.call("cuMemAlloc", ALLOCATE, 0, US, 2, stack_id=s.stack(at(5), operator="aten::ones"))
        stuck = s.stack(at(6), operator="aten::mm")
        s.operation("gemm", None, None, call=(MS, US), flags=PENDING, stack_id=stuck)
        waiting = {"stack_id": s.stack(at(7), operator="aten::item"), "start_ns": 2 * MS}
        s.add("open_calls", thread=1, api_id=s.name("cuStreamSynchronize"), **waiting)
    (error,), (hang,) = (finding(tmp_path / "s.sqlite", rule) for rule in ("error", "hang"))
    assert error["location"] == "train.py:5 (aten::ones in main)"
    assert "from train.py:6 (aten::mm in main)" in hang["evidence"]
    assert "at train.py:7 (aten::item in main)" in hang["evidence"]


def test_a_loader_whose_samples_cover_part_of_its_range_is_one_finding(tmp_path):
    with session(tmp_path / "s.sqlite") as s:
        for t in range(0, 100 * MS, 10 * MS):
            s.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", t + MS, 9 * MS)
            s.sample(t + MS, 3 * MS, at(9), *FETCH, "d.py:22:__getitem__")
            s.operation("k", t + 10 * MS, MS, stack_id=s.stack(at(10)))
    (found,) = finding(tmp_path / "s.sqlite", "host_stall")
    assert found["location"] == "train.py:9 (DataLoader.__next__ in main)"
    assert "__getitem__" not in found["evidence"]


def test_short_stalls_that_the_sampler_missed_go_where_their_like_went(tmp_path):
    with session(tmp_path / "s.sqlite", source="recorded") as s:
        for i in range(1, 41):
            s.operation("k", i * 2 * MS, 500 * US, stack_id=s.stack(at(10)))
            if i % 3 == 0:
                s.sample(i * 2 * MS + 500 * US, 600 * US, at(9), "d.py:2:load")
    (found,) = finding(tmp_path / "s.sqlite", "host_stall")
    assert found["location"] == "d.py:2 (load in main)"
    idle = dict(rows_of(tmp_path / "s.sqlite", "SELECT line, idle_ns FROM line_time"))
    assert idle[2] == pytest.approx(39 * 1500 * US, rel=0.01)
