"""Reads what a trace of torch.profiler says of each kernel's origin, apart from the importer."""

import re
from dataclasses import dataclass

ENGINE = "autograd::engine::evaluate_function: "
# The place of the left matrix among each product's inputs.
PRODUCTS = {"aten::mm": 0, "aten::bmm": 0, "aten::addmm": 1, "aten::baddbmm": 1}


@dataclass(frozen=True)
class Origin:
    """`product` is the batch, the shorter and longer sides of the result, and the inner size."""

    kernel: str
    operator: str | None
    function: str | None
    line: int | None
    product: tuple[int, int, int, int] | None = None


def around(events: list[dict], inner: dict, category: str) -> list[dict]:
    """Those of the category that are open on the thread when `inner` starts, outermost first."""
    found = (
        each
        for each in events
        if (each["cat"], each["tid"]) == (category, inner["tid"])
        and each["ts"] <= inner["ts"] <= each["ts"] + each["dur"]
    )
    return sorted(found, key=lambda each: (each["ts"], -each["dur"]))


def product_of(operators: list[dict]) -> tuple[int, int, int, int] | None:
    if not operators or operators[-1]["name"] not in PRODUCTS:
        return None
    first = PRODUCTS[operators[-1]["name"]]
    left, right = operators[-1]["args"]["Input Dims"][first : first + 2]
    return (left[0] if len(left) == 3 else 1, *sorted((left[-2], right[-1])), left[-1])


def forward_of(events: list[dict], node: dict) -> dict | None:
    """An operator that makes no node shares its number with the next that does."""
    number = node["args"].get("Sequence number")
    found = [
        each
        for each in events
        if each["name"].startswith("aten::")
        and not each["args"].get("Fwd thread id")
        and each["args"].get("Sequence number", -1) == number
    ]
    return max(found, key=lambda each: each["ts"], default=None)


def place_of(events: list[dict], event: dict, script: str) -> tuple[str | None, int | None]:
    """The script's innermost function, and the line after its `def`."""
    pattern = re.compile(rf"{re.escape(script)}\((\d+)\): (.*)")
    names = (pattern.search(each["name"]) for each in around(events, event, "python_function"))
    found = [name for name in names if name]
    return (found[-1][2], int(found[-1][1]) + 1) if found else (None, None)


def origins(trace: dict, script: str) -> list[Origin]:
    """In order of call. Backward work is placed at its forward operator, or else at `backward`."""
    events = [each for each in trace["traceEvents"] if each.get("ph") == "X"]
    calls = {
        each["args"]["correlation"]: each
        for each in events
        if each["cat"] in ("cuda_runtime", "cuda_driver")
    }
    kernels = [each for each in events if each["cat"] == "kernel"]
    found = []
    for kernel in sorted(kernels, key=lambda each: each["args"]["correlation"]):
        event = call = calls[kernel["args"]["correlation"]]
        operators = around(events, call, "cpu_op")
        if operators and operators[0]["name"].startswith(ENGINE):
            waiting = (each for each in events if "run_backward" in each["name"])
            event = forward_of(events, operators[0]) or next(waiting, call)
        name = operators[0]["name"].removeprefix(ENGINE) if operators else None
        place = place_of(events, event, script)
        found.append(Origin(kernel["name"], name, *place, product_of(operators)))
    return found
