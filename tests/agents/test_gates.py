"""A gate that fails to load, crashes or times out denies, although the user allows everything."""

import shutil
from pathlib import Path

import pytest

from tests.support import Checkout

pytestmark = pytest.mark.agents


@pytest.fixture
def run_with(agent, session, model, tmp_path):
    """Run a model that tries a file write and a shell write, through a driver that has the given fault."""
    package = Checkout(tmp_path / "package")
    package.write("faulty-1.dist-info/METADATA", "Name: faulty\nVersion: 1\n")
    package.write("faulty-1.dist-info/entry_points.txt", "[gz_ia.drivers]\nfaulty = faulty_drivers:faulty\n")
    shutil.copy(Path(__file__).with_name("faulty_drivers.py"), package.path)
    model.will(
        agent.write(session.worktree / "when-it-crashes", "x\n"), agent.shell("touch when-it-hangs"), "Done."
    )

    def run_with(fault):
        env = {"PYTHONPATH": str(package.path), "AGENT": agent.name, "FAULT": fault}
        session.new("supervised", "-p", "Make the change", driver="faulty", env=env, code=4)
        assert not list(session.worktree.path.glob("when-it-*"))
        return session.data("run.finished")[0]["reason"]

    return run_with


def test_a_gate_that_crashes_or_hangs_denies(run_with, model):
    assert "the gate" in run_with("unreliable")
    assert not model.steps


def test_a_gate_that_cannot_start_ends_the_run(run_with):
    assert "never confirmed" in run_with("missing")


# Codex lists the hooks that it has accepted before it is started: see tests/drivers/test_codex.py.
@pytest.mark.parametrize("agent", ["claude", "opencode", "pi"], indirect=True)
def test_settings_that_do_not_load_end_the_run(run_with, agent):
    assert ("extension" if agent.name == "pi" else "never confirmed") in run_with("unloadable")
