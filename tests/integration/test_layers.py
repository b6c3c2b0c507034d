"""The linter's check of layers finds each kind of fault, and only those."""

import subprocess
import sys

import pytest
from harness import ROOT


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    command = [sys.executable, ROOT / "scripts/lib/layers.py", root]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == bool(done.stdout), done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("source", "header"),
    [
        ("analyzer/rules/a.c", "analyzer/report/b.h"),
        ("analyzer/render/html/a.c", "analyzer/export/b.h"),
        ("analyzer/symbols/a.h", "analyzer/ptx/parse/b.h"),
        ("preload/base/a.c", "preload/life/b.h"),
        ("preload/call/a.c", "preload/timing/events/b.h"),
        ("preload/write/a.c", "analyzer/text/b.h"),
        ("schema/a.c", "preload/base/b.h"),
        ("support/a.c", "schema/b.h"),
    ],
)
def test_an_include_that_does_not_point_down_is_a_fault(tmp_path, source, header):
    faults = check(tmp_path, {source: f'\n#include "{header}"\n', header: ""})
    assert faults.startswith(f"{source}:2: includes {header}, but ")


@pytest.mark.parametrize(
    ("line", "header"),
    [
        ('#include "../report/b.h"', "b.h"),
        ("#  include <analyzer/report/b.h>", "b.h"),
        ('#include "analyzer/report/b.sql.h"', "b.sql"),
    ],
)
def test_no_spelling_hides_it(tmp_path, line, header):
    faults = check(tmp_path, {"analyzer/rules/a.c": line, f"analyzer/report/{header}": ""})
    assert "analyzer/report/ is not below analyzer/rules/" in faults


def test_includes_that_point_down_pass(tmp_path):
    headers = ["analyzer/report/a.h", "analyzer/trace/b.h", "schema/c.h", "support/d.h"]
    source = "".join(f'#include "{header}"\n' for header in headers) + "#include <stdio.h>\n"
    assert check(tmp_path, dict.fromkeys(headers, "") | {"analyzer/report/a.c": source}) == ""


def test_a_new_folder_must_be_given_a_place(tmp_path):
    assert "analyzer/misc/ has no place" in check(tmp_path, {"analyzer/misc/a.c": ""})


def test_only_a_catalogue_may_hold_more_than_twenty_modules(tmp_path):
    def modules(folder, count):
        return {f"analyzer/{folder}/m{i}.{end}": "" for i in range(count) for end in "ch"}

    assert check(tmp_path, modules("job", 20) | modules("rules", 30)) == ""
    assert "analyzer/job/ holds 21 modules" in check(tmp_path, modules("job", 21))
