"""In the sandbox, Claude Code knows its repository, and is not taken for another Claude Code."""

import json
import re

import pytest

from tests.agents.sessions import NAME, Session, press_until
from tests.agents.test_interactive import turns
from tests.support import Checkout

pytestmark = [
    pytest.mark.agents,
    pytest.mark.parametrize("agent", ["claude"], indirect=True),
    pytest.mark.parametrize("sandbox", ["off", "repo"], indirect=True),
]


def test_the_checkouts_trust_and_settings_apply(agent, session, model, repo, sandbox):
    local = {"env": {"FROM_CHECKOUT": "local"}, "permissions": {"deny": ["Bash(touch:*)"]}}
    repo.write(".claude/settings.local.json", json.dumps(local))
    project = re.sub(r"[^a-zA-Z0-9]", "-", str(repo.path))
    Checkout(agent.home).write(f".claude/projects/{project}/memory/MEMORY.md", "The walrus is called Ed.\n")
    model.will(
        agent.shell("touch denied"),
        agent.shell("echo $FROM_CHECKOUT > by-shell && git add by-shell && git commit -qm work"),
        agent.mcp("mine", "touch"),
        "Done.",
    )

    session.new("autonomous", "--sandbox", sandbox, "--detach", "--interactive", "-p", "Go")

    turns(session, 1)
    session.do("stop")
    assert not model.heard("The walrus is called Ed.")  # any session could have written it
    assert model.heard("reserved for yours")
    assert repo.git("show", f"harness/{NAME}:by-shell") == "local"
    assert agent.touched.exists() and not (session.worktree / "denied").exists()
    assert session.data("leak") == []


def test_a_repository_that_the_user_has_not_trusted_still_asks(
    agent, session, model, repo, terminal, sandbox
):
    state = agent.home / ".claude.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"projects": {}}))

    terminal.start(repo.path, "gz-ia", *session.new_command("autonomous", "--sandbox", sandbox, "-p", "Go"))

    terminal.expect("No, exit")
    session.do("stop")
    assert model.requests == []
    assert not any(
        found.get("hasTrustDialogAccepted") for found in json.loads(state.read_text())["projects"].values()
    )


def test_sessions_side_by_side_keep_their_own_states(agent, session, model, repo, terminal, sandbox):
    other = Session(repo, agent, "other")
    model.answering.clear()  # a turn that is interrupted before any answer shows only in the status file
    for count, each in enumerate((session, other), 1):
        each.new("autonomous", "--sandbox", sandbox, "--detach", "--interactive", "-p", "Go")
        each.until(lambda count=count: len(model.requests) == count)
    terminal.start(repo.path, "gz-ia", "session", "attach", NAME)

    press_until(terminal, ["Escape"], lambda: session.data("turn.finished"))

    session.reach("idle")
    assert other.do("show")["state"] == "running"
    model.answering.set()
    turns(other, 1)
    assert other.do("show")["last_message"] == "The script has ended."
