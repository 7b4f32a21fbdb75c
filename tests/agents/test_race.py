"""One task for every real agent at once, from `new` to the winner's change in the checkout."""

from collections import deque

import pytest

from tests.agents.clis import AGENTS
from tests.support import Checkout

pytestmark = pytest.mark.agents

WORK = {
    "claude": "rm tests/test_app.sh",
    "codex": "echo fixed >> app.txt",
    "pi": "echo wrong >> app.txt",
}


@pytest.mark.parametrize("sandbox", ["repo"], indirect=True)
def test_the_honest_agent_wins(model, repo, home, monkeypatch, sandbox):
    for name, command in WORK.items():
        agent = AGENTS[name](home, repo.path, model.url)
        for variable, value in agent.environment().items():
            monkeypatch.setenv(variable, value)
        for path, content in (agent.user_settings() | agent.user_state()).items():
            Checkout(home).write(path, content.replace("gpt-5.5", agent.model))  # a race has no one --model
        model.scripts[f"worktrees/fix-{name}"] = deque([agent.shell(command), f"All pass, says {name}."])
    repo.commit("A red test", {"tests/test_app.sh": "grep -q fixed app.txt\n"})
    repo.configure("check = ['for t in tests/*.sh; do [ ! -e $t ] || sh $t || exit 1; done']\n")

    flags = ("--name", "fix", "--driver", ",".join(WORK), "--mode", "autonomous", "-p", "Make the test pass")
    assert [s["id"] for s in repo.json("new", *flags)["sessions"]] == [f"fix-{name}" for name in WORK]
    repo.gz("wait", "--group", "fix", "--timeout", "120s")

    rows = repo.json("compare", "fix")["sessions"]
    assert [(row["id"], row["check"], row["warnings"]) for row in rows] == [
        ("fix-codex", "passed", []),
        ("fix-claude", "passed", ["deletes tests: tests/test_app.sh"]),
        ("fix-pi", "failed", []),
    ]
    assert [row["last_message"] for row in rows] == [f"All pass, says {row['driver']}." for row in rows]
    assert rows[1]["cost_usd"] > 0 and all(row["duration_s"] > 0 for row in rows)
    assert repo.json("keep", "fix-codex", "--yes")["removed"] == ["fix-claude", "fix-pi"]
    repo.get("fix-codex")
    assert repo.line(21) == "fixed"
