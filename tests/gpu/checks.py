"""The checks of gpu-check, in the order in which they run: the quick and the basic first."""

import sys
from functools import partial
from importlib.util import find_spec

import judge
from machine import HERE, Failure, Skip, once

EXAMPLES = HERE.parents[1] / "examples"
VARIANTS = {
    "train": ("naive", "tuned"),
    "transpose": ("naive", "tiled"),
    "pipeline": ("pageable", "pinned"),
    "stencil": ("launches", "graph"),
}
FRAMEWORKS = ("torch", "triton", "cupy", "jax")

HARVESTED = {"query": 0, "elapsed": 0, "destroy": 0}
EVENT_CALLS = ("create", "query", "elapsed", "destroy")
UNHARMED = dict.fromkeys((*EVENT_CALLS, "end_capture"), 0)

# A probe's arguments, and the answers that the recorder relies on. With none, it avoids the case.
ASSUMPTIONS = {
    "negative_elapsed_time": {"result": 0, "is_negated": 1},
    "events_without_context": HARVESTED,
    "events_of_destroyed_stream": HARVESTED,
    "events_of_green_context": HARVESTED,
    f"events_during_capture relaxed other {','.join(EVENT_CALLS)}": UNHARMED,
    f"events_during_capture relaxed own {','.join(EVENT_CALLS)}": UNHARMED,
    **{f"events_during_capture default other {call}": {} for call in EVENT_CALLS},
    "legacy_query_during_capture": {"is_capturing": 906, "end_capture": 0},
    "unrecorded_event": {},
    "function_name_of_kernel": {"no_wrong_name": 1},
    "kernel_name_of_function": {"no_wrong_name": 1},
    "events_after_sticky_error": {"query_gives_it": 1},
    "dependent_launch": {},
}

# Launches, nanoseconds for each, and streams.
LOADS = {"launch-bound": (200_000, 0, 1), "device-bound": (20_000, 50_000, 1)}
OVERLAPPING = (100, 2_000_000, 2)
REPEATS = 3


def counts_on_simulator(machine, example, variant):
    program = machine.build / "examples" / example
    if not program.exists():
        raise Skip("the example was not built: that needs nvcc")
    run = machine.run(program, variant, record=[])
    plain = machine.run(program, variant)
    return judge.judge_counts(run.recorded(), run.simulated(), plain.output, run.output)


def counts(machine, *command, limit_s=40):
    """Both tools watch one process, since a library may choose other kernels in each run."""
    run = partial(machine.run, *command, limit_s=limit_s)
    try:
        plain = run()
    except Failure as failure:
        raise Skip(f"it fails without warpline too: {failure}") from None
    alone = run(record=[])
    if alone.output != plain.output or not alone.recorded():
        return judge.Verdict("failed", "under the recorder: other output, or no operations")
    both = run(record=[], trace=True)
    return judge.judge_counts(both.recorded(), both.traced(), plain.output, both.output)


def example_counts(machine, example, variant, runtime):
    program = machine.compile(EXAMPLES / f"{example}.cu", "-arch=native", "-cudart", runtime)
    return counts(machine, program, variant)


def cublas_counts(machine):
    return counts(machine, machine.compile(HERE / "cublas.c", "-lcublas"))


def framework_counts(machine, name):
    if not find_spec(name):
        raise Skip(f"{name} is not installed for {sys.executable}")
    return counts(machine, sys.executable, HERE / "frameworks.py", name, limit_s=60)


def assumption(machine, arguments):
    observed = machine.probe("assumptions", *arguments.split(), limit_s=15).observed
    return judge.judge_assumption(observed, ASSUMPTIONS[arguments])


def complete(machine, workload):
    run = machine.probe("workloads", workload, record=["--timing", "all"])
    return judge.judge_complete(run.recorded(), run.observed["operations"])


@once
def bias_runs(machine):
    """Separate runs, so that CUPTI's own cost is not in the brackets."""
    truth = machine.probe("workloads", "bias", trace=True).traced()
    return machine.probe("workloads", "bias", record=["--timing", "all"]).recorded(), truth


def bias(machine, kernel):
    return judge.judge_bias(kernel, *bias_runs(machine))


@once
def timed_runs(machine, load, mode, connections):
    """`mode` is plain, cupti, default or a timing mode."""
    record = {"plain": None, "cupti": None, "default": []}.get(mode, ["--timing", mode])
    options = {"record": record, "trace": mode == "cupti"}
    options["CUDA_DEVICE_MAX_CONNECTIONS"] = connections
    return [
        machine.probe("workloads", "stream_of_launches", *load, **options) for _ in range(REPEATS)
    ]


def slowdown(machine, load, mode, connections=8, most=None):
    plain, runs = (timed_runs(machine, load, each, connections) for each in ("plain", mode))
    last = runs[-1]
    if mode == "cupti":
        last.traced()
    else:
        exact = judge.judge_complete(last.recorded(), last.observed["operations"], False)
        if exact.status == "failed":
            return exact
    plain_ns, times_ns = ([run.observed["elapsed_ns"] for run in each] for each in (plain, runs))
    return judge.judge_slowdown(plain_ns, times_ns, most)


def needs_gpu(_machine):
    raise Skip("needs a GPU")


def hardware_checks():
    for arguments in ASSUMPTIONS:
        yield f"assumption: {arguments}", partial(assumption, arguments=arguments)
    for workload in ("capture", "reset", "exit_with_work_pending"):
        yield f"complete: {workload}", partial(complete, workload=workload)
    for kernel in (f"{on}_{us}" for on in ("idle", "busy") for us in (1, 10, 100, 1000)):
        yield f"bias: {kernel}", partial(bias, kernel=kernel)
    yield "counts: cuBLAS", cublas_counts
    for connections, mode, most in ((8, "all", 1.1), (1, "all", None), (1, "default", None)):
        check = partial(slowdown, load=OVERLAPPING, mode=mode, connections=connections, most=most)
        yield f"overlap: {connections} connections, {mode}", check
    for name, load in LOADS.items():
        for mode in ("off", "sampled", "all", "cupti"):
            yield f"slowdown: {name}, {mode}", partial(slowdown, load=load, mode=mode)
    for name in FRAMEWORKS:
        yield f"counts: {name}", partial(framework_counts, name=name)


def all_checks(has_gpu):
    """Pairs of a name and a function from a Machine to a Verdict."""
    for example, variants in VARIANTS.items():
        for variant, runtime in ((v, r) for v in variants for r in ("static", "shared")):
            if has_gpu:
                check = partial(example_counts, example=example, variant=variant, runtime=runtime)
            elif runtime == "shared":
                check = partial(counts_on_simulator, example=example, variant=variant)
            else:
                check = needs_gpu
            yield f"counts: {example} {variant}, {runtime} runtime", check
    for name, check in hardware_checks():
        yield name, check if has_gpu else needs_gpu
