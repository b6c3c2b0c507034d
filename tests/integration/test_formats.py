"""A session of each format, in tests/formats/, opens whole for good and can be upgraded.

Each fixture is a recording of `transpose naive`, with the tag fixture=yes.
"""

import itertools
import json
import os
import shutil
import signal
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, listable, query, warpline, warpline_sql
from synthetic import FIXTURES

NEWEST = int(FIXTURES[-1].stem)
COUNTERS = ROOT / "tests/samples/ncu_raw.csv"
NO_SUCH_PID = 2**22 + 1
VIEWS = ("sessions", "profiling_data", "kernel_summary", "api_errors")
each_format = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
each_older_format = pytest.mark.parametrize("fixture", FIXTURES[:-1], ids=lambda path: path.name)


def format_of(session):
    return query(session, "PRAGMA user_version")[0]["user_version"]


def layout(session):
    """The tables' columns in any order, since an upgrade adds them last, and the views' text."""
    columns = """SELECT t.name AS "table", c.name, c.type, "notnull", dflt_value, pk
        FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY 1, 2"""
    views = "SELECT name, sql FROM sqlite_schema WHERE type = 'view' ORDER BY name"
    return query(session, columns), query(session, views), query(session, "SELECT * FROM codes")


def contents(session):
    """What the public views hold, as the analyzer reads them."""
    return [warpline_sql(session, f"SELECT * FROM {view}") for view in VIEWS]


def copy(fixture, folder):
    folder.mkdir(exist_ok=True)
    return Path(shutil.copy(fixture, folder))


def as_if_recording(session, journal, pid):
    """Returns the open connection of a recorder that has just committed a note."""
    recorder = sqlite3.connect(session, isolation_level=None)
    recorder.execute(f"PRAGMA journal_mode = {journal}")
    place = (socket.gethostname(), pid)
    recorder.execute("UPDATE session SET clean_exit = 0, host = ?, pid = ?", place)
    recorder.execute("INSERT INTO notes VALUES ('timing', 'The last commit.')")
    return recorder


def killed_copy(fixture, folder, pid=NO_SUCH_PID):
    """Its last commit is only in its write-ahead log."""
    live = copy(fixture, folder.with_name(folder.name + "-live"))
    with closing(as_if_recording(live, "WAL", pid)):
        copy(f"{live}-wal", folder)
        return copy(live, folder)


def test_the_recorder_writes_the_newest_fixtures_format(sim):
    run = sim.record("workloads", "loop", 1, 1000, 0)
    assert format_of(run.session) == NEWEST
    assert layout(run.session) == layout(FIXTURES[-1]), "run tests/formats/record.sh"


@each_format
def test_a_session_of_each_format_opens_whole_and_unchanged(fixture, tmp_path):
    session = copy(fixture, tmp_path)

    def column(sql, *options):
        return [next(iter(row.values())) for row in warpline_sql(session, sql, *options)]

    assert column("SELECT tags ->> 'fixture' FROM sessions") == ["yes"]
    assert column("SELECT clock FROM session") == ["events"]
    assert column("SELECT count(*) FROM profiling_data") == [52]
    assert column("SELECT count(*) FROM profiling_data", "--kernel", "transpose") == [50]
    assert column("SELECT calls FROM kernel_summary WHERE kernel_name LIKE 'transpose%'") == [50]
    assert column("SELECT location FROM findings WHERE rule = 'uncoalesced'") == ["transpose.cu:16"]
    assert column("SELECT peak_memory_usage_bytes FROM performance_snapshot") == [2 * 4096**2 * 4]
    assert "main" in column("SELECT metadata ->> '$.call_site.function' FROM profiling_data")
    assert "first_launch" in column("SELECT metadata ->> '$.flags[0]' FROM profiling_data")
    assert column("SELECT count(parent_id) FROM operations", "--kernel", "transpose") == [0]
    assert column("SELECT count(*) FROM python_frames") == [0]
    assert column("SELECT value FROM codes WHERE name = 'pending'") == [1024]
    assert json.loads(warpline("report", session, "--format", "json").stdout)
    assert session.read_bytes() == fixture.read_bytes()


@each_older_format
@pytest.mark.parametrize("prepare", [copy, killed_copy])
@pytest.mark.parametrize(
    "command", [["analyze"], ["import", COUNTERS, "--into"]], ids=lambda c: c[0]
)
def test_a_command_that_writes_upgrades_the_file(fixture, prepare, command, tmp_path):
    session = prepare(fixture, tmp_path / "run")
    before, notes = contents(session), query(session, "SELECT * FROM notes")
    warpline(*command, session)
    assert format_of(session) == NEWEST
    columns, *views_and_codes = layout(session)
    newest_columns, *newest_views_and_codes = layout(FIXTURES[-1])
    assert [column for column in newest_columns if column not in columns] == []
    assert views_and_codes == newest_views_and_codes
    assert [query(session, f"SELECT * FROM {view}") for view in VIEWS[2:]] == before[2:]
    assert contents(session) == before
    assert [note for note in notes if note not in query(session, "SELECT * FROM notes")] == []
    added = "findings" if command == ["analyze"] else "counters"
    assert query(session, f"SELECT * FROM {added}")


@each_older_format
@pytest.mark.parametrize("prepare", [copy, killed_copy])
def test_an_upgrade_that_is_killed_loses_nothing(fixture, prepare, tmp_path):
    whole = (
        "SELECT * FROM profiling_data, (SELECT count(*) FROM notes), (SELECT clock FROM session)"
    )
    before = warpline_sql(prepare(fixture, tmp_path / "before"), whole)
    formats = set()
    for write in itertools.count(1, 2):
        session = prepare(fixture, tmp_path / str(write))
        killer = {"LD_PRELOAD": listable(PROGRAMS / "libkill_at_write.so")}
        killer |= {"KILL_AT_WRITE": str(write)}
        warpline("analyze", session, env=os.environ | killer, status=-signal.SIGKILL)
        assert warpline_sql(session, whole) == before, f"killed at write {write}"
        left = shutil.copytree(session.parent, tmp_path / f"left-{write}")
        with closing(sqlite3.connect(left / session.name)) as seen:
            assert seen.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            formats.add(seen.execute("PRAGMA user_version").fetchone()[0])
        warpline("analyze", session)
        assert format_of(session) == NEWEST and warpline_sql(session, whole) == before
        if NEWEST in formats:
            break
    assert formats == {int(fixture.stem), NEWEST}


@each_older_format
@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_file_that_an_older_recorder_is_writing_keeps_its_format(fixture, journal, tmp_path):
    session = copy(fixture, tmp_path)
    with closing(as_if_recording(session, journal, pid=os.getpid())) as recorder:
        last = recorder.execute("SELECT * FROM operations ORDER BY id DESC").fetchone()
        warpline("analyze", session)
        warpline("import", COUNTERS, "--into", session)
        marks = ", ?" * (len(last) - 1)
        recorder.execute(f"INSERT INTO operations VALUES (NULL{marks})", last[1:])
    assert format_of(session) == int(fixture.stem)
    assert query(session, "SELECT * FROM findings") and query(session, "SELECT * FROM counters")
    assert warpline_sql(session, "SELECT count(*) AS n FROM profiling_data") == [{"n": 53}]


@each_older_format
def test_a_file_whose_recorder_is_gone_is_upgraded(fixture, tmp_path):
    with_no_log = copy(fixture, tmp_path)
    as_if_recording(with_no_log, "DELETE", NO_SUCH_PID).close()
    with_its_pid_reused = killed_copy(fixture, tmp_path / "log", pid=os.getpid())
    for session in (with_no_log, with_its_pid_reused):
        warpline("analyze", session)
        assert format_of(session) == NEWEST


@each_older_format
def test_an_upgrade_keeps_what_a_user_added_and_stops_at_a_clash(fixture, tmp_path):
    session = copy(fixture, tmp_path)
    with closing(sqlite3.connect(session)) as database:
        database.executescript(
            "CREATE VIEW mine AS SELECT count(*) AS n FROM profiling_data;"
            "CREATE TABLE threads (note); INSERT INTO threads VALUES ('my own')"
        )
    before = session.read_bytes()
    assert (
        f"{session}: table threads already exists" in warpline("analyze", session, status=2).stderr
    )
    assert session.read_bytes() == before
    assert warpline_sql(session, "SELECT count(*) AS n FROM profiling_data") == [{"n": 52}]
    with closing(sqlite3.connect(session)) as database:
        database.executescript("ALTER TABLE threads RENAME TO my_threads")
    warpline("analyze", session)
    assert query(session, "SELECT * FROM mine, my_threads") == [{"n": 52, "note": "my own"}]


def test_a_newer_format_is_refused_by_name(tmp_path):
    session = copy(FIXTURES[-1], tmp_path)
    with closing(sqlite3.connect(session)) as database:
        database.execute(f"PRAGMA user_version = {NEWEST + 1}")
    for command in ("report", "analyze"):
        message = warpline(command, session, status=2).stderr
        assert f"{session}: session format {NEWEST + 1} is newer" in message
