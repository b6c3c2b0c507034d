"""Small files in other profilers' formats, and ways to import them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from harness import ROOT, query, warpline

SAMPLES = ROOT / "tests" / "samples"
KINETO = SAMPLES / "kineto.json"


def write(path, content):
    """Writes bytes, text, or anything else as JSON."""
    if not isinstance(content, (bytes, str)):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def nsys_export(path, changes=""):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(
            f"PRAGMA synchronous = OFF; {(SAMPLES / 'nsys.sql').read_text()} {changes}"
        )
    return path


def event(category, name, ts, dur, pid=40, tid=40, **args):
    fields = {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid}
    return fields | {"ts": ts, "dur": dur, "args": args}


def kernel(name, ts, dur, device=0, stream=7, **args):
    return event("kernel", name, ts, dur, device, stream, device=device, stream=stream, **args)


def import_all(path, folder):
    """The sessions that an import prints, in order of pid."""
    printed = warpline("import", path, "-o", folder).stdout.splitlines()
    return sorted(map(Path, printed), key=lambda s: rows(s, "SELECT ifnull(pid, 0) FROM sessions"))


def import_content(folder, content, name="trace"):
    (session,) = import_all(write(folder / name, content), folder / "out")
    return session


def refusal(folder, content):
    """The message for a file that must be refused, leaving nothing behind."""
    path = write(folder / "bad", content)
    done = warpline("import", path, "-o", folder / "refused", status=2)
    assert str(path) in done.stderr
    assert not (folder / "refused").exists()
    return done.stderr


def rows(session, sql):
    return [tuple(row.values()) for row in query(session, sql)]


def timeline(session):
    """Everything about the operations but the session's id."""
    found = query(session, "SELECT * FROM profiling_data ORDER BY start_ns, kernel_name, timestamp")
    return [row | {"session_id": None} for row in found]
