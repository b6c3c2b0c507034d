"""Steps a recorded program from one `meet_test` to the next, and sets up what it runs in."""

import sqlite3
from contextlib import closing

from harness import PRELOAD, PROGRAMS, SIMULATOR, preload_list

ROWS = "SELECT count(*) FROM profiling_data"
TIMED = f"{ROWS} WHERE timing = 'timed'"
PENDING = f"{ROWS} WHERE timing = 'pending'"


def meet(run, sql, wanted):
    """Lets the program pass its next `meet_test` once the live session gives this answer."""
    run.await_ready()
    run.await_value(sql, wanted)
    run.resume()
    return run


def notes(run, topic):
    return " ".join(row["text"] for row in run.query("SELECT * FROM notes WHERE topic = ?", topic))


def totals(run):
    """Operations seen, timed and dropped, and whether the exit was clean."""
    (row,) = run.query("SELECT * FROM sessions")
    names = ("operations_seen", "operations_timed", "operations_dropped", "clean_exit")
    return tuple(row[name] for name in names)


def assert_intact(session):
    """Opens it for writing, which applies any journal that a killed writer left."""
    with closing(sqlite3.connect(session)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def replacing(folder, library, stand_in=None):
    """Variables under which a library is a test's stand-in, or else cannot be loaded."""
    (folder / library).write_bytes((PROGRAMS / stand_in).read_bytes() if stand_in else b"")
    return {"LD_LIBRARY_PATH": f"{folder}:{SIMULATOR}"}


def on_network():
    """Variables under which the output folder seems to be on NFS."""
    return {"LD_PRELOAD": preload_list(PRELOAD, PROGRAMS / "libnetwork.so")}
