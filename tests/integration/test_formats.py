"""A session of each format, in tests/formats/, opens whole for good."""

import json
import re
import shutil

import pytest
from harness import ROOT, query, warpline, warpline_sql

FIXTURES = sorted((ROOT / "tests/formats").glob("*.sqlite"), key=lambda path: int(path.stem))


def layout(session):
    rows = query(session, "SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY name")
    return [re.sub(r"--.*", "", row["sql"]).split() for row in rows]


def test_the_recorder_writes_the_newest_fixtures_format(sim):
    run = sim.record("workloads", "loop", 1, 1000, 0)
    assert run.value("PRAGMA user_version") == int(FIXTURES[-1].stem)
    assert layout(run.session) == layout(FIXTURES[-1])


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_session_of_each_format_opens_whole(fixture, tmp_path):
    """Each fixture is a recording of `transpose naive`, with the tag fixture=yes."""
    session = shutil.copy(fixture, tmp_path)

    def column(sql):
        return [next(iter(row.values())) for row in warpline_sql(session, sql)]

    assert column("SELECT tags ->> 'fixture' FROM sessions") == ["yes"]
    assert column("SELECT count(*) FROM profiling_data") == column(
        "SELECT operations_timed FROM sessions"
    )
    assert column("SELECT calls FROM kernel_summary WHERE kernel_name LIKE 'transpose%'") == [50]
    assert column("SELECT location FROM findings WHERE rule = 'uncoalesced'") == ["transpose.cu:16"]
    assert column("SELECT peak_memory_usage_bytes FROM performance_snapshot") == [2 * 4096**2 * 4]
    assert "main" in column("SELECT metadata ->> '$.call_site.function' FROM profiling_data")
    assert column("SELECT count(cluster_x) FROM activities") == [0]
    assert json.loads(warpline("report", session, "--format", "json").stdout)
    warpline("analyze", session)
    assert query(session, "SELECT count(*) AS n FROM findings")[0]["n"] > 0
