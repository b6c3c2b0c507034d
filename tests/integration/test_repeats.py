"""Launches that take the short way through the recorder are counted as any others are."""

from collections import Counter

import pytest
from harness import warpline_sql

REPEATS = 20
BOTH_MODES = pytest.mark.parametrize("timing", ["sampled", "off"])


def record(sim, scenario, timing, **variables):
    settings = {"WARPLINE_TIMING": timing, "WARPLINE_BUDGET": "0.01%", "WARPSIM_DEVICE": "h100"}
    return sim.record("repeats", scenario, steady=True, **settings, **variables)


def extent(sizes):
    return "x".join(map(str, sizes)).removesuffix("x1").removesuffix("x1")


def assert_counts_are_true(run):
    sql = "SELECT kernel_name, device, grid, block, cluster, execution_count FROM kernel_shapes"
    counted = Counter()
    for row in warpline_sql(run.session, sql):
        *shape, count = row.values()
        counted[tuple(shape)] += count
    assert counted == Counter(
        (
            *(line["name"], line["device"], extent(line["grid"]), extent(line["block"])),
            extent(line["cluster"]) if max(line.get("cluster", [1])) > 1 else None,
        )
        for line in run.log("kernel")
    )
    sizes = [line["bytes"] for line in run.log("memset")]
    sql = "SELECT total(count) AS count, total(bytes) AS bytes FROM transfers"
    assert warpline_sql(run.session, sql) == [{"count": len(sizes), "bytes": sum(sizes)}]


@pytest.mark.address
@BOTH_MODES
@pytest.mark.parametrize(
    ("scenario", "devices"),
    [("shapes", 1), ("captured", 1), ("contexts", 1), ("contexts", 2), ("reloaded", 1)],
)
def test_repeats_are_counted_with_their_own_kernel_shape_and_device(sim, scenario, devices, timing):
    assert_counts_are_true(record(sim, scenario, timing, WARPSIM_DEVICES=devices))


@BOTH_MODES
def test_a_repeat_asks_for_the_context_only_if_there_are_several_devices(sim, timing):
    one, two = (int(record(sim, "questions", timing, WARPSIM_DEVICES=n).stdout) for n in (1, 2))
    assert one < REPEATS / 2 < two


@BOTH_MODES
def test_a_refused_repeat_has_its_row_and_its_recovery(sim, timing):
    run = record(sim, "refused", timing)
    assert_counts_are_true(run)
    sql = (
        "SELECT api, sum(count) AS count, sum(recovered) AS recovered FROM failed_calls GROUP BY 1"
    )
    assert [tuple(row.values()) for row in warpline_sql(run.session, sql)] == [
        ("cuFuncSetAttribute", 2, 0),
        ("cuLaunchKernel", 2, 2),
    ]


def test_a_counted_launch_is_not_timed_as_part_of_its_neighbour(sim):
    run = record(sim, "between_timed", "sampled")
    rows = run.query("SELECT execution_time_ns FROM profiling_data WHERE kernel_name = 'timed'")
    assert [row["execution_time_ns"] for row in rows] == pytest.approx([2e6] * 3, rel=0.02)
