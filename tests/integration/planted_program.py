"""The program that a plan describes, run on the model's ranks.

A rank's code is a generator that yields at each collective, so that all ranks reach it together.
"""

from dataclasses import dataclass
from itertools import pairwise
from random import Random

from planted_machine import MAIN_STREAM, MULTIPROCESSORS, Rank, busy_us, meet
from planted_plan import COLLECTIVES, PROFILER_STEP

STREAMS = {"copy": 13, "branch": 17, "collective": 20, "background": 24}
LAYER_KERNELS = (
    ("aten::mm", "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_tn"),
    ("aten::cumsum", "void scan_rows<float, 8>(float*, float const*, int)"),
    ("aten::layer_norm", "void layer_norm_forward<float>(float*, float const*, float)"),
    ("aten::gelu", "triton_poi_fused_gelu_3"),
)
PINNED_BYTES_PER_US = 24_000
PAGEABLE_BYTES_PER_US = 8_000
DISPATCH_US = 8  # The framework's own time before a launch.
TRACER_SHARE = 0.04  # Of the steady steps' compute time.


@dataclass(frozen=True)
class Slowdown:
    """`size` is what the change adds, in units of a step's compute time."""

    kind: str | None = None
    size: float = 0
    rank: int = 0
    period: int = 0


class Program:
    """One rank's code. `size` is that of the fault, in units of a step's compute time."""

    def __init__(self, plan, rank, size, slowdown):
        self.plan = plan
        self.rank = rank
        self.fault_us = size * plan.compute_us
        self.slowdown = slowdown
        self.layer_us = 0.8 * plan.compute_us / plan.layers
        self.is_late = plan.slow_rank == rank.number
        self.is_warming = False
        self.start_us = 0
        self.step_ends_us = []

        self.scale = 1 + self.added("all kernels")
        if slowdown.rank == rank.number:
            self.scale += self.added("one rank")
        self.first_kernel_extra_us = self.added("one kernel") * plan.compute_us / plan.layers
        if self.is_late and plan.variant == "all kernels":
            self.scale += size
        if self.is_late and plan.variant == "one kernel":
            self.first_kernel_extra_us += self.fault_us / plan.layers

    def added(self, kind):
        return self.slowdown.size if self.slowdown.kind == kind else 0

    def has(self, fault):
        return self.plan.fault == fault and self.fault_us > 0

    def kernel(self, operator, name, duration_us, **options):
        plan, rank = self.plan, self.rank
        if self.is_warming and plan.warm_up == "slow steps":
            duration_us = 3 * duration_us + 3 * self.fault_us / plan.layers / len(plan.weights)
        with rank.range(plan.has_operators and operator, "cpu_op"):
            rank.work(DISPATCH_US)
            rank.launch(name, duration_us * self.scale, **options)

    def run(self):
        plan, rank = self.plan, self.rank
        if not plan.warm_steps:
            self.start_up()
        self.start_us = rank.now_us
        for step in range(plan.steps):
            rank.step = step
            self.is_warming = step < plan.warm_steps
            yield from self.step(step)
            self.step_ends_us.append(rank.free_us[MAIN_STREAM])
        rank.step = None
        rank.wait("cudaDeviceSynchronize")
        if self.added("after the loop"):
            for _ in range(4):
                rank.launch("export_weights", self.added("after the loop") * plan.compute_us / 4)
            rank.wait()

    def start_up(self):
        plan, rank = self.plan, self.rank
        if plan.warm_up is None:
            return
        rank.call("cudaMalloc", 900)
        rank.launch("fill_normal(float*, unsigned long)", 40)
        if plan.warm_up == "compile":
            with rank.range("_compile.compile_inner (dynamo_timed)"):
                rank.work(25 * plan.compute_us)
        if plan.warm_up == "autotune":
            for candidate in range(4):
                rank.work(2 * plan.compute_us)
                for _ in range(8):
                    rank.launch("clear_cache(int*)", 60)
                    rank.launch("triton_mm", plan.compute_us / 40, blocks=64 << candidate)
                rank.wait("cudaEventSynchronize")
        rank.wait()

    def step(self, step):
        """PyTorch's marker covers the whole loop body. A user's leaves out what surrounds it."""
        plan, rank = self.plan, self.rank
        name = plan.marker and plan.marker.format(step)
        is_whole = plan.marker == PROFILER_STEP
        is_fault_outside = "DataLoader" in (plan.variant or "") and not plan.is_mid_step
        with rank.range(is_whole and name):
            if is_fault_outside:
                self.fault()
            with rank.range(not is_whole and name):
                if self.is_warming and step == 0:
                    self.start_up()
                if step in plan.tracer_steps:
                    self.tracer_stall()
                if not plan.is_mid_step and not is_fault_outside:
                    self.fault()
                yield from self.model(step)
                self.wait_for_step()
            self.periodic_work(step)

    def model(self, step):
        plan, rank = self.plan, self.rank
        self.kernel("aten::embedding", "embed_tokens(float*, long const*)", 0.05 * plan.compute_us)
        if "background" in plan.side_streams and step == plan.warm_steps:
            rank.order(MAIN_STREAM, STREAMS["background"])
            duration_us = plan.background_steps * plan.compute_us
            rank.launch("compress_snapshot", duration_us, STREAMS["background"], MULTIPROCESSORS)
        if "copy" in plan.side_streams:
            rank.order(MAIN_STREAM, STREAMS["copy"])
            self.pinned_copy("Memcpy HtoD (Pinned -> Device)", 0.03 * plan.compute_us, "copy")
        for layer in range(plan.layers):
            with rank.range(plan.layer_range and plan.layer_range.format(layer)):
                yield from self.layer()
            if layer == 0 and plan.is_mid_step:
                self.fault()
        if self.added("host stall"):
            with rank.range("collect_metrics"):
                rank.work(self.added("host stall") * plan.compute_us)
        self.kernel("aten::nll_loss", "loss_and_gradient(float*)", 0.08 * plan.compute_us)
        for name in ("copy", "collective"):
            if name in plan.side_streams:
                rank.order(STREAMS[name], MAIN_STREAM)
        if self.has("exposed_communication") and "collective" in plan.side_streams:
            rank.order(MAIN_STREAM, STREAMS["collective"])
            yield self.collective(self.fault_us, STREAMS["collective"])
            rank.order(STREAMS["collective"], MAIN_STREAM)
        self.kernel("aten::_fused_adam_", "adam_update(float*, float*)", 0.07 * plan.compute_us)

    def layer(self):
        plan, rank = self.plan, self.rank
        if self.has("allocation"):
            rank.call("cudaMalloc", 0.6 * self.fault_us / plan.layers)
        if "branch" in plan.side_streams:
            rank.order(MAIN_STREAM, STREAMS["branch"])
            self.kernel("aten::mul", "gate_branch", 0.2 * self.layer_us, stream=STREAMS["branch"])
        for index in range(len(plan.weights)):
            self.layer_kernel(index)
            if self.has("sync"):
                rank.wait(plan.variant)
                rank.work(self.fault_us / plan.layers / len(plan.weights))
        if "branch" in plan.side_streams:
            rank.order(STREAMS["branch"], MAIN_STREAM)
        if self.has("allocation"):
            rank.wait("cudaFree", 0.4 * self.fault_us / plan.layers)
        if "collective" in plan.side_streams:
            rank.order(MAIN_STREAM, STREAMS["collective"])
            yield self.collective(0.04 * plan.compute_us, STREAMS["collective"])
        elif plan.ranks > 1:
            extra_us = self.fault_us / plan.layers if self.has("exposed_communication") else 0
            yield self.collective(10 + extra_us, MAIN_STREAM)

    def layer_kernel(self, index):
        weights = self.plan.weights
        extra_us = self.first_kernel_extra_us if index == 0 else 0
        self.kernel(*LAYER_KERNELS[index], self.layer_us * weights[index] / sum(weights) + extra_us)

    def collective(self, duration_us, stream):
        plan, details = self.plan, {}
        if plan.library in ("nccl", "metadata"):
            details = {
                "Collective name": "allreduce",
                "Group size": plan.ranks,
                "Process Group Name": "0",
                "Process Group Ranks": str(list(range(plan.ranks))),
            }
        self.rank.work(DISPATCH_US)
        return self.rank.collective(COLLECTIVES[plan.library], duration_us, stream, details)

    def pinned_copy(self, name, duration_us, side_stream=None):
        stream = STREAMS.get(side_stream, MAIN_STREAM)
        self.rank.copy(name, duration_us * PINNED_BYTES_PER_US, duration_us, stream)

    def read_scalar(self):
        self.rank.copy("Memcpy DtoH (Device -> Pinned)", 4, 2)
        self.rank.wait()

    def fault(self):
        """The faults that lie at one place in a step. The others are spread over its layers."""
        plan, rank = self.plan, self.rank
        if self.has("host_stall"):
            with rank.range(plan.variant):
                rank.work(self.fault_us)
        elif self.is_late and plan.variant == "host stall":
            with rank.range("read_shard"):
                rank.work(self.fault_us)
        elif self.has("launch_bound"):
            for index in range(round(self.fault_us / 60)):
                rank.work(45)
                self.kernel("aten::add", f"void pointwise<{index % 3}>(float*)", 3)
        elif self.has("pageable_copy"):
            rank.copy(plan.variant, self.fault_us * PAGEABLE_BYTES_PER_US, self.fault_us)
            rank.wait()
        elif self.has("exposed_copy"):
            self.pinned_copy(plan.variant, self.fault_us)
        elif self.has("small_copies"):
            for _ in range(max(24, round(self.fault_us / 25))):
                rank.work(DISPATCH_US)
                if plan.variant == "cudaMemcpy":
                    rank.copy("Memcpy HtoD (Pageable -> Device)", 512, 2, call=plan.variant)
                else:
                    self.read_scalar()
        elif self.has("small_grid"):
            self.kernel("aten::cumsum", f"{plan.variant}(float*, int)", self.fault_us, blocks=4)

    def wait_for_step(self):
        if self.plan.step_wait == "item":
            self.read_scalar()
        elif self.plan.step_wait:
            self.rank.wait(self.plan.step_wait)
        elif self.is_warming:
            self.rank.wait()

    def periodic_work(self, step):
        plan, rank = self.plan, self.rank

        def is_due(period):
            count = step + 1 - plan.warm_steps
            return period and count > 0 and count % period == 0 and step + 1 < plan.steps

        if is_due(plan.period) and plan.periodic == "logging":
            self.kernel("aten::norm", "gradient_norm(float*)", 0.02 * plan.compute_us)
            self.read_scalar()
            rank.work(0.005 * plan.compute_us)
        elif is_due(plan.period):
            with rank.range(plan.marker and "evaluate"):
                for _ in range(3):
                    self.layer_kernel(0)
                    self.kernel("aten::argmax", "count_correct(long*)", 0.3 * plan.compute_us)
                self.read_scalar()
        if is_due(self.slowdown.period):
            duration_us = self.added("periodic work") * self.slowdown.period * plan.compute_us
            self.kernel("aten::lerp_", "average_weights(float*)", duration_us)

    def tracer_stall(self):
        plan, rank = self.plan, self.rank
        stall_us = TRACER_SHARE * plan.compute_us * plan.steady_steps / len(plan.tracer_steps)
        if plan.tracer == "in a call":
            rank.tracer_due_us = stall_us
        else:
            rank.now_us = rank.tracer_stall(stall_us) + 0.5


class Run:
    """A finished run of all ranks, and the truth about it."""

    def __init__(self, plan, jitter_seed, size, slowdown=None):
        self.plan = plan
        self.ranks = [
            Rank(number, Random(f"{jitter_seed}/{number}"), plan.jitter, plan.queue_depth)
            for number in range(plan.ranks)
        ]
        programs = [Program(plan, rank, size, slowdown or Slowdown()) for rank in self.ranks]
        for parts in zip(*(program.run() for program in programs), strict=True):
            meet(self.ranks, parts)
        self.edges_us = [[program.start_us, *program.step_ends_us] for program in programs]
        self.total_us = max(rank.now_us for rank in self.ranks)
        by_rank = ([end - start for start, end in pairwise(edges)] for edges in self.edges_us)
        self.steps_us = [sum(step) / plan.ranks for step in zip(*by_rank, strict=True)]

    def paces_us(self):
        """The mean steady step with the first one, which fills the queue, and without it."""
        steady = self.steps_us[self.plan.warm_steps :]
        return [sum(steps) / len(steps) for steps in (steady, steady[1:] or steady)]

    def idle_share(self):
        """That of the idlest rank, over the steady steps."""
        shares = []
        for rank, edges in zip(self.ranks, self.edges_us, strict=True):
            start_us, end_us = edges[self.plan.warm_steps], edges[-1]
            shares.append(1 - busy_us(rank.device, start_us, end_us) / (end_us - start_us))
        return max(shares)
