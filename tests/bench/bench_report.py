"""The time and memory of `report` and `sql` on large sessions and on many."""

import shutil
import statistics
import tempfile
from pathlib import Path

from bench import WARPLINE, figure, finish, measure

# isort: split
from synthetic import IDLE_STREAM, SYNC, session

KERNELS_IN_STEP = 200
RUNS = 3
COUNT = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1)"


def write(path, kernels, source="nsys"):
    """Each kernel is waited for, so there are as many calls and gaps. Rows are out of order."""
    flags = IDLE_STREAM if source == "recorded" else 0
    with session(path, source=source) as s:
        for number in range(KERNELS_IN_STEP):
            s.activity(f"void physics::kernel_{number}<float>(float*, int)")
        s.database.execute(
            f"{COUNT} INSERT INTO operations (activity_id, stream, thread, call_ns,"
            " call_duration_ns, start_ns, duration_ns, flags, result) SELECT 1 + k % ?2, 7, 1,"
            " k * 100000, 4000, k * 100000 + 6000, 60000 + k * 7919 % 20000, ?3, 0"
            " FROM (SELECT i / 1000 * 1000 + i * 7 % 1000 AS k FROM n)",
            (kernels, KERNELS_IN_STEP, flags),
        )
        s.database.execute(
            f"{COUNT} INSERT INTO calls (kind, api_id, thread, start_ns, duration_ns, result)"
            " SELECT ?2, ?3, 1, i * 100000 + 5000, 85000, 0 FROM n",
            (kernels, SYNC, s.name("cudaDeviceSynchronize")),
        )
    return path


def median_ratio(long, short):
    """Ten short runs stand against each long one, so that both sides meet as much noise."""
    return statistics.median(
        measure(*long).seconds / statistics.mean(measure(*short).seconds for _ in range(10))
        for _ in range(RUNS)
    )


def large_sessions(folder):
    million = (WARPLINE, "report", write(folder / "million.sqlite", 10**6))
    recorded = (WARPLINE, "report", write(folder / "recorded.sqlite", 10**6, "recorded"))
    figure("Report on a million kernels", measure(*million).seconds, "s")
    figure("Its memory", measure(*million).peak_mb, "MB", at_most=150)
    figure("Its memory, if recorded", measure(*recorded).peak_mb, "MB", at_most=150)
    ten_million = (WARPLINE, "report", write(folder / "ten-million.sqlite", 10**7))
    figure("Ten million kernels, over one million", median_ratio(ten_million, million), at_most=11)


def many_sessions(folder):
    sql = "SELECT count(*), sum(execution_time_ns) FROM profiling_data"
    costs = {}
    for kernels in (1000, 4000):
        job = folder / f"job-{kernels}"
        job.mkdir()
        first = write(job / "0.sqlite", kernels)
        for rank in range(1, 1024):
            shutil.copy(first, job / f"{rank}.sqlite")
        costs[kernels] = measure(WARPLINE, "report", job), measure(WARPLINE, "sql", job, sql)
        shutil.rmtree(job)
    for name, small, large in zip(("report", "sql"), costs[1000], costs[4000], strict=True):
        figure(f"{name} on 1,024 sessions of 4,000 kernels", large.seconds, "s")
        figure(
            "Its memory, over that with 1,000 kernels each",
            large.peak_mb / small.peak_mb,
            at_most=1.2,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        large_sessions(Path(work))
        many_sessions(Path(work))
    finish()
