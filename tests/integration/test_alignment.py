"""Tables line up and lines fit, whatever script a name is in and whatever the locale."""

import os
import re
import unicodedata

import pytest
from harness import warpline
from synthetic import MS, session

REPORT_WIDTH = 100
NAMES = ["plain", "卷积_前向", "rocket_🚀", "cafe\u0301_e\u0301te\u0301", "注意力" * 40]


def columns(text):
    """By Python's own Unicode tables."""
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def write_session(path, duration_ns):
    with session(path, command="训练" * 60) as s:
        for i in range(200):
            s.operation(NAMES[i % len(NAMES)], 5 * i * MS, duration_ns)
    return path


@pytest.fixture(params=["C", "C.UTF-8"])
def output_of(request, tmp_path):
    write_session(tmp_path / "before.sqlite", MS)
    write_session(tmp_path / "after.sqlite", 2 * MS)
    environment = os.environ | {"LC_ALL": request.param}
    return lambda *words: warpline(*words, env=environment, cwd=tmp_path, status=None).stdout


@pytest.mark.parametrize(
    "command",
    [
        ["report", "before.sqlite"],
        ["diff", "before.sqlite", "after.sqlite"],
        ["top", "before.sqlite"],
        ["sql", "before.sqlite", "SELECT kernel_name, count(*) FROM profiling_data GROUP BY 1"],
    ],
    ids=lambda command: command[0],
)
def test_the_rows_of_a_table_end_in_one_column(output_of, command):
    """The kernels differ only in name, so their rows are equally wide."""
    starts = "|".join(name[:3] for name in NAMES)
    table = next(part for part in output_of(*command).split("\n\n") if "rocket_🚀  " in part)
    rows = [line for line in table.splitlines() if re.match(f" *({starts})", line)]
    assert len(rows) == len(NAMES)
    assert len({columns(row) for row in rows}) == 1


@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.parametrize("command", ["report before.sqlite", "diff before.sqlite after.sqlite"])
def test_no_line_is_wider_than_the_report(output_of, command, form):
    text = output_of(*command.split(), "--format", form)
    assert "注意力注意力" in text
    assert max(map(columns, text.splitlines())) <= REPORT_WIDTH
