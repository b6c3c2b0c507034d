"""For each line on standard input, prints what a launch costs under 40 Python frames.

Usage: launch_cost.py FILES

Each frame has a function of its own, with ten lines before its call. They take turns among FILES.
"""

import ctypes
import sys

import driver

FRAMES, LAUNCHES = 40, 300
FOLDER = "/home/user/.venv/lib/python3.12/site-packages/framework/nn/modules"

time_launches = ctypes.CDLL("libpython_caller.so").time_launches
time_launches.restype = ctypes.c_double
call = lambda: time_launches(driver.kernel, LAUNCHES)  # noqa: E731
files = [f"{FOLDER}/layer_{number}.py" for number in range(int(sys.argv[1]))]
for depth in range(FRAMES - 2):
    names, body = {"call": call}, "    size = len(range(3)) + 1\n" * 10
    source = f"def forward_of_layer_{depth}():\n{body}    return call()"
    exec(compile(source, files[depth % len(files)], "exec"), names)
    call = names[f"forward_of_layer_{depth}"]

driver.start()
for _ in sys.stdin:
    cost_ns = call()
    driver.cuda.cuCtxSynchronize()
    print(cost_ns, flush=True)
