"""Adding a stored column is one line of schema/tables.h, and nothing else changes.

The test builds both products from a copy of the source in which every table has such a line. It
comes first, so any insert or read that relies on the order of columns goes wrong.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import harness
from harness import BUILD, ROOT, example, query, warpline, warpline_sql
from synthetic import FIXTURES

NEXT_FORMAT = int(FIXTURES[-1].stem) + 1
LINE = f'X(INTEGER, added, .since = {NEXT_FORMAT}, .earlier = "7")'
SOURCE = ("analyzer", "cmake", "packaging", "preload", "schema", "support")
SAMPLES = ROOT / "tests/samples"


def build_with_new_columns(folder):
    for name in SOURCE:
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "CMakeLists.txt", folder)
    tables = folder / "schema/tables.h"
    tables.write_text(re.sub(r"(#define COLUMNS_\w+\(X\))", rf"\1 {LINE}", tables.read_text()))
    headers = re.search("^CUDA_INCLUDE_DIR:.*", (BUILD / "CMakeCache.txt").read_text(), re.M)[0]
    options = ["-GNinja", "-DWARPLINE_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None", f"-D{headers}"]
    build = folder / "build"
    for words in (
        ["-S", folder, "-B", build, *options],
        ["--build", build, "-t", "warpline", "preload"],
    ):
        done = subprocess.run(["cmake", *words], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return build


def report(path):
    return warpline("report", path).stdout


def tables_with_the_column(session):
    sql = "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name = 'added'"
    return {row["name"] for row in query(session, sql)}


def test_a_new_column_is_one_declaration(sim, tmp_path, monkeypatch):
    stored = query(FIXTURES[-1], "SELECT name FROM sqlite_schema WHERE type = 'table'")
    stored = {row["name"] for row in stored}
    nsys = tmp_path / "nsys.sqlite"
    subprocess.run(["sqlite3", nsys], input=(SAMPLES / "nsys.sql").read_bytes(), check=True)
    inputs = [*FIXTURES, SAMPLES / "kineto.json", nsys]
    reports = [report(path) for path in inputs]

    build = build_with_new_columns(tmp_path / "source")
    monkeypatch.setattr(harness, "WARPLINE", build / "bin/warpline")
    monkeypatch.setattr(harness, "PRELOAD", build / "lib/libwarpline.so")

    # Older files and other tools' traces read as before, and the older files show the column.
    assert [report(path) for path in inputs] == reports
    for fixture, before in zip(FIXTURES, reports, strict=False):
        session = Path(shutil.copy(fixture, tmp_path))
        sql = "SELECT DISTINCT added FROM operations"
        assert warpline_sql(session, sql) == [{"added": 7}]
        warpline("analyze", session)
        assert query(session, sql) == [{"added": 7}] and report(session) == before
        assert query(session, "PRAGMA user_version") == [{"user_version": NEXT_FORMAT}]
        assert tables_with_the_column(session) == stored

    # Nothing that writes a table knows of the column, so it stays NULL.
    runs = [
        sim.record(example("train"), "naive"),
        sim.record(example("pipeline")),
        sim.record(example("stencil"), "graph"),
        sim.record(example("transpose"), "naive", WARPLINE_TIMING="sampled"),
        sim.record(
            "workloads", "paced", 150_000, 100_000, WARPLINE_MAX_SIZE="4MB", WARPSIM_LOG=None
        ),
    ]
    assert runs[-1].value("SELECT sum(calls) FROM kernel_summary") == 150_000
    assert runs[-1].value("SELECT count(*) FROM device_rollups")
    imported = warpline("import", *inputs[-2:], "-o", tmp_path / "imported").stdout.split("\n")[:-1]
    for session in [run.session for run in runs] + imported:
        warpline("import", SAMPLES / "ncu_raw.csv", "--into", session)
        warpline("analyze", session)
        assert json.loads(warpline("report", session, "--format", "json").stdout)
        assert query(session, "SELECT clean_exit FROM sessions") == [{"clean_exit": 1}]
        assert tables_with_the_column(session) == stored
        filled = [
            name for name in stored if query(session, f"SELECT 1 FROM {name} WHERE added NOT NULL")
        ]
        assert filled == []
    assert [run.stderr for run in runs] == [""] * len(runs)
