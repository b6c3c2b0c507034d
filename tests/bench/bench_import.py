"""Imports a generated 2 GB PyTorch trace, and exports the session, watching memory.

Usage: bench_import.py [GIGABYTES]
"""

import sys
import tempfile
from pathlib import Path

from bench import WARPLINE, figure, finish, measure, query

LAUNCHES_IN_STEP = 200
HEAD = '{"ph": "X", "cat": "%s", "name": "%s", "pid": %d, "tid": %d, "ts": %d.125, "dur": %d'
KERNEL_NAME = "void at::native::elementwise_kernel<128, %d, " + "at::native::Functor<float>, " * 6
SHAPE = '"grid": [%d, 1, 1], "block": [128, 1, 1], "registers per thread": 32, "shared memory": 0'


def host_events(launch):
    ts = 30 * launch
    if launch % LAUNCHES_IN_STEP == 0:
        name = f"ProfilerStep#{launch // LAUNCHES_IN_STEP}"
        yield HEAD % ("user_annotation", name, 9, 9, ts, 30 * LAUNCHES_IN_STEP) + "}"
    yield HEAD % ("user_annotation", f"layer {launch % 50}", 9, 9, ts, 25) + "}"
    yield HEAD % ("python_function", f"model.py({launch % 90 + 1}): forward", 9, 9, ts, 24) + "}"
    yield HEAD % ("cpu_op", "aten::mul", 9, 9, ts + 1, 20) + ', "args": {"Input Dims": [[8, 64]]}}'
    call = HEAD % ("cuda_runtime", "cudaLaunchKernel", 9, 9, ts + 2, 5)
    yield f'{call}, "args": {{"correlation": {launch + 1}}}}}'


def device_events(launch):
    head = HEAD % ("kernel", KERNEL_NAME % (launch % 300), 0, 7, 30 * launch + 10, 12)
    where = f'"device": 0, "stream": 7, "correlation": {launch + 1}'
    yield f'{head}, "args": {{{where}, {SHAPE % (launch % 7 + 1)}}}}}'


def write_trace(path, size_bytes):
    """Kernels come first and in reverse, so that nothing can be matched as it streams by."""
    sample = 10**6 + 1
    launches = size_bytes // sum(len(e) + 2 for e in (*host_events(sample), *device_events(sample)))
    with path.open("w") as file:
        file.write('{"traceEvents": [\n')
        file.writelines(f"{e},\n" for n in reversed(range(launches)) for e in device_events(n))
        file.writelines(f"{e},\n" for n in range(launches) for e in host_events(n))
        file.write("{}]}")
    return launches


def main():
    with tempfile.TemporaryDirectory() as work:
        trace = Path(work) / "trace.json"
        launches = write_trace(trace, int(float(sys.argv[1] if sys.argv[1:] else 2) * 1e9))
        size_mb = trace.stat().st_size / 1e6
        cost = measure(WARPLINE, "import", trace, "-o", work)
        trace.unlink()
        session = cost.stdout.strip()
        (row,) = query(session, "SELECT count(range_id) AS placed FROM operations")
        figure("import: size of the trace", size_mb, "MB")
        figure("import: kernels matched to call and range", row["placed"], at_least=launches)
        figure("import: rate", size_mb / cost.seconds, "MB/s")
        figure("import: peak memory", cost.peak_mb, "MB", at_most=200)
        for kind in ("perfetto", "csv", "prometheus"):
            cost = measure(WARPLINE, "export", session, "--format", kind, "-o", "/dev/null")
            figure(f"export {kind}: time for a million kernels", cost.seconds * 1e6 / launches, "s")
            figure(f"export {kind}: peak memory", cost.peak_mb, "MB", at_most=200)
    finish()


if __name__ == "__main__":
    main()
