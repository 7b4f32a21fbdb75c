"""One whole toolkit on each real agent, judged by what the model receives."""

import contextlib
import json
import os
import subprocess

import psutil
import pytest

from tests.agents.acp_clis import ACP_AGENTS
from tests.agents.clis import AGENTS
from tests.agents.conftest import INSTALLED
from tests.public_servers import EVERYTHING, files_holding, make_toolkit, needs_servers
from tests.support import eventually

pytestmark = [pytest.mark.agents, needs_servers]

SECRET = "swordfish-0123456789"
SKILL = "---\ndescription: How to cut a release\n---\nTag it on a Tuesday.\n"
PNG = "iVBORw0KGgo"


@pytest.fixture
def web_server(network):
    """The namespace has its own ports, and ends the server with the test."""
    env = {"PATH": f"{INSTALLED}:{os.environ['PATH']}", "PORT": "3001"}
    argv = [*network.enter, EVERYTHING, "streamableHttp"]
    with subprocess.Popen(argv, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        assert any(b"listening" in line for line in server.stderr)
        yield server
        server.kill()


def command_lines(network):
    for process in network.processes():
        with contextlib.suppress(psutil.Error):
            yield " ".join(process.cmdline())


@pytest.mark.parametrize("agent", AGENTS | ACP_AGENTS, indirect=True)
def test_instructions_a_skill_and_two_servers_arrive_and_the_secret_does_not(
    agent, session, model, network, web_server, home, tmp_path
):
    servers = {
        "local": {"command": EVERYTHING, "env": {"PASSED": "${TRACKER}"}, "tools": ["get-env"]},
        "web": {"url": "http://127.0.0.1:3001/mcp", "headers": {"X-Key": "${TRACKER}"}},
    }
    files = {"AGENTS.md": "Sign as Ada.\n", "skills/release/SKILL.md": SKILL, ".mcp.json": servers}
    own = agent.user_settings().get(".config/gz-ia/config.toml", "")
    make_toolkit(home, files, 'TRACKER = { env = "PLAIN" }\n' + own)
    skill = agent.mcp("gz", "skill_read", name="release")
    env, image = agent.mcp("gz", "local__get-env"), agent.mcp("gz", "web__get-tiny-image")
    echo, shell = agent.mcp("gz", "web__echo", message="over http"), agent.shell("env")
    model.will(skill, env, echo, shell, image, "Done.")
    model.answering.clear()

    options = ("-T", "kit", "--headless", "--detach", "-p", "Go")
    session.new("autonomous", *options, env={"PLAIN": SECRET})
    session.until(lambda: model.requests)
    running = list(command_lines(network))
    model.answering.set()
    session.reach("finished")

    assert model.heard("Sign as Ada.", 0) and model.heard("How to cut a release", 0)
    assert "Tag it on a Tuesday." in model.result(skill)
    assert "[masked TRACKER]" in model.result(env)
    assert "Echo: over http" in model.result(echo)
    assert "GZ_IA_PORT=" in model.result(shell) and "PLAIN=" not in model.result(shell)
    assert "The image above is the MCP logo." in model.result(image)
    if agent.name not in ("copilot", "qwen"):  # these pass no image on to the scripted model
        assert PNG in json.dumps(model.requests[-1])
    assert sum(EVERYTHING in line for line in running) >= 2
    assert SECRET not in json.dumps([model.requests, running])
    assert not files_holding(SECRET, tmp_path, os.environ["TMPDIR"])
    assert set(session.changed()) <= {"by-repository"}
    eventually(lambda: [process.pid for process in network.processes()] == [web_server.pid])
