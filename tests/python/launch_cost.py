"""For each line on standard input, prints what a launch costs under 40 Python frames.

Each frame has a function and a file of its own, with ten lines before its call.
"""

import ctypes
import sys

import driver

FRAMES, LAUNCHES = 40, 300
FOLDER = "/home/user/.venv/lib/python3.12/site-packages/framework/nn/modules"

time_launches = ctypes.CDLL("libpython_caller.so").time_launches
time_launches.restype = ctypes.c_double
call = lambda: time_launches(driver.kernel, LAUNCHES)  # noqa: E731
for depth in range(FRAMES - 2):
    names, body = {"call": call}, "    size = len(range(3)) + 1\n" * 10
    source = f"def forward_of_layer_{depth}():\n{body}    return call()"
    exec(compile(source, f"{FOLDER}/layer_{depth}.py", "exec"), names)
    call = names[f"forward_of_layer_{depth}"]

driver.start()
for _ in sys.stdin:
    cost_ns = call()
    driver.cuda.cuCtxSynchronize()
    print(cost_ns, flush=True)
