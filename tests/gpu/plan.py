"""The checks of gpu-check in the order in which they run, and the time that each stage keeps."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import counts
import description
import estimates
import origins
import probes
import programs
import timing
from machine import TRACER, Machine
from outcome import Skip, Verdict
from programs import EXAMPLES, FRAMEWORKS, Subject
from toolkit import Target


@dataclass
class Check:
    """`targets` are compiled ahead. Only a check that `suits_simulator` means anything there."""

    name: str
    run: Callable[[], Verdict]
    targets: tuple[Target, ...] = ()
    suits_simulator: bool = False


@dataclass
class Stage:
    """Earlier stages must leave this one its `share` of the whole time. It may use more."""

    share: float
    checks: list[Check]


def targets_of(subject: Subject) -> tuple[Target, ...]:
    return tuple(word for word in subject.command if isinstance(word, Target))


def count_check(machine: Machine, title: str, subject: Subject, companions: tuple = ()) -> Check:
    run = partial(counts.counts, machine, subject, companions)
    return Check(f"counts: {title}", run, (TRACER, *targets_of(subject)))


def needs_gpu() -> Verdict:
    raise Skip("needs a GPU")


def example_checks(machine: Machine) -> Iterator[Check]:
    """Those with the usual runtime come first."""
    variants = [(name, variant) for name in EXAMPLES for variant in EXAMPLES[name]]
    for runtime in ("static", "shared") if machine.is_gpu else ("shared", "static"):
        for name, variant in variants:
            title = f"{name} {variant}, {runtime} runtime"
            check = Check(f"counts: {title}", needs_gpu)
            with suppress(Skip):
                check = count_check(
                    machine, title, programs.example(machine, name, variant, runtime)
                )
                check.suits_simulator = True
            yield check


def probe_checks(machine: Machine) -> Iterator[Check]:
    yield Check("doctor", partial(description.doctor, machine))
    for words, relied_on in probes.ASSUMPTIONS.items():
        run = partial(probes.ask, machine, words, relied_on)
        yield Check(f"assumption: {words.partition(' ')[2]}", run, probes.needs(words))
    for name, (words, connections) in probes.MEASUREMENTS.items():
        run = partial(probes.ask, machine, words, {}, connections)
        yield Check(f"measure: {name}", run, probes.needs(words))
    subject = programs.workload(machine, "stream_of_launches 100 10000 1 1")
    yield Check("oracle: CUPTI", partial(counts.oracle, machine, subject), (TRACER,))


def bias_checks(machine: Machine) -> Iterator[Check]:
    for kernel in timing.BIAS_KERNELS:
        yield Check(f"bias: {kernel}", partial(timing.bias, machine, kernel), (TRACER,))


def framework_checks(machine: Machine, is_chosen: Callable[[str], bool]) -> Iterator[Check]:
    subjects = {name: programs.framework(machine, name) for name in FRAMEWORKS}
    chosen = tuple(subject for name, subject in subjects.items() if is_chosen(f"counts: {name}"))
    for name, subject in subjects.items():
        yield count_check(machine, name, subject, chosen)


def origin_checks(machine: Machine) -> Iterator[Check]:
    for subject in origins.SUBJECTS:
        yield Check(f"origins: {subject}", partial(origins.compare, machine, subject))
    yield Check("origins: a graph's nodes", partial(origins.compare_nodes, machine))


def training_checks(machine: Machine) -> Iterator[Check]:
    for width, modes in timing.TRAININGS.items():
        for mode in modes:
            run = partial(timing.training_slowdown, machine, width, mode)
            yield Check(f"slowdown: a transformer of width {width}, {mode}", run)


def risky_path_checks(machine: Machine) -> Iterator[Check]:
    workload, path = partial(programs.workload, machine), partial(programs.runtime_path, machine)
    for title, subject in {
        "cuBLAS": programs.cublas(machine),
        "a full queue": workload("stream_of_launches 3000 50000 1 1"),
        "16 streams": workload("stream_of_launches 320 200000 16 1", WARPLINE_TIMING="all"),
        "32 streams": workload("stream_of_launches 320 200000 32 1", WARPLINE_TIMING="all"),
        "clusters": workload("clusters"),
        "cudaMallocAsync": path("malloc_async"),
        "per-thread streams": path("threads"),
        "NVTX": path("nvtx"),
    }.items():
        yield count_check(machine, title, subject)
    for title, subject, options in (
        ("capture", workload("capture"), {}),
        ("reset", workload("reset"), {}),
        ("exit_with_work_pending", workload("exit_with_work_pending"), {}),
        ("green context", workload("green_context"), {"must_be_timed": False}),
        ("a queue filled behind latches", workload("behind_latches"), {"must_be_timed": False}),
        ("reset through the runtime", path("reset"), {}),
        ("a very short program, 20 times", path("very_short"), {"repeats": 20}),
    ):
        run = partial(counts.complete, machine, subject, **options)
        yield Check(f"complete: {title}", run, targets_of(subject))


def cost_checks(machine: Machine) -> Iterator[Check]:
    for name, load in timing.LOADS.items():
        for mode in ("all", "sampled", "off", "cupti"):
            run = partial(timing.slowdown, machine, load, mode)
            yield Check(f"slowdown: {name}, {mode}", run, (TRACER,) if mode == "cupti" else ())
    yield Check("slowdown: stated cost with a full queue", partial(timing.stated_cost, machine))
    for connections, mode, most in ((8, "all", 1.1), (1, "all", None), (1, "default", None)):
        run = partial(timing.slowdown, machine, (100, 2_000_000, 2), mode, connections, most)
        yield Check(f"overlap: {connections} connections, {mode}", run)
    for streams in (16, 32):
        for mode, most in (("all", None), ("default", 1.1)):
            load = (25 * streams, 1_000_000, streams)
            run = partial(timing.slowdown, machine, load, mode, 8, most)
            yield Check(f"overlap: {streams} streams, {mode}", run)


def counter_checks(machine: Machine) -> Iterator[Check]:
    measure = partial(estimates.counters, machine)
    run = partial(measure, estimates.patterns(machine), len(estimates.LAUNCHES))
    yield Check("counters: patterns", run, (probes.PATTERNS,))
    for variant in EXAMPLES["transpose"]:
        subject = programs.example(machine, "transpose", variant, programs.usual_runtime(machine))
        run = partial(measure, subject, 2)
        yield Check(f"counters: transpose {variant}", run, targets_of(subject))


def stages(machine: Machine, only: list[str]) -> list[Stage]:
    """The checks whose names hold one of the texts in `only`, or all if it is empty."""

    def is_chosen(name: str) -> bool:
        return not only or any(text in name for text in only)

    first, *examples = example_checks(machine)
    variants = sum(map(len, EXAMPLES.values()))
    usual, others = examples[: variants - 1], examples[variants - 1 :]
    fixes = [Check(f"fix: {name}", partial(estimates.fix, machine, name)) for name in EXAMPLES]
    plan = (
        (0.10, probe_checks(machine)),
        (0.04, [first, *bias_checks(machine)]),
        (0.30, framework_checks(machine, is_chosen)),
        (0.04, origin_checks(machine)),
        (0.12, risky_path_checks(machine)),
        (0.07, cost_checks(machine)),
        (0.06, counter_checks(machine)),
        (0.05, [*usual, *fixes]),
        (0.10, training_checks(machine)),
        (0.00, others),
    )
    chosen = [Stage(share, [c for c in checks if is_chosen(c.name)]) for share, checks in plan]
    if not machine.is_gpu and not machine.is_rehearsal:
        for stage in chosen:
            for check in stage.checks:
                check.targets = tuple(each for each in check.targets if each != TRACER)
                if not check.suits_simulator:
                    check.run, check.targets = needs_gpu, ()
    return [stage for stage in chosen if stage.checks]
