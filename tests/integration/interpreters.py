"""The Pythons that tests run programs of tests/python on, and the stacks that those leave."""

import re
import sys
from collections import defaultdict

import pytest
from harness import ROOT

SCRIPTS = ROOT / "tests/python"
LISTING = (ROOT / "scripts/lib/interpreters.sh").read_text()
BUILDS = re.search(r"INTERPRETER_BUILDS=\((.*)\)", LISTING)[1].split()


def installed(build):
    return ROOT / ".cache/interpreters" / build / "bin/python"


OWN = pytest.param(sys.executable, id="own")
EACH_BUILD = [pytest.param(installed(b), id=b, marks=pytest.mark.interpreters) for b in BUILDS]


def python_stacks(run):
    """For each `stack_id` that has Python frames: its depth -> (file, function, line)."""
    stacks = defaultdict(dict)
    for row in run.query(
        """SELECT s.id, depth, f.text AS file, g.text AS function, line FROM stacks s
           JOIN python_frames ON stack_id = python_stack_id
           LEFT JOIN names f ON f.id = file_id LEFT JOIN names g ON g.id = function_id
           ORDER BY s.id, depth"""
    ):
        stacks[row["id"]][row["depth"]] = (row["file"], row["function"], row["line"])
    return stacks


def python_notes(run):
    return " ".join(row["text"] for row in run.query("SELECT * FROM notes WHERE topic = 'python'"))
