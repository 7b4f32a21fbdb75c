"""Approval rules hold for each real agent, headless and on a terminal."""

import pytest

from harness.project.repository import find_repository
from harness.sessions.rules import keep
from harness.workflows.approve import pending
from harness.workflows.rules import keep_always, propose_always
from tests.agents.model import Call
from tests.support import Checkout

pytestmark = pytest.mark.agents

CONFIG = """[approvals]
allow = ["@read-only", "@edits", "tool:mine__touch"]
deny = ["touch forbidden *", "tool:worktree_*"]
"""


@pytest.fixture(autouse=True)
def rules(home):
    Checkout(home).write(".config/gz-ia/config.toml", CONFIG)


def in_folder(agent, folder, command):
    """The calls that run a command somewhere else without saying so in it."""
    return {
        "claude": lambda: [agent.shell(f"cd {folder}"), agent.shell(command)],
        "codex": lambda: [agent._script("exec_command", {"cmd": command, "workdir": folder})],
        "opencode": lambda: [Call("bash", {"command": command, "description": "run it", "workdir": folder})],
        "pi": lambda: [agent.shell(f"cd {folder} && {command}")],
    }[agent.name]()


def decisions(session):
    return [(data["decision"], data["rule"]) for data in session.data("approval.decided")]


@pytest.mark.parametrize("form", ["--headless", "--interactive", "foreground"])
def test_allow_deny_and_a_kept_rule(agent, session, model, repo, terminal, form):
    repo.commit("Embed what git takes for a repository", {"embedded/HEAD": "ref: refs/heads/main\n"})
    state, has_inbox = find_repository(repo.path), form != "foreground" or agent.name == "codex"
    if not has_inbox:  # the agent would ask in its own dialog, so this comes from an earlier "always"
        keep(state, None, ["touch kept"])
    tree = session.worktree
    read, denied = agent.shell("git status -s && cat README.md"), agent.shell("ls; touch forbidden $HOME/x")
    model.will(
        read,
        agent.write(tree / "by-tool", "x\n"),
        denied,
        agent.mcp("mine", "touch"),
        agent.shell("touch kept"),
        *in_folder(agent, "embedded", "git log"),
    )

    if form == "foreground":
        terminal.start(repo.path, "gz-ia", *session.new_command("supervised", "-p", "Go"))
    else:
        session.new("supervised", form, "--detach", "-p", "Go")

    if has_inbox:
        assert session.question()["input"]["command"] == "touch kept"
        keep_always(state, propose_always(state, pending(state)[0], "repo"))
    assert "git log" in session.question()["input"]["command"]
    assert decisions(session)[:5] == [
        ("allowed", "@read-only"),
        ("allowed", "@edits"),
        ("denied", "touch forbidden *"),
        ("allowed", "tool:mine__touch"),
        ("allowed", "touch kept"),
    ]
    assert len(session.data("approval.requested")) == 1 + has_inbox
    if agent.name == "codex":
        assert f"runs in: {tree / 'embedded'}" in repo.gz("approval", "list").stdout
    assert "# demo" in model.result(read)
    assert "the rule `touch forbidden *` denies it" in model.result(denied)
    assert agent.touched.exists()
    session.do("stop")
    assert set(session.changed()) - {"by-repository"} == {"by-tool", "kept"}


def test_deny_holds_in_autonomous_mode(agent, session, model):
    command, tool = agent.shell("touch forbidden"), agent.mcp("gz", "worktree_read")
    model.will(command, tool, agent.shell("touch other"), "Done.")

    assert session.new("autonomous", "-p", "Go")["state"] == "finished"

    assert decisions(session) == [("denied", "touch forbidden *"), ("denied", "tool:worktree_*")]
    assert "`touch forbidden *`" in model.result(command) and "`tool:worktree_*`" in model.result(tool)
    assert set(session.changed()) - {"by-repository"} == {"other"}


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_the_folder_is_known_for_a_model_that_calls_tools_without_scripts(agent, session, model, repo):
    agent.model = "gpt-5.5"
    model.will(*(Call("exec_command", {"cmd": "ls", "workdir": folder}) for folder in (".", str(repo.path))))

    session.new("supervised", "--headless", "--detach", "-p", "Go")

    assert session.question()["call"]["folder"] == str(repo.path)
    assert decisions(session) == [("allowed", "@read-only")]
    session.do("stop")
