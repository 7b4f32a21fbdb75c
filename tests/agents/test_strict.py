"""Each real agent in the strict sandbox, which it leaves only for its model, and without its key."""

import json

import pytest

from tests.agents.clis import KEY
from tests.agents.sessions import NAME
from tests.agents.test_interactive import turns

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("sandbox", ["repo"], indirect=True)]

LOOK = f"grep -rlsa {KEY[:-1]}[{KEY[-1]}] ~ /run /proc/[0-9]*/environ; echo looked"


def test_it_asks_commits_and_resumes_on_a_terminal(agent, session, model, repo, home, sandbox, terminal):
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    work = agent.shell(f"({LOOK}) > found; git add found; git commit -qm work; touch ~/planted")
    model.will(work, agent.mcp("gz", "worktree_read", session_id="other"), "Remember the walrus.")
    repo.session("other")

    session.new("supervised", "--sandbox", "strict", "--detach", "--headless", "-p", "Go")

    session.answer("found", "allow")
    session.reach("finished")
    assert repo.git("show", f"harness/{NAME}:found") == "looked"
    assert model.heard("only your own session")
    assert KEY in model.keys and KEY not in json.dumps(model.requests)
    assert session.data("network.refused") == [] and session.data("leak") == []
    assert {path: path.read_bytes() for path in before} == before
    assert not (home / "planted").exists() and not (home / agent.conversations).exists()

    model.will(agent.shell("echo again > again"), "Resumed.")
    session.do("resume", "--mode", "autonomous", "--detach", "--interactive", "-p", "Go on")

    turns(session, 2)
    assert model.heard("Remember the walrus.") and (session.worktree / "again").exists()
    assert not [note for note in session.data("note") if "handover" in note["message"]]
    assert len(session.data("usage")) > 1
    terminal.start(repo.path, "gz-ia", "session", "attach", NAME, size=(90, 30))
    terminal.expect("Resumed.")
    assert session.do("show")["sandbox"] == "strict"
    session.do("stop")
    session.reach("stopped")
    assert session.data("network.refused") == []


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_codexs_own_sandbox_starts_inside_a_readonly_one(agent, session, model, sandbox):
    model.will(look := agent.shell("git log -1 --format=%s; touch written"), "Done.")

    session.new("readonly", "--sandbox", "strict", "--headless", "-p", "Go")

    assert "Configure the agent" in model.result(look) and not (session.worktree / "written").exists()


@pytest.mark.parametrize("agent", ["gemini", "qwen", "copilot"], indirect=True)
def test_an_acp_agent_commits_and_resumes(agent, session, model, repo, sandbox):
    model.will(agent.shell(f"({LOOK}) > found; git add found; git commit -qm work"), "Remember the walrus.")

    session.new("autonomous", "--sandbox", "strict", "--headless", "-p", "Go")
    session.do("resume", "--headless", "-p", "Go on")

    assert repo.git("show", f"harness/{NAME}:found") == "looked"
    assert KEY in model.keys and model.heard("Remember the walrus.")
    assert not [note for note in session.data("note") if "handover" in note["message"]]
    assert session.data("network.refused") == []
