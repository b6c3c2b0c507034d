"""A real mpirun starts eight ranks on the simulator, and then shares out their analysis."""

import shutil

import pytest
from harness import PROGRAMS, WARPLINE, warpline, warpline_sql

# Local processes only, with no remote shell and no core for each.
OPTIONS = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host", "localhost:8"]
OPTIONS += ["--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo", "-np", "8"]


def mpirun(sim, *command, **variables):
    launcher = shutil.which("mpirun.openmpi")
    if not launcher:
        pytest.skip("Open MPI is not installed")
    return sim.run(launcher, *OPTIONS, *command, WARPSIM_LOG=None, **variables)


@pytest.mark.parametrize(
    ("fault", "rank", "cause"),
    [("slow_kernel", 5, "slow kernel: backward"), ("host_stall", 2, "host stall")],
)
def test_the_slow_rank_of_eight_is_named_with_its_cause(sim, fault, rank, cause):
    folder = sim.folder / "job"
    program = [PROGRAMS / "ranks", fault, rank, 20]
    mpirun(
        sim, WARPLINE, "run", "-o", folder, "--", *program, WARPSIM_COLLECTIVE=sim.folder / "meet"
    )
    ranks = warpline_sql(folder, "SELECT rank, world_size FROM sessions ORDER BY rank")
    assert ranks == [{"rank": number, "world_size": 8} for number in range(8)]
    steps_ms = [row["time_ms"] for row in warpline_sql(folder, "SELECT time_ms FROM job_ranks")]
    assert max(steps_ms) < 1.1 * min(steps_ms)
    (finding,) = warpline_sql(folder, "SELECT * FROM findings WHERE rule = 'straggler'")
    assert f"for rank {rank} " in finding["evidence"] and cause in finding["evidence"]

    assert mpirun(sim, WARPLINE, "analyze", folder).stderr.count("in 1 of 8 sessions") == 8
    report = " ".join(warpline("report", folder).stdout.split())
    assert report.startswith("8 ranks of ranks") and f"the others wait for rank {rank}" in report
    assert finding["evidence"] in report and "8 of 8 sessions merged" in report
