"""What a step is, and which steps the verdict rests on."""

import json
from functools import partial

import pytest
from harness import warpline, warpline_sql
from synthetic import GRAPH, MS, SYNC, US, session

LOST, PROFILER = 5, 6


class Host:
    """A thread that launches into streams, whose kernels start as soon as they can."""

    def __init__(self, writer):
        self.s, self.now, self.free = writer, 0, {}

    def launch(self, name, duration, stream=1, is_lost=False, **more):
        start = max(self.now + 3 * US, self.free.get(stream, 0))
        if is_lost:
            self.s.call("cudaLaunchKernel", LOST, self.now, 2 * US)
        else:
            self.s.operation(name, start, duration, (self.now, 2 * US), stream=stream, **more)
        self.now += 2 * US
        self.free[stream] = start + duration

    def wait(self, stream=1):
        end = max(self.now, self.free[stream])
        self.s.call("cudaStreamSynchronize", SYNC, self.now, end - self.now)
        self.now = end

    def within(self, path, action, *arguments):
        start = self.now
        action(*arguments)
        if path:
            self.s.range(path, start, self.now - start)

    def work(self, duration):
        self.now += duration

    def model(self, layers=1, layer=None, **more):
        """10 ms of kernels."""
        self.launch("embed", MS, **more)
        for i in range(layers):
            self.within(layer and layer.format(i), self.layer, 8 * MS // layers, more)
        self.launch("head", MS, **more)

    def layer(self, duration, more):
        self.launch("attention", duration // 2, **more)
        self.launch("mlp", duration // 2, **more)


def run(tmp_path, body, steps=10, marker="step {}", before=None, **fields):
    """The report on a loop. `body` takes the host and the step's number."""
    with session(tmp_path / "s.sqlite", **fields) as s:
        host = Host(s)
        if before:
            before(host)
        for step in range(steps):
            host.within(marker and marker.format(step), body, host, step)
    (report,) = json.loads(warpline("report", tmp_path, "-f", "json").stdout)["reports"]
    return report | report["session_summary"][0]


def assert_steps(report, count, step_ms):
    assert (report["steps"], report["step_ns"]) == (count, pytest.approx(step_ms * MS, rel=0.01))


def stalled(host, _):
    host.work(30 * MS)
    host.model(layers=4)
    host.wait()


def busy(host, _):
    host.model(layers=4)
    host.wait()


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_the_idle_time_before_a_steps_work_belongs_to_it(tmp_path, steps):
    report = run(tmp_path, stalled, steps)
    assert_steps(report, steps, 40)
    assert report["busy_share"] == pytest.approx(0.25, abs=0.001)
    assert report["breakdown"] == ["Each step: compute 10.0 ms, idle 30.0 ms (host stalls 30.0 ms)"]
    (device,) = warpline_sql(tmp_path, "SELECT idle_ns FROM device_time")
    assert device["idle_ns"] == pytest.approx((steps - 1) * 30 * MS, rel=0.001)
    (gaps,) = warpline_sql(tmp_path, report["findings"][0]["query"])
    assert gaps["gaps"] == steps


def test_a_first_step_that_lacks_the_idle_time_before_it_is_not_steady(tmp_path):
    report = run(tmp_path, stalled, marker=None)
    assert_steps(report, 9, 40)


@pytest.mark.parametrize("background_ms", [15, 95, 1000])
@pytest.mark.parametrize(("body", "step_ms"), [(busy, 10), (stalled, 40)])
def test_a_kernel_beside_the_loop_moves_no_step(tmp_path, background_ms, body, step_ms):
    def step(host, number):
        if number == 0:
            host.launch("background", background_ms * MS, stream=2)
        body(host, number)

    report = run(tmp_path, step)
    lengths = [row["duration_ns"] for row in warpline_sql(tmp_path, "SELECT * FROM steps")]
    assert lengths == pytest.approx([step_ms * MS] * 10, rel=0.01)
    assert report["busy_share"] <= 1


def test_steps_of_a_host_that_runs_ahead_last_as_long_as_the_device_takes(tmp_path):
    def step(host, _):
        host.work(3 * MS)
        host.model()

    report = run(tmp_path, step, steps=4)
    assert_steps(report, 3, 10)
    assert report["findings"] == []


@pytest.mark.parametrize("marker", ["step {}", None])
def test_periodic_work_stays_in_the_steady_state(tmp_path, marker):
    def step(host, number):
        host.model(layers=4)
        if number % 5 == 2:
            host.launch("evaluate", 50 * MS)
        host.wait()

    assert_steps(run(tmp_path, step, 30, marker), 30, 20)


def test_compiling_is_start_up_wherever_it_falls(tmp_path):
    def step(host, number):
        if number in (0, 12):
            host.work(900 * MS)
        host.launch("second shape" if number >= 12 else "first shape", 10 * MS)
        host.wait()

    report = run(tmp_path, step, 20)
    assert_steps(report, 18, 10)
    assert report["findings"] == []
    phases = [line.split(":")[0] for line in report["breakdown"]]
    assert phases == ["Each step", "Start-up, 910 ms", "Left out between the steps, 910 ms"]


@pytest.mark.parametrize("marker", ["step {}", "update", None])
def test_autotuning_is_start_up_however_much_of_the_run_it_is(tmp_path, marker):
    def tune(host):
        for name in ("embed", "attention", "mlp", "head"):
            host.work(100 * MS)
            for _ in range(100):
                host.launch("flush", 20 * US)
                host.launch(name, MS)
            host.wait()

    report = run(tmp_path, busy, 8, marker, before=tune)
    assert_steps(report, 8, 10)
    assert report["findings"] == []


@pytest.mark.parametrize(
    ("outer", "layer", "steps"),
    [
        ("ProfilerStep#3", "layer {}", 1),
        ("execute_context_1(8)_generation_0(0)", None, 1),
        ("train_step", "batch_norm", 1),
        ("forward", None, None),
        ("frame 0", None, None),
        (None, "TransformerBlock", None),
    ],
)
def test_layers_are_not_steps_where_a_range_says_otherwise(tmp_path, outer, layer, steps):
    path = layer and "/".join(filter(None, (outer, layer)))
    assert run(tmp_path, lambda host, _: host.model(16, path), 1, outer)["steps"] == steps


@pytest.mark.parametrize("inner", ["layer_{}", "encoder {}", "CCCL:cub::DeviceScan"])
def test_a_range_that_recurs_within_unmarked_steps_is_no_step(tmp_path, inner):
    def step(host, _):
        host.launch("embed", MS)
        for i in range(4):
            host.within(inner.format(i), host.launch, "scan", MS)
            host.launch("mix", 500 * US)
            host.launch("add", 500 * US)
        host.launch("head", MS)
        host.wait()

    assert_steps(run(tmp_path, step, marker=None), 10, 10)


def test_each_stall_has_its_own_place_figures_and_advice(tmp_path):
    loader = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"

    def step(host, _):
        host.within(loader, host.work, 20 * MS)
        host.model()
        host.wait()
        host.within("log", host.work, 10 * MS)

    first, second = run(tmp_path, step, marker=None)["findings"]
    assert (first["location"], second["location"]) == (loader, "log")
    assert (
        "idles 20.0 ms a step" in first["evidence"]
        and "raise num_workers" in first["recommendation"]
    )
    assert (
        "idles 10.0 ms a step" in second["evidence"]
        and "DataLoader" not in second["recommendation"]
    )


def test_steps_with_lost_records_are_left_out(tmp_path):
    def step(host, number):
        host.model(layers=4, is_lost=number in (3, 4))
        host.wait()

    report = run(tmp_path, step)
    assert_steps(report, 7, 10)
    assert "GPU-bound" in report["verdict"] and report["findings"] == []
    causes = warpline_sql(tmp_path, "SELECT cause, ns FROM idle_time WHERE ns > 1e6")
    assert causes == [{"cause": "unknown", "ns": pytest.approx(20 * MS, rel=0.01)}]


def test_a_stall_keeps_its_cause_up_to_a_lost_launch(tmp_path):
    def step(host, _):
        host.work(30 * MS)
        host.launch("prepare", MS, is_lost=True)
        host.model()
        host.wait()

    report = run(tmp_path, step)
    assert "host-bound" in report["verdict"]
    assert report["breakdown"][0].endswith("(host stalls 30.0 ms), not observed 1.00 ms")


def test_no_verdict_is_drawn_from_a_trace_that_lacks_most_of_the_work(tmp_path):
    def step(host, _):
        host.launch("graph", 9 * MS, is_lost=True)
        host.launch("sample", MS)
        host.wait()

    report = run(tmp_path, step)
    assert "may fill 90% of the time, so no verdict on speed" in report["verdict"]
    assert (report["findings"], report["busy_share"]) == ([], None)


def test_a_profilers_stalls_are_not_the_programs(tmp_path):
    def step(host, _):
        host.launch("first", MS)
        host.s.call("Activity Buffer Request", PROFILER, host.now, 6 * MS)
        host.work(6 * MS)
        host.launch("second", 4 * MS)
        host.wait()

    report = run(tmp_path, step)
    assert "held up by the profiler" in report["verdict"] and report["findings"] == []
    assert "idle 5.00 ms (profiler 5.00 ms)" in report["breakdown"][0]


@pytest.mark.parametrize(("own_us", "rules"), [(0, []), (8, ["launch_bound"])])
def test_the_recorders_cost_is_not_the_programs(tmp_path, own_us, rules):
    def step(host, _):
        for _ in range(50):
            host.work((8 + own_us) * US)
            host.launch("tiny", 3 * US)

    report = run(tmp_path, step, source="recorded", row_cost_ns=8 * US)
    assert [f["rule"] for f in report["findings"] if f["rule"] != "queued"] == rules


def test_figures_that_contradict_each_other_give_no_verdict(tmp_path):
    def step(host, _):
        host.work(10 * MS)
        host.launch("k", 0)

    report = run(tmp_path, step)
    assert report["verdict"].endswith("recorded as lasting 0 ns, so no verdict on speed")
    assert (report["findings"], report["busy_share"], report["step_ns"]) == ([], None, None)


def sampled_run(path, pause_ms):
    """A start-up, then 20 s of 10 ms steps that pause every second. Windows miss the pauses."""
    with session(path, source="recorded", timing_mode="sampled") as s:
        host = Host(s)
        for _ in range(5):
            host.launch("initialise", US)
            host.work(20 * MS)
        s.add("windows", start_ns=0, end_ns=host.now)
        host.work(2000 * MS)
        for second in range(20):
            begin, timed = host.now, 5 * (second % 3 == 0)
            for _ in range(timed):
                host.model(layers=4)
                host.wait()
            if timed:
                s.add("windows", start_ns=begin, end_ns=host.now - US)
            host.work((100 - timed) * 10 * MS)
            for name, calls in ("embed", 1), ("attention", 4), ("mlp", 4), ("head", 1):
                row = {"start_ns": begin, "end_ns": host.now, "calls": calls * (100 - timed)}
                row |= {"bytes": 0, "timed_bytes": 0, "timed_calls": 0}
                s.add("operation_rollups", activity_id=s.activity(name), **row)
            host.within("checkpoint", host.work, pause_ms * MS)
    (report,) = json.loads(warpline("report", path, "-f", "json").stdout)["reports"]
    return report | report["session_summary"][0]


def test_a_sampled_verdict_rests_on_the_steps_in_its_steady_windows(tmp_path):
    report = sampled_run(tmp_path / "s.sqlite", 0)
    assert "timed steps of 10.0 ms: GPU-bound" in report["verdict"] and report["findings"] == []


def test_pauses_between_the_windows_count(tmp_path):
    report = sampled_run(tmp_path / "s.sqlite", 1000)
    assert "timed steps of 20.0 ms: host-bound, the GPU is busy 50%" in report["verdict"]
    (finding,) = report["findings"]
    assert finding["location"] == "checkpoint" and "10.0 ms a step" in finding["evidence"]
    assert "up to about 10.0 ms a step (50%)" in warpline("report", tmp_path).stdout


def test_a_stall_keeps_its_place_in_a_range_that_is_nearly_always_open(tmp_path):
    def step(host, _):
        host.within("tokenize", host.work, 15 * MS)
        host.model()

    assert [f["location"] for f in run(tmp_path, step, marker=None)["findings"]] == ["tokenize"]


def test_layers_that_each_wait_are_no_steps(tmp_path):
    def step(host, _):
        host.launch("embed", MS)
        for _ in range(8):
            host.layer(MS, {})
            host.wait()
        host.launch("head", MS)

    assert_steps(run(tmp_path, step, marker=None), 10, 10)


def test_tokens_are_the_steps_of_many_requests(tmp_path):
    def request(host, _):
        host.launch("prefill", 10 * US)
        for _ in range(20):
            host.launch("graph", MS, kind=GRAPH)
            host.wait()

    assert_steps(run(tmp_path, request, 10, marker=None), 200, 1)


def test_tokens_are_the_steps_of_a_few_long_requests(tmp_path):
    def request(host, _):
        for kernel in range(8):
            for layer in range(kernel + 2):
                host.launch(f"prefill {kernel}", 10 * US)
                host.launch(f"between {layer % 2}", 10 * US)
                host.launch("norm", 10 * US)
                host.launch("add", 10 * US)
        for _ in range(100):
            host.model()
            host.wait()

    assert_steps(run(tmp_path, request, 3, marker=None), 300, 10)


def test_a_collective_beside_a_graph_is_not_exposed(tmp_path):
    def step(host, _):
        host.launch("graph", 10 * MS, kind=GRAPH)
        host.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 9 * MS, stream=2)
        host.wait()

    report = run(tmp_path, step)
    assert "GPU-bound" in report["verdict"]
    assert report["breakdown"][0].startswith("Each step: graphs 10.0 ms, idle")


def test_a_job_and_a_gate_draw_nothing_from_figures_that_fail(tmp_path):
    def step(host, _, duration):
        host.work(10 * MS)
        host.launch("k", duration)

    for rank, duration in enumerate((MS, 0)):
        (tmp_path / str(rank)).mkdir()
        body = partial(step, duration=duration)
        run(tmp_path / str(rank), body, rank=rank, world_size=2, session_id=f"s{rank}")
    report = warpline("report", tmp_path / "0", tmp_path / "1", "-f", "json").stdout
    assert "in rank 1, every operation is recorded as lasting 0 ns" in json.loads(report)["verdict"]
    gate = warpline("diff", tmp_path / "0", tmp_path / "1", "--max-slowdown=5%", status=3)
    assert "lasting 0 ns" in gate.stderr


def test_a_long_slow_phase_is_no_warm_up(tmp_path):
    report = run(tmp_path, lambda host, n: (stalled if n < 40 else busy)(host, n), 100)
    assert_steps(report, 100, 22)


@pytest.mark.parametrize("period", [3, None])
def test_compiling_that_recurs_and_a_checkpoint_are_stalls(tmp_path, period):
    def step(host, number):
        busy(host, number)
        if period and number % period == 1:
            host.within("pause", host.work, 200 * MS)
            host.launch(f"triton_{number}", US)
        elif not period and number == 15:
            host.launch("cast", US)
            host.within("pause", host.work, 200 * MS)

    assert run(tmp_path, step, 30)["findings"][0]["location"] == "pause"


def test_a_wait_for_a_lost_kernel_is_no_idle_time(tmp_path):
    def step(host, _):
        host.launch("side", 11 * MS, stream=2, is_lost=True)
        host.model(layers=40)
        host.wait(stream=2)

    report = run(tmp_path, step)
    assert report["findings"] == [] and "not observed 1.00 ms" in report["breakdown"][0]


@pytest.mark.parametrize("device", [0, 1])
def test_another_threads_launches_hide_no_stall(tmp_path, device):
    def poll(host):
        for start in range(0, 400 * MS, 500 * US):
            host.s.operation("ping", start + 3 * US, 2 * US, stream=9, device=device, thread=2)

    report = run(tmp_path, stalled, before=poll)
    assert "host-bound" in report["verdict"] and report["findings"][0]["rule"] == "host_stall"


def test_the_busiest_gpu_of_a_thread_sets_the_pace(tmp_path):
    def step(host, _):
        host.launch("half", 5 * MS, stream=2, device=1)
        host.model()
        host.wait()

    report = run(tmp_path, step)
    assert "GPU-bound" in report["verdict"] and "(the least 50%" in report["verdict"]
    assert report["findings"] == []


def test_a_filter_shortens_no_step(tmp_path):
    run(tmp_path, lambda host, _: host.model(layers=4))
    for option in "--until=34ms", "--since=34ms", "--kernel=head":
        sql = ("sql", tmp_path, "SELECT step_ns FROM session_summary", option, "-f", "json")
        assert json.loads(warpline(*sql).stdout)[0]["step_ns"] == pytest.approx(10 * MS, rel=0.01)


def update(host, tensors, name="Adam"):
    for tensor in range(tensors):
        host.launch(f"{name}_{tensor % 7}", 10 * US)


def training(host, _, has_ranges, passes=1, tensors=2, optimizers=1):
    for _ in range(passes):
        loader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
        host.within(has_ranges and loader, host.work, MS)
        host.model(layers=2)
    for optimizer in range(optimizers):
        host.launch(f"loss_{optimizer}", (1 + optimizer) * 100 * US)
        host.within(has_ranges and "Optimizer.step#Adam.step", update, host, tensors)
        host.within(has_ranges and "Optimizer.zero_grad#Adam.zero_grad", host.work, 10 * US)
    host.wait()


@pytest.mark.parametrize(
    ("kind", "marker"),
    [({"tensors": 70}, None), ({"passes": 4}, None), ({"optimizers": 2, "tensors": 70}, "train")],
)
def test_the_ranges_that_pytorch_opens_by_itself_move_no_step(tmp_path, kind, marker):
    def steps(has_ranges):
        body = partial(training, has_ranges=has_ranges, **kind)
        report = run(tmp_path, body, marker=marker, source="recorded")
        return report["steps"], report["step_ns"]

    assert steps(True) == steps(False)


@pytest.mark.parametrize("marker", [None, "train"])
def test_two_optimizers_do_not_double_the_steps_of_an_import(tmp_path, marker):
    body = partial(training, has_ranges=True, optimizers=2, tensors=70)
    assert_steps(run(tmp_path, body, marker=marker, source="kineto"), 10, 12.703)
