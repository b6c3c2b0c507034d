"""The observer of PyTorch's operators harms nothing as it is switched, forked and taken out."""

import pytest
from harness import PROGRAMS, warpline_sql

STAND_IN = PROGRAMS / "libtorch-stand-in.so"
OPERATORS, ROUNDS = 150, 3
LAUNCHES = OPERATORS * 3 // 2
# With no Python stack to go by, so many are left unnamed after the observer is switched on.
DOUBTED = 63
TRUTH = {"left": "aten::left", "right": "aten::right", "bare": None}
LABELS = "SELECT kernel_name AS kernel, operator FROM profiling_data"


def labels(run):
    """Each row's operator and the true one. None may be wrong."""
    pairs = [(row["operator"], TRUTH[row["kernel"]]) for row in warpline_sql(run.session, LABELS)]
    assert all(found in (None, true) for found, true in pairs)
    return pairs


def count_unnamed(pairs):
    return sum(found != true for found, true in pairs)


def test_each_opening_of_a_range_gets_its_operators_back(sim):
    pairs = labels(sim.record("observed", "rounds", STAND_IN, WARPLINE_RANGE="step"))
    assert len(pairs) == ROUNDS * LAUNCHES + 1
    assert count_unnamed(pairs) <= ROUNDS * DOUBTED + 1


def test_every_operator_is_named_while_the_observer_stays_on(sim):
    pairs = labels(sim.record("observed", "threads", STAND_IN, WARPLINE_TIMING="all"))
    assert (len(pairs), count_unnamed(pairs)) == (3 * (2 * ROUNDS * LAUNCHES + 1), 0)


@pytest.mark.address
@pytest.mark.parametrize(
    "setting",
    [
        pytest.param({"WARPLINE_RANGE": "step"}, marks=pytest.mark.thread),
        {"WARPLINE_TIMING": "sampled"},
    ],
)
def test_threads_that_switch_the_observer_mislabel_nothing(sim, setting):
    run = sim.record("observed", "threads", STAND_IN, **setting)
    assert labels(run) and not run.stderr
    assert run.value("SELECT operations_seen FROM sessions") >= 3 * ROUNDS * LAUNCHES


def test_a_capture_keeps_the_observer_on_while_recording_is_shut_out(sim):
    run = sim.record("observed", "captured", STAND_IN, WARPLINE_RANGE="step")
    sql = "SELECT kernel_name, operator, nodes FROM graph_contents WHERE operator NOT NULL"
    rows = warpline_sql(run.session, sql)
    assert all(row["operator"] == TRUTH[row["kernel_name"]] for row in rows)
    assert sum(row["nodes"] for row in rows) == OPERATORS - DOUBTED


@pytest.mark.parametrize("setting", [{"WARPLINE_TIMING": "off"}, {"WARPLINE_RANGE": "first"}])
@pytest.mark.parametrize(("capacity", "observers"), [(4, "empty\n"), (3, "listed\n")])
def test_ranges_are_in_pytorchs_list_only_if_its_records_are_unknown(
    sim, setting, capacity, observers
):
    run = sim.record("observed", "ranges", STAND_IN, STAND_IN_CAPACITY=capacity, **setting)
    assert (run.stdout, run.stderr) == (observers, "")
    sql = "SELECT path FROM ranges r JOIN range_paths p ON p.id = r.range_id ORDER BY start_ns"
    wanted = ["first"] if "WARPLINE_RANGE" in setting else ["first", "last"]
    assert [row["path"] for row in run.query(sql)] == wanted


@pytest.mark.parametrize("minor", [8, 9])
def test_inputs_are_not_asked_of_a_release_that_can_fail_to_pack_them(sim, minor):
    run = sim.record("observed", "inputs", STAND_IN, STAND_IN_MINOR=minor)
    assert run.stdout == ("packed\n" if minor == 9 else "left alone\n")
    assert run.value("SELECT count(*) FROM notes WHERE text LIKE '%no shapes%'") == (minor == 8)
    assert labels(run) == [("aten::left", "aten::left")]


@pytest.mark.parametrize("timing", ["all", "off"])
def test_an_operator_may_run_after_pytorch_has_freed_its_observers(sim, timing):
    run = sim.record("observed", "late_operator", STAND_IN, WARPLINE_TIMING=timing)
    assert (run.stdout, run.stderr) == ("saved\n", "")


def test_a_fork_sends_no_other_thread_to_pytorchs_lock(sim):
    run = sim.record("observed", "forking", STAND_IN, WARPLINE_TIMING="all")
    assert run.stdout == "0 locks\n"
    assert labels(run) == [("aten::left", "aten::left")]
