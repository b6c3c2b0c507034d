"""The page on the architecture names only what exists, and draws the layers that are checked."""

import re
import runpy

from harness import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
LAYERS = runpy.run_path(str(ROOT / "scripts/lib/layers.py"))["LAYERS"]


def test_its_tables_are_the_layers_that_the_linter_checks():
    for product in ("preload", "analyzer"):
        table = PAGE.split(f"| `{product}/` | Job |\n|---|---|\n")[1].split("\n\n")[0]
        rows = [re.findall(r"`(\w+)/`", line.split("|")[1]) for line in table.splitlines()]
        assert rows == [line.split() for line in LAYERS[product] if line != "."]


def sources(path):
    bases = (ROOT, ROOT / "preload", ROOT / "analyzer")
    return [base / path for base in bases if (base / path).is_file()]


def test_each_file_exists_and_holds_the_function_that_is_placed_in_it():
    paths = re.findall(r"`(\w+/[\w/]+\.\w+)`", PAGE)
    assert [path for path in paths if "NAME" not in path and not sources(path)] == []
    placed = re.findall(r"`(\w+)`\s+\(`([\w/]+\.\w)`\)", PAGE)
    assert len(placed) > 15
    assert [pair for pair in placed if pair[0] not in sources(pair[1])[0].read_text()] == []
