"""Memory and time of a report and of SQL on a job of 1,024 ranks, as its rows grow tenfold."""

import resource
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from bench import WARPLINE, figure, finish, measure
from synthetic import MS
from synthetic_job import job, only

RANKS = 1024
BUCKETS = 18
SLOW_RANK = 777
QUERY = "SELECT kernel_name, count(*), sum(execution_time_ns) FROM profiling_data GROUP BY 1"


def write_job(folder, steps):
    """Two model ranks, of which the slow one is copied once."""
    models = job(folder / "models", 2, steps, kernel=only(1, 5 * MS), buckets=BUCKETS)
    for rank in range(RANKS):
        model = models / f"rank{int(rank == SLOW_RANK)}.sqlite"
        with closing(sqlite3.connect(shutil.copy(model, folder / f"{rank}.sqlite"))) as database:
            database.executescript(
                "PRAGMA synchronous = OFF;"
                f"UPDATE session SET (session_id, rank, world_size) = ({rank}, {rank}, {RANKS})"
            )


def costs_of(steps):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_job(folder, steps)
        costs = {"report": measure(WARPLINE, "report", folder)}
        costs["sql"] = measure(WARPLINE, "sql", folder, QUERY)
        measure(WARPLINE, "analyze", folder)
        costs["report after analyze"] = measure(WARPLINE, "report", folder)
    for command in ("report", "report after analyze"):
        assert f"wait for rank {SLOW_RANK}" in costs[command].stdout, costs[command].stdout
    return costs


resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
few, many = costs_of(20), costs_of(200)
for command, cost in many.items():
    figure(f"{command}, 4 million rows: memory", cost.peak_mb, "MB")
    figure(f"{command}: over that for a tenth", cost.peak_mb / few[command].peak_mb, at_most=1.25)
figure("report: time", many["report"].seconds, "s")
figure(
    "report after analyze: share of that",
    many["report after analyze"].seconds / many["report"].seconds,
)
finish()
