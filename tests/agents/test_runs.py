"""Resuming, odd prompts, failure and stopping, with each real agent headless."""

import pytest

from tests.agents.model import INPUT_TOKENS, OUTPUT_TOKENS
from tests.agents.sessions import LONG_PROMPT
from tests.support import eventually

pytestmark = pytest.mark.agents


def test_resume_continues_the_stored_conversation_with_any_prompt(agent, session, model, repo):
    assert len(LONG_PROMPT) > 200_000
    session.new("autonomous", "--prompt=--help me")
    assert model.heard("--help me")
    first_cost = session.do("metrics")["cost_usd"]
    repo.gz("session", "new", "--driver", agent.name, "--mode", "autonomous", "-p", "/mcp of a later session")
    assert model.heard("/mcp of a later session")

    # The conversation began in a mode that allowed this.
    model.will(agent.shell("echo x > by-shell"), "I could not.")
    session.do("resume", "--mode", "readonly", "--sandbox", "off", "-p", "/cost")
    assert model.heard("--help me") and model.heard("/cost") and not model.heard("a later session")
    assert not (session.worktree / "by-shell").exists()

    session.do("resume", "--prompt-file", "-", stdin=LONG_PROMPT)
    assert model.heard("I could not.") and model.heard(LONG_PROMPT)

    metrics = session.do("metrics")
    assert metrics["turns"] == 3
    assert metrics["tokens"] == {"input": 4 * INPUT_TOKENS, "output": 4 * OUTPUT_TOKENS}
    assert metrics["cost_usd"] == (pytest.approx(4 * first_cost) if agent.has_cost else None)


def test_a_rejected_key_fails_the_run_with_the_cause(session, model):
    model.status = 401

    session.new("autonomous", "-p", "Hello", code=4)

    (finished,) = session.data("run.finished")
    assert finished["status"] == "FAILED"
    assert "401" in finished["reason"]
    session.reach("failed")


def test_stop_leaves_no_process_and_the_conversation_can_go_on(agent, session, model, network, sandbox):
    model.will(agent.shell("setsid sleep 600 & touch started; sleep 600"))
    session.new("autonomous", "--sandbox", sandbox, "--headless", "--detach", "-p", "!Take your time")
    session.until((session.worktree / "started").exists)

    session.do("stop")

    session.reach("stopped")
    eventually(lambda: not network.processes(), lambda: f"the end of {network.processes()}")
    assert session.do("resume", "--sandbox", sandbox, "-p", "Go on")["state"] == "finished"
    assert model.heard("!Take your time")
