"""The programs that gpu-check records, and what is known of each without an oracle."""

import sys
from dataclasses import dataclass, replace

from evidence import HERE
from machine import ROOT, Machine, Program
from outcome import Skip
from toolkit import Target

# Each variant's launches of kernels and graphs, with the fault and repaired.
EXAMPLES = {
    "train": {"naive": 961, "tuned": 961},
    "transpose": {"naive": 51, "tiled": 51},
    "pipeline": {"pageable": 288, "pinned": 288},
    "stencil": {"launches": 4000, "graph": 100},
}


@dataclass(frozen=True)
class Subject(Program):
    """`launches` counts kernels and graphs. `range` is an NVTX path that some operation must have.

    `package` names the framework that it needs. Such programs spend most of their time on the
    host, so the runs whose times are not judged share the GPU.
    """

    launches: int | None = None
    has_ptx: bool = True
    range: str | None = None
    package: str | None = None


def example_target(example: str, runtime: str) -> Target:
    options = ("-O1", f"-cudart={runtime}")
    return Target(f"{example}-{runtime}", ROOT / "examples" / f"{example}.cu", options)


def example(machine: Machine, name: str, variant: str, runtime: str) -> Subject:
    program = example_target(name, runtime)
    if not machine.is_gpu:
        if runtime == "static":
            raise Skip("needs a GPU")
        if (machine.build / "examples" / name).exists():
            program = machine.build / "examples" / name
    title = f"{name} {variant} {runtime}"
    return Subject(title, (program, variant), "runtime", launches=EXAMPLES[name][variant])


def usual_runtime(machine: Machine) -> str:
    """nvcc's default is NVIDIA's runtime linked statically, which cannot run on the simulator."""
    return "static" if machine.is_gpu else "shared"


def runtime_path(machine: Machine, path: str) -> Subject:
    """One of the paths in runtime.cu."""
    stream = "per-thread" if path == "threads" else "legacy"
    options = (f"-cudart={usual_runtime(machine)}", f"--default-stream={stream}")
    target = Target(f"runtime-{stream}", HERE / "runtime.cu", options)
    nvtx_path = "outer/inner" if path == "nvtx" else None
    return Subject(f"runtime {path}", (target, path), "runtime", range=nvtx_path)


def cublas(machine: Machine) -> Subject:
    target = Target("cublas", HERE / "cublas.c", (f"-cudart={usual_runtime(machine)}",), "cublas")
    return Subject("cublas", (target,), "cublas", limit_s=30, has_ptx=False)


def workload(machine: Machine, words: str, **variables: int) -> Subject:
    """One of the scenarios in workloads.c."""
    return Subject(**vars(machine.probe(f"workloads {words}", family="driver", **variables)))


# A check's name: the package, the function in frameworks.py, and settings of PyTorch's allocator.
FRAMEWORKS = {
    "torch": ("torch", "torch", ""),
    "torch training": ("torch", "training", ""),
    "triton": ("triton", "triton", ""),
    "jax": ("jax", "jax", ""),
    "cupy": ("cupy", "cupy", ""),
    "torch cuDNN and cuFFT": ("torch", "cudnn_and_cufft", ""),
    "torch.compile": ("torch", "compile", ""),
    "torch one-rank NCCL": ("torch", "nccl", ""),
    "torch expandable segments": ("torch", "allocator", "expandable_segments:True"),
    "torch cudaMallocAsync": ("torch", "allocator", "backend:cudaMallocAsync"),
    "jax large function": ("jax", "large_jax", ""),
}


def torch_script(machine: Machine, script: str, *arguments: str) -> Subject:
    command = (sys.executable, HERE / f"{script}.py", *arguments)
    return replace(
        framework(machine, "torch"), name=" ".join((script, *arguments)), command=command
    )


def framework(machine: Machine, name: str) -> Subject:
    package, function, allocator = FRAMEWORKS[name]
    caches = ("TRITON", "TORCHINDUCTOR", "CUPY", "JAX_COMPILATION")
    variables = {f"{cache}_CACHE_DIR": str(machine.folder / cache.lower()) for cache in caches} | {
        "PYTHONFAULTHANDLER": "1",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "TORCHINDUCTOR_COMPILE_THREADS": "4",
        "OMP_NUM_THREADS": "2",
        "NCCL_SOCKET_IFNAME": "lo",
        **({"PYTORCH_CUDA_ALLOC_CONF": allocator} if allocator else {}),
    }
    return Subject(
        name,
        (sys.executable, HERE / "frameworks.py", function),
        package,
        tuple(variables.items()),
        limit_s=90,
        has_ptx=package == "triton",
        range="step/forward" if function == "training" else None,
        package=package,
    )
