"""Codex on a machine that refuses user namespaces, as Docker and Ubuntu 24.04 do."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.agents.conftest import INSTALLED

pytestmark = [
    pytest.mark.agents,
    pytest.mark.parametrize("agent", ["codex"], indirect=True),
    pytest.mark.parametrize("sandbox", ["repo"], indirect=True),  # bubblewrap plays that machine
]
REFUSING = ("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--cap-drop", "ALL")


@pytest.fixture
def gz(network, repo, sandbox):
    def gz(*args, path=INSTALLED):
        gz_ia = ["env", f"PATH={path}:{os.environ['PATH']}", Path(sys.executable).with_name("gz-ia")]
        argv = [*network.enter, *REFUSING, *gz_ia, *args]
        return json.loads(subprocess.run(argv, cwd=repo.path, capture_output=True).stdout)

    return gz


@pytest.fixture
def new(session, gz):
    return lambda mode, *args: gz(*session.new_command(mode, "--json", "-p", "Go", *args))


def test_doctor_does_not_call_it_ok(gz, agent, tmp_path):
    (only := tmp_path / "only").mkdir()  # or every agent would be asked for its version
    (only / "codex").symlink_to(Path(INSTALLED, "codex"))
    checks = {check["name"]: check for check in gz("doctor", "--json", path=only)["checks"]}
    assert checks["codex"]["status"] != "ok" and "sandbox does not start" in checks["codex"]["message"]


def test_the_run_is_refused_with_a_cure_that_works(new, agent, session, model):
    for mode in ("readonly", "supervised", "autonomous"):
        error = new(mode)["error"]
        assert "could run no command" in error["message"] and "gz-ia doctor" in error["hints"][-1]
        assert ("danger-full-access" in error["hints"][0]) == (mode != "readonly")
    assert not session.worktree.path.exists() and not model.requests
    model.will(agent.shell("echo x > by-shell"))

    result = new("autonomous", *error["hints"][0].rpartition(": ")[2].split())

    assert (result["state"], result["sandbox"]) == ("finished", "off")
    assert (session.worktree / "by-shell").exists()


def test_in_a_pod_only_what_helps_there_is_hinted(new, monkeypatch):
    monkeypatch.setenv("GZ_IA_PLACE", "pod")
    (hint,) = new("autonomous")["error"]["hints"]
    assert hint.endswith("-- --sandbox danger-full-access")
