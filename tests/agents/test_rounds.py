"""Rounds and budgets, with each real agent."""

import pytest

from tests.agents.model import INPUT_TOKENS, OUTPUT_TOKENS

pytestmark = pytest.mark.agents


def test_an_agent_that_claims_a_pass_mends_its_work_and_then_stops_at_its_budget(agent, session, model, repo):
    repo.configure('check = ["test -e good || ! echo good is missing"]')
    model.will("The tests pass.", agent.shell("touch good"), "Now they do.")

    ended = session.new("autonomous", "--until-check", "-p", "Make it good")

    assert (ended["state"], ended["rounds"], ended["check"]) == ("finished", 2, "passed")
    assert model.heard("The tests pass.") and model.heard("> good is missing")

    # Each budget leaves room for one more reply and a half.
    flag, budget = "--max-tokens", int(4.5 * (INPUT_TOKENS + OUTPUT_TOKENS))
    if agent.has_cost:
        flag, budget = "--max-cost", f"{ended['cost_usd'] * 1.5:.9f}"
    model.will(agent.shell("touch within"), *(agent.shell(f"sleep 2; touch {n}") for n in range(20)))

    ended = session.do("resume", flag, budget, "-p", "Go on", code=4)

    assert "it reached its" in ended["run"]["reason"], session.story()
    assert (session.worktree / "within").exists() and len(model.steps) > 10
