"""A toolkit's instructions and skills, and the kept notes, reach each real agent's model."""

import json

import pytest

from harness.project.repository import find_repository
from harness.toolkits import memory
from tests.agents.model import Call
from tests.support import Checkout

pytestmark = pytest.mark.agents

KIT = ".harness/toolkits/house"
LONG = "".join(f"Rule {number} of the house is to mind the héron.\n" for number in range(700))
USERS_OWN = {
    "claude": ".claude/CLAUDE.md",
    "codex": ".codex/AGENTS.md",
    "opencode": ".config/opencode/AGENTS.md",
    "pi": ".pi/agent/APPEND_SYSTEM.md",
}


def test_they_arrive_whole_and_are_renewed_for_a_resume_and_its_subagents(agent, session, model, repo):
    Checkout(agent.home).write(USERS_OWN[agent.name], "Call me Captain.\n")
    repo.write(f"{KIT}/AGENTS.md", LONG)
    repo.write(f"{KIT}/skills/knots/SKILL.md", "---\ndescription: How to tie knots\n---\nUse a bowline.\n")
    skill = agent.mcp("gz", "skill_read", name="knots")
    model.will(skill, agent.mcp("gz", "remember", text="The tide is at noon"), "Done.")

    first = session.new("readonly", "-T", "house", "-p", "Look around")

    for text in (LONG.strip(), "knots: How to tie knots", "Call me Captain.", f"ports {first['port']} to"):
        assert model.heard(text, request=0), text[:40]
    assert model.heard("limericks", request=0) or model.heard("read AGENTS.md", request=0)
    assert "Use a bowline." in model.result(skill)
    assert session.worktree.git("status", "--porcelain", "--ignored") == ""

    (note,) = memory.proposed(found := find_repository(repo.path))
    memory.keep(found, note.id, "The tide is at one")
    repo.write(f"{KIT}/AGENTS.md", "Mind the pelican.\n")
    model.requests.clear()
    model.will(*subagents(agent))

    session.do("resume", "--mode", "autonomous", "-p", "Get help")

    assert len(model.requests) >= len(subagents(agent))
    for number in range(len(model.requests)):
        for text in ("Mind the pelican.", "The tide is at one"):
            assert model.heard(text, request=number), f"request {number} lacks {text}"
    assert model.heard("limericks", request=0) or agent.name == "codex"  # which reads it only at the start
    if agent.name != "pi":
        assert any("Get help" not in json.dumps(request) for request in model.requests), "no subagent ran"
    assert {name: (agent.home / name).read_text() for name in agent.user_settings()} == agent.user_settings()


def subagents(agent):
    """The steps of a turn in which each kind of subagent starts with none of the conversation."""
    if agent.name == "pi":  # it has none
        return ["Done."]
    call = agent.delegate("Look")
    if agent.name == "codex":
        call.input["fork_turns"] = "none"
        return [call, Call("wait_agent", {"timeout_ms": 10_000}, "collaboration"), "Done."]
    explore = agent.delegate("Look")
    explore.input["subagent_type"] = "Explore" if agent.name == "claude" else "explore"
    return [call, "Nothing.", explore, "Nothing.", "Done."]
