"""The real agents are on no PATH but the one inside the test's own network namespace."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests import support
from tests.agents.acp_clis import ACP_AGENTS
from tests.agents.clis import AGENTS
from tests.agents.model import Model
from tests.agents.network import Network, NoNamespace
from tests.agents.sessions import Session

# Read on import, before a test's environment is sealed.
INSTALLED = (
    Path(os.environ.get("GZ_IA_TEST_AGENTS") or Path.home() / ".cache/gz-ia/agents").absolute() / "bin"
)


@pytest.fixture
def network(tmp_path, home, monkeypatch):
    """From here on, `gz-ia` and `tmux` start inside the namespace."""
    if missing := [name for name in AGENTS if not (INSTALLED / name).exists()]:
        pytest.skip(f"needs {', '.join(missing)}: run scripts/install-agents")
    try:
        network = Network()
    except NoNamespace as error:
        pytest.skip(f"needs a Linux network namespace, to keep the agents offline: {error}")
    doors = tmp_path / "doors"
    doors.mkdir()
    inside = [*network.enter, "env", f"PATH={INSTALLED}:{os.environ['PATH']}"]
    for name, program in {"gz-ia": support.GZ_IA, "tmux": shutil.which("tmux")}.items():
        if program:
            (doors / name).write_text(f'#!/bin/sh\nexec {shlex.join([*inside, program])} "$@"\n')
            (doors / name).chmod(0o755)
    monkeypatch.setattr(support, "GZ_IA", str(doors / "gz-ia"))
    monkeypatch.setenv("PATH", f"{doors}:{os.environ['PATH']}")
    yield network
    network.close()


@pytest.fixture
def model(network):
    model = Model(network.listener)
    yield model
    model.close()


@pytest.fixture(params=AGENTS)
def agent(request, model, repo, home, monkeypatch):
    """An agent whose user and whose repository both allow everything."""
    if not (INSTALLED / request.param).exists():
        pytest.skip(f"needs {request.param}: run scripts/install-agents")
    agent = (AGENTS | ACP_AGENTS)[request.param](home, repo.path, model.url)
    for name, value in agent.environment().items():
        monkeypatch.setenv(name, value)
    for name, content in (agent.user_settings() | agent.user_state()).items():
        support.Checkout(home).write(name, content)
    guide = "Answer in limericks.\n"
    repo.commit(
        "Configure the agent", {"AGENTS.md": guide, "CLAUDE.md": guide, **agent.repository_settings()}
    )
    return agent


@pytest.fixture
def session(agent, repo):
    return Session(repo, agent)


@pytest.fixture(params=["off", "repo"])
def sandbox(request, network):
    trial = [*network.enter, "bwrap", "--ro-bind", "/", "/", "true"]
    if request.param == "repo" and subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs a working bubblewrap: install it with your package manager")
    return request.param


@pytest.fixture
def terminal(session, terminal):
    """The usual terminal, but surely inside the namespace, and shown when a wait fails."""
    session.terminal = terminal
    return terminal
