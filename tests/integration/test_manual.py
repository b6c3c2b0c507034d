"""The manual's pages on tables, rules and queries say what the analyzer does."""

import re

import pytest
from harness import ROOT, query, warpline_sql
from synthetic import MS, OTHER, session, training_loop
from table_manual import PAGE, current_page

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "queries.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    training_loop(folder / "rank0.sqlite", rank=0)
    with session(folder / "rank1.sqlite", rank=1) as s:
        s.add("call_sites", stack_id=1, api="cudaMemcpy", file="loss.cu", line=88)
        s.operation("forward(float*)", MS, 3 * MS, occupancy=0.25, stack_id=1)
        s.copy(5 * MS, MS, 4, "DtoH", stack_id=1)
        s.call("cuMemAlloc", OTHER, 0, MS, result=2)
        s.add("allocations", kind="device", device=0, bytes=64, stack_id=1, allocated_ns=0)
    return folder


def test_the_page_of_tables_is_current():
    assert PAGE.read_text() == current_page(), "run python3 tests/integration/table_manual.py"


@pytest.mark.parametrize("view", ["sessions", "profiling_data", "kernel_summary", "api_errors"])
def test_a_stored_view_has_the_columns_that_are_described(job, view):
    sql = f"SELECT column_name AS name FROM data_dictionary WHERE table_name = '{view}'"
    stored = query(job / "rank0.sqlite", "SELECT name FROM pragma_table_info(?)", view)
    assert warpline_sql(job, sql) == stored


def test_every_rule_has_a_row_on_the_page_of_findings():
    table = (ROOT / "analyzer" / "rules" / "finding.h").read_text().split("#define EACH_RULE")[1]
    rules = re.findall(r"X\((\w+),", table.split("\n\n")[0])
    page = (ROOT / "docs" / "findings.md").read_text()
    assert rules and [rule for rule in rules if f"| `{rule}` |" not in page] == []


@pytest.mark.parametrize("sql", QUERIES, ids=range(len(QUERIES)))
def test_a_query_of_the_manual_gives_rows(job, sql):
    assert warpline_sql(job, sql)
