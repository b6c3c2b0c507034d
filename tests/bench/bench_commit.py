"""How long after it finishes on the device an operation can be read from the file."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench import PRELOAD, PROGRAMS, SIMULATOR, figure, finish, query

NEW = "SELECT min(end_ns) AS first, max(end_ns) AS last FROM profiling_data WHERE end_ns > ?"


def worst_delay_s(launches, kernel_ns):
    with tempfile.TemporaryDirectory() as out:
        variables = {"LD_LIBRARY_PATH": SIMULATOR, "LD_PRELOAD": PRELOAD, "WARPLINE_OUTPUT": out}
        program = subprocess.Popen(
            [PROGRAMS / "workloads", "steady", str(launches), str(kernel_ns)],
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
        )
        seen_ns = worst_ns = 0
        while program.poll() is None:
            time.sleep(0.02)
            for session in Path(out).glob("*.sqlite"):
                (new,) = query(session, NEW, seen_ns)
                if new["first"]:
                    worst_ns, seen_ns = max(worst_ns, time.time_ns() - new["first"]), new["last"]
        assert program.returncode == 0 and seen_ns
    return worst_ns / 1e9


figure("finish to commit, worst: 1 ms kernels", worst_delay_s(4000, 10**6), "s", at_most=1)
figure("finish to commit, worst: 3 s kernels", worst_delay_s(3, 3 * 10**9), "s", at_most=1)
finish()
