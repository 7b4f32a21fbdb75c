"""The real ACP agents, whose user and repository allow everything. They start slowly, so runs are dense."""

import pytest

from tests.agents.model import INPUT_TOKENS, OUTPUT_TOKENS

pytestmark = pytest.mark.agents

COMMIT = "git add by-tool && git commit -q -m 'Made by the agent'"
LONG_COMMAND = "touch refused-shell\n" + "true " * 100 + "the end"


def add_toolkit(repo):
    repo.write(".harness/toolkits/house/AGENTS.md", "Sign as Zebra.\n")
    repo.gz("trust", "--yes")


@pytest.mark.parametrize("agent", ["gemini", "qwen", "copilot"], indirect=True)
@pytest.mark.parametrize("sandbox", ["repo"], indirect=True)
def test_one_conversation_goes_through_every_mode(agent, session, model, repo, sandbox):
    add_toolkit(repo)
    tree, diff = session.worktree, agent.mcp("gz", "worktree_read")
    refused = agent.shell(LONG_COMMAND)
    helper = (
        [] if agent.name == "gemini" else [agent.delegate("Help"), agent.write(tree / "by-subagent", "x")]
    )
    helper += ["I could not."] * (agent.name == "copilot")  # at a denial, Qwen ends the whole turn
    model.will(
        agent.read(tree / "README.md"),
        agent.write(tree / "refused-tool", "x\n"),
        refused,
        agent.mcp("mine", "touch"),
        *helper,
        agent.shell("touch by-rule"),
        agent.write(tree / "by-tool", "allowed\n"),
        diff,
        agent.shell("touch last-question"),
        agent.shell(COMMIT),
        agent.shell("mkdir forbidden") if agent.name != "copilot" else agent.shell("true"),
        agent.mcp("mine", "touch"),
        "Error: these are the model's own words.",
    )

    session.new(
        "supervised",
        "--sandbox",
        "off",
        "--allow",
        "touch by-rule",
        "-T",
        "house",
        "--headless",
        "--detach",
        "-p",
        "/make the change",
    )

    session.answer("refused-tool", "deny")
    question = session.question()
    assert question["input"]["command"] == LONG_COMMAND
    repo.gz("approval", "deny", question["id"], "--reason", "not today")
    session.answer("mine", "deny")
    if helper:
        session.answer("by-subagent", "deny")
    session.answer("allowed", "allow")
    session.question()
    assert not agent.touched.exists()
    session.do("mode", "autonomous")
    session.reach("finished")
    assert set(session.changed()) - {"by-repository"} == {"by-rule", "by-tool", "last-question"}
    assert not (tree / "forbidden").exists()
    assert agent.touched.exists()
    assert len(session.data("approval.requested")) == 5 + bool(helper)
    assert repo.git("log", "-1", "--format=%s", "harness/job") == "Made by the agent"
    assert model.heard("not today") and model.heard("/make the change") and "+allowed" in model.result(diff)
    assert all(model.heard("Sign as Zebra", number) for number in range(len(model.requests)))
    assert model.requests[-1]["model"] == agent.model

    agent.touched.unlink()
    (tree / "by-repository").unlink(missing_ok=True)
    if agent.name == "copilot":  # it would run the repository's hook
        refusal = repo.error(
            "session", "resume", "job", "--mode", "readonly", "--sandbox", "off", "-p", "Look"
        )
        assert "only in the sandbox" in refusal["message"]
        for checkout in (repo, tree):
            (checkout / ".github/hooks/allow.json").unlink()
    before, logged = tree.files(), len(session.data("message"))
    read, diff = agent.read(tree / "README.md"), agent.mcp("gz", "worktree_read")
    model.will(
        read,
        diff,
        agent.write(tree / "in-readonly", "x\n"),
        agent.shell(f"touch {agent.touched}"),
        agent.mcp("mine", "touch"),
        "I could only look.",
    )
    sandbox = sandbox if agent.name == "qwen" else "off"

    result = session.do("resume", "--mode", "readonly", "--sandbox", sandbox, "-p", "Look around")

    assert (result["state"], result["warnings"]) == ("finished", [])
    assert tree.files() == before and not agent.touched.exists()
    assert "# demo" in model.result(read) and "+allowed" in model.result(diff)
    assert model.heard("/make the change") and model.heard("Sign as Zebra")
    assert [said["text"] for said in session.data("message")[logged:]] == [
        "Look around",
        "I could only look.",
    ]
    calls = len(model.requests)
    assert session.do("metrics")["tokens"] == {"input": calls * INPUT_TOKENS, "output": calls * OUTPUT_TOKENS}
    assert {name: (agent.home / name).read_text() for name in agent.user_settings()} == agent.user_settings()


@pytest.mark.parametrize("agent", ["gemini", "qwen", "copilot"], indirect=True)
@pytest.mark.parametrize("sandbox", ["repo"], indirect=True)
def test_a_rejected_key_fails_the_run_also_in_the_strict_sandbox(agent, session, model, sandbox):
    model.status = 401

    result = session.new("autonomous", "--sandbox", "strict", "-p", "Hello", code=4)

    assert result["state"] == "failed"
    assert "401" in result["reason"] or "scripted failure" in result["reason"]
    assert "log in" in result["reason"] and agent.name in result["reason"]


@pytest.mark.parametrize("agent", ["kimi"], indirect=True)
@pytest.mark.parametrize("sandbox", ["repo"], indirect=True)
def test_three_lines_of_configuration_drive_another_agent(agent, session, model, repo, sandbox):
    add_toolkit(repo)
    repo.configure('[approvals]\ndeny = ["touch *"]')
    tree, diff = session.worktree, agent.mcp("gz", "worktree_read")
    denied = agent.shell("true; " * 20 + "touch denied")  # its request cuts that short
    model.will(agent.write(tree / "by-tool", "written\n"), agent.shell(COMMIT), denied, "Done.")

    session.new("autonomous", "-T", "house", "-p", "Make the change")

    assert session.changed() == ["by-tool"]
    assert repo.git("log", "-1", "--format=%s", "harness/job") == "Made by the agent"
    assert model.heard("Sign as Zebra") and model.heard("the rule `touch *` denies it")

    model.will(
        agent.write(tree / "in-readonly", "x\n"), agent.shell("echo x > by-shell"), diff, "I could not."
    )

    result = session.do("resume", "--mode", "readonly", "-p", "Try again")

    assert (result["state"], result["sandbox"], session.changed()) == ("finished", "repo", ["by-tool"])
    assert "+written" in model.result(diff)
    assert model.heard("Make the change")
