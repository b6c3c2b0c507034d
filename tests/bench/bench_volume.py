"""Rate, disk and memory with a driver that costs nothing. The argument is the longest run."""

import sys
import tempfile
from pathlib import Path

from bench import figure, finish, query, simulate

RATE = 330_000


def record(operations, **variables):
    with tempfile.TemporaryDirectory() as out:
        run = simulate("workloads", "paced", operations, RATE, output=out, **variables)
        (session,) = Path(out).glob("*.sqlite")
        (counts,) = query(session, "SELECT * FROM sessions")
        assert counts["operations_seen"] == operations, counts
        return run, counts, session.stat().st_size


longest = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000_000
bare_mb = simulate("workloads", "paced", 1000, RATE).peak_mb
for operations in (1_000_000, longest):
    run, counts, size_bytes = record(operations)
    label = f"{operations // 10**6} million operations"
    figure(f"{label}: rate", int(run.stdout), "/s", at_least=300_000)
    figure(f"{label}: dropped", counts["operations_dropped"], at_most=0)
    figure(f"{label}: dropped or untimed", operations - counts["operations_timed"], at_most=0)
    figure(f"{label}: disk an operation", size_bytes / operations, "B", at_most=48)
    figure(f"{label}: memory added", run.peak_mb - bare_mb, "MB", at_most=64)
finish()
