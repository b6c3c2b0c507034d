"""Streams, contexts and kernels. The simulator aborts on a breach, so a clean exit proves much."""

import struct

import pytest
from truth import assert_matches_log, pair_with_log, rows_of
from waits import dependencies

pytestmark = [pytest.mark.address, pytest.mark.thread]


def test_C1_stream_zero_is_each_threads_own_through_per_thread_entry_points(sim):
    pairs = assert_matches_log(
        sim.record("streams", "per_thread_streams", steady=True), exact_share=0.3
    )
    assert len({row["stream"] for _, row in pairs}) == 3
    assert {row["stream"] for _, row in pairs if row["kernel_name"] == "legacy"} == {0}


def test_C2_a_stream_of_another_context_is_timed_in_its_own(sim):
    run = sim.record("streams", "foreign_stream", WARPSIM_DEVICES=2)
    assert [row["device"] for _, row in assert_matches_log(run)] == [0] * 6 + [1] * 12


def test_C3_the_recorder_starts_no_context_of_its_own(sim):
    run = sim.record("streams", "second_device", WARPSIM_DEVICES=2)
    assert_matches_log(run)
    assert [line["device"] for line in run.log("context")] == [1]
    assert run.calls("cuInit") == run.calls("cuDevicePrimaryCtxRetain") == 1
    assert run.value("SELECT device FROM devices") == 1


@pytest.mark.parametrize("how", ["destroy", "detach", "reset", "release"])
def test_C4_work_pending_when_a_context_ends_is_timed_and_no_handle_is_kept(sim, how):
    run = sim.record("streams", "context_ends", how, WARPSIM_DEVICES=2)
    assert len(run.log("context_end")) == 3
    assert len(assert_matches_log(run)) == 36


def test_C4_a_release_that_is_not_the_last_does_not_wait(sim):
    run = sim.record("streams", "early_releases", steady=True)
    assert_matches_log(run)
    first_of_each_round = run.operations()[6::6]
    assert any(line["queued"] for line in first_of_each_round)


def test_C4_a_holder_that_was_never_seen_costs_only_one_wait(sim):
    run = sim.record("streams", "unseen_holder", steady=True)
    assert len(assert_matches_log(run)) == 4
    assert any(line["queued"] for line in run.operations())


def test_C5_rows_of_a_destroyed_stream_complete(sim):
    assert (
        len(assert_matches_log(sim.record("streams", "destroyed_streams", WARPSIM_DEVICES=2))) == 24
    )


def test_C6_work_in_a_green_context_is_counted_and_the_rest_is_timed(sim):
    pairs = pair_with_log(sim.record("streams", "green_context"))
    assert {row["timing"] for line, row in pairs if line["name"] == "ordinary"} == {"timed"}
    assert "pending" not in {row["timing"] for _, row in pairs}


def test_C6_a_launch_whose_event_cannot_be_recorded_is_untimed(sim):
    run = sim.record("streams", "early_releases", WARPSIM_FAIL="cuEventRecord:400")
    assert {row["timing"] for _, row in pair_with_log(run)} == {"untimed"}


@pytest.mark.parametrize("driver_version", [13020, 12020])
def test_C7_names_stay_right_when_handles_are_reused(sim, driver_version):
    run = sim.record("kernels", "reused_handles", WARPSIM_DRIVER_VERSION=driver_version)
    names = [row["kernel_name"] for row in rows_of(run)]
    assert names == ["k0", "l0", "l0", "k1", "l1", "l1", "k2", "l2", "l2"]


def test_C7_a_module_that_was_loaded_unseen_keeps_its_names_when_another_is_unloaded(sim):
    run = sim.record("kernels", "privately_loaded", WARPSIM_DRIVER_VERSION=11080)
    assert [row["kernel_name"] for row in rows_of(run)] == ["private"] * 2


def test_C7_kernels_that_were_only_enumerated_have_their_names(sim):
    assert_matches_log(sim.record("kernels", "enumerated_handles"))


def test_C8_packed_arguments_vast_grids_and_long_names_are_recorded_whole(sim):
    run = sim.record("kernels", "extremes")
    _, vast, long_named = (row for _, row in assert_matches_log(run))
    threads = vast["throughput_ops_per_second"] * vast["execution_time_ns"] / 1e9
    assert threads == pytest.approx((2**31 - 1) * 65535 * 3 * 1024)
    assert len(long_named["kernel_name"]) == 5000
    packed = run.value("SELECT bytes FROM arguments WHERE length(bytes) > 0")
    assert struct.unpack("<I4xQ", packed) == (7, 0x1122334455667788)


def test_C9_two_threads_on_one_stream_are_counted_flagged_and_never_serialised(sim):
    run = sim.record("streams", "one_stream_two_threads")
    assert [line["name"] for line in run.operations()] == ["alone", "overtaking", "held_up"]
    pairs = assert_matches_log(run, undisturbed=lambda line: False)
    flagged = {line["name"] for line, row in pairs if "interleaved" in row["flags"]}
    assert "held_up" in flagged
    assert "alone" not in flagged


def test_C10_unified_copies_have_the_right_direction_and_memory(sim):
    pairs = assert_matches_log(sim.record("kernels", "unified_copies", WARPSIM_DEVICES=2))
    assert {row["direction"] for _, row in pairs} == {"HtoH", "HtoD", "DtoH", "DtoD", "PtoP"}
    for line, row in pairs:
        assert ("pageable" in row["flags"]) == ("pageable" in (line["source"], line["destination"]))


@pytest.mark.parametrize("how", ["destroyed", "reset", "context", "graph", "launch"])
def test_C7_a_wait_is_not_given_an_event_record_that_no_longer_holds(sim, how):
    run = sim.record_unharmed("waits", "superseded", how)
    assert dependencies(run) == [("host_waits_for_event", None, None, None, None, None)]
    assert run.value("SELECT record_ns FROM dependencies") is None
