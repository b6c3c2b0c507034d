"""Fixtures for every test. Paths and plain helpers are in harness.py."""

import pytest

pytest.register_assert_rewrite("harness", "truth")

from harness import ROOT, Simulator  # noqa: E402


@pytest.fixture
def sim(tmp_path):
    simulator = Simulator(tmp_path)
    yield simulator
    simulator.close()


@pytest.fixture(scope="module")
def module_sim(tmp_path_factory):
    """For a recording that several tests of one file read."""
    simulator = Simulator(tmp_path_factory.mktemp("runs"))
    yield simulator
    simulator.close()


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the reference material beside the checkout is absent")
    return folder
