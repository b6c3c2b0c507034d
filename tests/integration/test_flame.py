"""Time by stack, as folded stacks and as a pprof profile."""

import gzip
import json
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest
from harness import WARPLINE, example, preload_list, warpline, warpline_sql
from synthetic import MS, SYNC, US, python_loop, session, training_loop

OUTSIDE = "[outside steady state]"
LINEAR = "<module> (train.py:30);forward (model.py:12);forward (linear.py:134)"


def folded(*words):
    """Read by the rules that flamegraph.pl, inferno and speedscope have between them."""
    stacks = Counter()
    for line in warpline("export", *words, "--format", "folded").stdout.splitlines():
        stack, ns = re.fullmatch(r"(?!# )(\S.*) (\d+)", line).groups()
        assert not re.search(r"\s([\d.]+)?$", stack), "a second count, or a space that is trimmed"
        stacks[stack] += int(ns)
    return stacks


def varint(stream):
    number = shift = 0
    for byte in stream:
        number |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return number
    return None


def packed(data):
    stream = iter(data)
    return list(iter(lambda: varint(stream), None))


def message(data):
    """The values of each field of a protobuf message, by its number."""
    fields, stream = defaultdict(list), iter(data)
    while key := varint(stream):
        value = varint(stream)
        fields[key >> 3].append(bytes(next(stream) for _ in range(value)) if key & 7 else value)
    return fields


def pprof(path):
    """For each sample type, the time of each stack of (function, file, line), outermost first."""
    profile = message(gzip.decompress(path.read_bytes()))
    texts = [text.decode() for text in profile[6]]
    assert texts[0] == ""
    functions = {f[1][0]: f for f in map(message, profile[5])}
    frames = {}
    for location in map(message, profile[4]):
        line = message(location[4][0])
        function = functions[line[1][0]]
        frames[location[1][0]] = (texts[function[2][0]], texts[sum(function[4])], line[2][0])
    types = [(texts[kind[1][0]], texts[kind[2][0]]) for kind in map(message, profile[1])]
    assert types == [("idle", "nanoseconds"), ("gpu", "nanoseconds")]
    found = {"idle": Counter(), "gpu": Counter()}
    for sample in map(message, profile[2]):
        stack = tuple(frames[number] for number in reversed(packed(sample[1][0])))
        for stacks, ns in zip(found.values(), packed(sample[2][0]), strict=True):
            stacks += {stack: ns}
    return found


def total(path, sql, *options):
    return sum(next(iter(row.values())) or 0 for row in warpline_sql(path, sql, *options))


@pytest.fixture
def loop(tmp_path):
    return python_loop(tmp_path / "loop.sqlite")


def test_a_stack_is_its_lines_without_plumbing_then_its_operator_and_kernel(loop):
    assert folded(loop) == {
        "<module> (train.py:29);aten::to;memcpy HtoD": 10 * MS,
        f"{LINEAR};aten::linear;gemm(float*)": 20 * MS,
        f"{LINEAR};[backward];AddmmBackward0;gemm(float*)": 25 * MS,
        "<module> (train.py:31);backward (_tensor.py:630);[backward];AccumulateGrad;add": 5 * MS,
    }


def test_idle_time_has_its_cause_and_then_the_stack_to_blame(loop, tmp_path):
    stall = "host_stall;<module> (train.py:28);prepare (data.py:5)"
    assert folded(loop, "--time", "idle").most_common(1) == [(stall, 9 * (4 * MS - US))]
    with session(tmp_path / "waits.sqlite") as s:
        s.operation("k", 0, MS)
        row = {"start_ns": 10 * US, "duration_ns": MS, "result": 0, "thread": 1}
        row |= {"stack_id": s.stack("/app/a.py:9:log", operator="aten::item")}
        s.add("calls", kind=SYNC, api_id=s.name("cudaStreamSynchronize"), **row)
        s.operation("k", 1300 * US, MS, call=(1200 * US, US), stack_id=s.stack("/app/a.py:3:f"))
    assert folded(tmp_path / "waits.sqlite", "--time", "idle") == {
        "sync;log (a.py:9);aten::item;cudaStreamSynchronize": 201 * US,
        "queued;f (a.py:3)": 99 * US,
    }


def test_a_stall_with_no_samples_is_in_the_ranges_of_its_own_thread(tmp_path):
    with session(tmp_path / "a.sqlite") as s:
        s.operation("k", 0, MS)
        s.operation("k", 11 * MS, MS, call=(11 * MS, 0))
        for path, start, length, thread in [
            ("step 1", 0, 10, 1),
            ("step 1/load", 2, 6, 1),
            ("step 1/load/decode", 3, 1, 1),
            ("another thread's", 0, 11, 2),
        ]:
            row = {"start_ns": start * MS, "duration_ns": length * MS, "thread": thread}
            s.add("ranges", kind=0, range_id=s.path(path), **row)
    assert folded(tmp_path, "--time", "idle") == {
        "host_stall": MS,
        "host_stall;step_1": 3 * MS,
        "host_stall;step_1;load": 5 * MS,
        "host_stall;step_1;load;decode": MS,
    }


def test_the_users_own_wrapper_is_no_plumbing(tmp_path):
    with session(tmp_path / "a.sqlite") as s:
        frames = [
            "/usr/lib/python3.12/threading.py:1030:_bootstrap",
            "/usr/lib/python3.12/threading.py:1010:Thread.run",
            "/app/pkg/__init__.py:3:wrapper",
            "/env/site-packages/torch/utils/_contextlib.py:120:decorate_context",
            "/env/site-packages/transformers/utils/generic.py:900:can_return.<locals>.wrapper",
            "/env/site-packages/transformers/llama.py:55:forward",
        ]
        s.operation("k", 0, MS, stack_id=s.stack(*frames))
    assert folded(tmp_path) == {"wrapper (pkg/__init__.py:3);forward (llama.py:55);k": MS}


def test_a_librarys_import_is_one_frame(tmp_path):
    with session(tmp_path / "a.sqlite") as s:
        frames = ["/app/a.py:1:<module>", "<frozen importlib._bootstrap>:1:_find_and_load"]
        frames += [f"/env/site-packages/torch/{name}.py:2:<module>" for name in ("b", "c")]
        s.operation("k", 0, MS, stack_id=s.stack(*frames))
    assert folded(tmp_path) == {"<module> (a.py:1);<module> (b.py:2);k": MS}


def test_ranges_stand_in_for_frames_and_steps_add_up(tmp_path):
    assert folded(training_loop(tmp_path / "a.sqlite")) == {
        "step N;memcpy HtoD": 10 * MS,
        "step N;forward;forward(float*)": 20 * MS,
        "step N;backward(float*)": 30 * MS,
    }


def test_a_cuda_program_has_its_own_frames_and_without_its_file_the_last(sim, tmp_path):
    program = shutil.copy(example("train"), tmp_path / "app")
    output = sim.run(WARPLINE, "run", program, "naive", LD_PRELOAD=preload_list()).output
    stacks = folded(output, "--kernel", "descend")
    (stack,) = stacks
    assert re.fullmatch(r"main \(train.cu:\d+\);step \(train.cu:\d+\);descend\(.*\)", stack)
    os.remove(program)
    (shorter,) = folded(output, "--kernel", "descend")
    assert shorter.endswith(stack.partition(";")[2]) and "main" not in shorter


@pytest.mark.parametrize(
    "options", [(), ("--since", "35ms"), ("--kernel", "gemm"), ("--range", "forward")]
)
def test_totals_are_those_of_the_sessions_under_any_filter(loop, tmp_path, options):
    python_loop(tmp_path / "second.sqlite", stall=MS)
    training_loop(tmp_path / "third.sqlite")
    gpu_ns = total(tmp_path, "SELECT sum(execution_time_ns) FROM profiling_data", *options)
    assert folded(tmp_path, *options).total() == gpu_ns > 0
    idle = folded(tmp_path, "--time", "idle", *options)
    steady_ns = sum(ns for stack, ns in idle.items() if not stack.startswith(OUTSIDE))
    assert steady_ns == total(tmp_path, "SELECT sum(ns) FROM steady_gaps", *options)


def test_idle_time_of_start_up_is_set_apart(tmp_path):
    path = python_loop(tmp_path / "a.sqlite", start_up=500 * MS)
    idle = folded(path, "--time", "idle")
    assert idle.most_common(1)[0][0] == f"{OUTSIDE};host_stall;<module> (train.py:8)"
    assert idle.total() == total(path, "SELECT idle_ns FROM device_time")


def test_operations_without_a_time_or_a_row_are_estimated_as_in_the_tables(tmp_path):
    with session(tmp_path / "a.sqlite", source="recorded", timing_mode="sampled") as s:
        stack = s.stack("/app/a.py:1:f")
        s.operation("k", 0, 2 * MS, stack_id=stack)
        s.operation("k", None, None, call=(3 * MS, US), stack_id=stack)
        row = {"calls": 5, "bytes": 0, "timed_bytes": 0, "timed_calls": 0}
        s.add("operation_rollups", activity_id=1, start_ns=4 * MS, end_ns=20 * MS, **row)
        row |= {"calls": 1, "timed_calls": 1, "total_ns": 7, "min_ns": 7, "max_ns": 7}
        row |= {"squared_deviations": 0, "histogram": bytes([7, 1])}
        s.add("operation_rollups", activity_id=s.activity("old"), start_ns=0, end_ns=MS, **row)
    assert folded(tmp_path) == {"f (a.py:1);k": 14 * MS, "[summarised];old": 7}


def test_odd_names_stay_one_frame_in_both_formats(tmp_path):
    names = {
        "a;b": r"a\x3bb",
        "two\nlines": r"two\x0alines",
        "sep\u2028arated": r"sep\xe2\x80\xa8arated",
        "# note": r"\x23 note",
        "## forward ##": "## forward ##",
        " padded ": r"\x20padded\x20",
        "graph 2": "graph_2",
        "größe 计算": "größe 计算",
        "": "[unnamed]",
    }
    with session(tmp_path / "a.sqlite") as s:
        for i, name in enumerate(names):
            s.operation(name, i * MS, 1 + i)
        s.operation("k", 20 * MS, MS, stack_id=s.stack("/my app/x;y.py:7:größe"))
    wanted = {text: 1 + i for i, text in enumerate(names.values())}
    assert folded(tmp_path) == wanted | {r"größe (x\x3by.py:7);k": MS}
    warpline("export", tmp_path, "-f", "pprof", "-o", tmp_path / "a.pb.gz")
    stacks = pprof(tmp_path / "a.pb.gz")["gpu"]
    assert stacks[("größe", "/my app/x;y.py", 7), ("k", "", 0)] == MS
    assert stacks[(("a;b", "", 0),)] == 1 and len(stacks) == len(names) + 1


def test_pprof_has_files_lines_and_both_times_and_can_be_written_again(loop, tmp_path):
    for _ in range(2):
        warpline("export", tmp_path, "--format", "pprof", "-o", tmp_path / "gpu.pb.gz")
    profile = pprof(tmp_path / "gpu.pb.gz")
    upload = (("<module>", "/app/train.py", 29), ("aten::to", "", 0), ("memcpy HtoD", "", 0))
    assert profile["gpu"][upload] == 10 * MS
    for kind, stacks in profile.items():
        assert sorted(stacks.values()) == sorted(folded(loop, "--time", kind).values())


def test_pprof_is_not_written_to_a_terminal_and_time_goes_with_folded(loop):
    done = warpline("export", loop, "--format", "csv", "--time", "idle", status=2)
    assert "--time goes with --format folded" in done.stderr
    terminal = os.openpty()
    command = [WARPLINE, "export", loop, "--format", "pprof"]
    done = subprocess.run(command, stdout=terminal[1], stderr=subprocess.PIPE, text=True)
    for descriptor in terminal:
        os.close(descriptor)
    assert done.returncode == 2 and "give -o FILE" in done.stderr


def test_a_session_with_no_times_gives_no_stacks_and_says_so(tmp_path):
    with session(tmp_path / "a.sqlite") as s:
        s.operation("k", None, None, call=(0, US))
    done = warpline("export", tmp_path, "--format", "folded")
    assert done.stdout == "" and "no operation was timed" in done.stderr


def test_perfetto_gives_an_operations_line_and_operator_and_names_threads(loop, tmp_path):
    warpline("export", loop, "--format", "perfetto", "-o", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    keys = ("called from", "operator", "input shapes", "backward")
    found = {tuple(map(e["args"].get, keys)) for e in events if e["name"] == "gemm(float*)"}
    assert found == {
        ("/app/model.py(12): forward", "aten::linear", "[[8, 4], [4, 4]]", None),
        ("/app/model.py(12): forward", "AddmmBackward0", None, 1),
    }
    names = [(e["tid"], e["args"]["name"]) for e in events if e["name"] == "thread_name"]
    assert (2, "thread 2 (pt_autograd_0)") in names
