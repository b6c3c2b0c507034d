"""Rewrites docs/tables.md, below its introduction, from the analyzer's own descriptions.

Run it after changing a table: python3 tests/integration/table_manual.py
"""

import tempfile
from itertools import groupby
from pathlib import Path

from harness import ROOT, warpline_sql
from synthetic import session

PAGE = ROOT / "docs" / "tables.md"
MARK = "<!-- tests/integration/table_manual.py writes the rest of this page. -->\n"


def current_page():
    with tempfile.TemporaryDirectory() as folder:
        with session(Path(folder) / "empty.sqlite"):
            pass
        rows = warpline_sql(folder, "SELECT * FROM data_dictionary")
    page = PAGE.read_text().split(MARK)[0] + MARK
    described = {}
    for (name, about), group in groupby(rows, lambda r: (r["table_name"], r["table_description"])):
        lines = [f"| `{row['column_name']}` | {row['description']} |\n" for row in group][1:]
        page += f"\n## {name}\n\n{about}\n"
        earlier = next((t for t, known in described.items() if lines[: len(known)] == known), None)
        described[name] = lines
        if earlier:
            lines = lines[len(described[earlier]) :]
            page += f"It has the columns of `{earlier}`{', and these' if lines else ''}.\n"
        if lines:
            page += "\n| Column | Meaning |\n|---|---|\n" + "".join(lines)
    return page


if __name__ == "__main__":
    PAGE.write_text(current_page())
