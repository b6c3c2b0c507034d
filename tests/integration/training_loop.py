"""A synthetic training loop with Python stacks, for the tests of lines and their findings."""

from harness import warpline_sql
from synthetic import (
    BLOCKING,
    MS,
    SYNC,
    US,
    session,
)

SITE = "/opt/env/lib/python3.12/site-packages"
LINEAR = f"{SITE}/torch/nn/modules/linear.py:134:forward"
LLAMA = f"{SITE}/transformers/models/llama/modeling_llama.py:310:forward"
MAIN = "/home/me/train.py:40:<module>"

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
