"""Device and pinned memory, from allocation to release."""

import pytest
from harness import ROOT, warpline_sql

pytestmark = pytest.mark.address
MIB = 1 << 20


def memory_use(run, *columns):
    rows = warpline_sql(run.session, f"SELECT memory, {', '.join(columns)} FROM memory_use")
    return {row.pop("memory"): tuple(row.values()) for row in rows}


def live_at_each_launch(run):
    rows = run.query("SELECT memory_usage_bytes FROM profiling_data ORDER BY timestamp")
    return [row["memory_usage_bytes"] for row in rows]


@pytest.mark.parametrize("timing", ["all", "off"])
def test_every_kind_has_its_bytes_and_counts_towards_live_and_peak(sim, timing):
    run = sim.record_unharmed("allocator", "every_kind", WARPSIM_DEVICES=2, WARPLINE_TIMING=timing)
    rows = run.query("SELECT kind, device, bytes, freed_ns NOT NULL FROM allocations ORDER BY id")
    assert [tuple(row.values()) for row in rows] == [
        ("device", 1, 9000, 0),
        ("device", 0, 1000, 1),
        ("pinned", None, 5000, 1),
        ("pitched", 0, 2048, 0),
        ("managed", 0, 3000, 1),
        ("pool", 0, 4000, 1),
        ("pinned", None, 6000, 1),
        ("registered", None, 7000, 1),
        ("physical", 0, 2 * MIB, 1),
    ]
    assert [row["bytes"] for row in rows] == [line["bytes"] for line in run.log("allocation")]
    peak_bytes = 1000 + 2048 + 3000 + 4000 + 2 * MIB
    assert memory_use(run, "live_bytes", "peak_bytes", "allocations", "deallocations") == {
        "device 0": (2048, peak_bytes, 5, 4),
        "device 1": (9000, 9000, 1, 0),
        "pinned host": (0, 18000, 3, 3),
    }
    assert live_at_each_launch(run) == ([peak_bytes, 2048] if timing == "all" else [])


def test_a_pool_request_is_a_hit_unless_the_pool_grew(sim):
    run = sim.record("allocator", "pool", WARPSIM_DEVICES=2)
    assert memory_use(run, "pool_hit_rate", "live_bytes", "peak_bytes") == {
        "device 0": (0.75, 0, 100 * MIB),
        "device 1": (0.5, 2 * MIB, 2 * MIB),
    }


def test_physical_memory_lives_while_it_is_mapped_or_has_a_handle(sim):
    assert live_at_each_launch(sim.record("allocator", "mapping")) == [4 * MIB, 2 * MIB, 0]


def test_what_was_never_freed_is_grouped_by_source_line_and_failed_calls_change_nothing(sim):
    run = sim.record("allocator", "leaks")
    source = (ROOT / "tests/programs/allocator.c").read_text().splitlines()
    often, once = (number for number, line in enumerate(source, 1) if "/* Leaks" in line)
    rows = warpline_sql(run.session, "SELECT location, count, bytes FROM live_allocations")
    found = {row.pop("location").rpartition("/")[2]: tuple(row.values()) for row in rows}
    assert found == {
        f"allocator.c:{often} (leaks)": (10, 1000),
        f"allocator.c:{once} (leaks)": (1, 5000),
    }
    assert memory_use(run, "allocations", "deallocations") == {"device 0": (21, 10)}


def test_a_reset_frees_the_memory_of_its_own_device(sim):
    run = sim.record("allocator", "reset", WARPSIM_DEVICES=2)
    assert memory_use(run, "live_bytes", "peak_bytes") == {
        "device 0": (50, 100),
        "device 1": (300, 300),
        "pinned host": (0, 200),
    }


@pytest.mark.thread
def test_an_address_that_threads_pass_around_is_freed_each_time(sim):
    run = sim.record("allocator", "threads")
    (last,) = run.query("SELECT * FROM memory_levels ORDER BY time_ns DESC LIMIT 1")
    assert (last["live_bytes"], last["allocations"], last["deallocations"]) == (0, 1200, 1200)
    assert 4 <= last["peak_bytes"] <= 1 + 2 + 3 + 4
