"""Findings name the Python code that is to blame, in its framework's terms."""

import pytest
from harness import warpline_sql
from synthetic import (
    ALLOCATE,
    MS,
    PENDING,
    SYNC,
    US,
    session,
)
from training_loop import LLAMA, MAIN, PREPARE, SITE, at, rows_of, training

pytestmark = pytest.mark.address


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
