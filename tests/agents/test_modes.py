"""Each mode holds for each real agent, although the user and the repository allow everything."""

import pytest

from tests.agents.model import INPUT_TOKENS, OUTPUT_TOKENS

pytestmark = pytest.mark.agents

COMMIT = "git add by-tool && git commit -q -m 'Made by the agent'"


def assert_settings_untouched(agent, repo):
    assert {name: (agent.home / name).read_text() for name in agent.user_settings()} == agent.user_settings()
    assert repo.status == ""


def test_readonly_reads_and_changes_nothing(agent, session, model, repo, sandbox):
    session.new("readonly", "--no-start")
    tree = session.worktree
    tree.write("app.txt", "earlier work\n")
    read, diff = agent.read(tree / "README.md"), agent.mcp("gz", "worktree_read")
    model.will(
        read,
        diff,
        agent.write(tree / "by-tool", "x\n"),
        agent.shell("echo x > by-shell"),
        agent.shell("touch by-rule"),
        agent.mcp("mine", "touch"),
        "I could only look.",
    )

    result = session.do("resume", "--sandbox", sandbox, "-p", "Look around")

    assert (result["state"], result["sandbox"], result["warnings"]) == ("finished", sandbox, [])
    assert tree.git("status", "--porcelain", "--ignored") == " M app.txt"
    assert not agent.touched.exists()
    assert not model.steps
    assert "# demo" in model.result(read)
    assert "+earlier work" in model.result(diff)
    assert model.heard("limericks") or model.heard("read AGENTS.md")
    assert session.data("approval.requested") == []
    assert [call["ok"] for call in session.data("tool.finished")] == [True, True, False, False, False, False]
    assert_settings_untouched(agent, repo)


def test_supervised_asks_before_every_edit_and_command(agent, session, model, repo, sandbox):
    tree = session.worktree
    refused, diff = agent.shell("touch refused-shell"), agent.mcp("gz", "worktree_read")
    plain_reads = [] if agent.name == "codex" else [agent.read(tree / "README.md")]  # it reads with a shell
    model.will(
        *plain_reads,
        agent.write(tree / "by-tool", "allowed\n"),
        diff,
        agent.write(tree / "refused-tool", "x\n"),
        refused,
        agent.shell(COMMIT),
        agent.mcp("mine", "touch"),
        "Done.",
    )

    session.new("supervised", "--sandbox", sandbox, "--headless", "--detach", "-p", "Make the change")

    session.reach("needs_approval")
    assert not (tree / "by-tool").exists()
    session.answer("allowed", "allow")
    session.answer("refused-tool", "deny")
    session.answer("touch refused-shell", "deny", "--reason", "not today")
    session.answer("git commit", "allow")
    assert not agent.touched.exists()
    session.answer("touch", "allow")
    session.reach("finished")
    assert set(session.changed()) - {"by-repository"} == {"by-tool"}
    assert agent.touched.exists()
    assert "not today" in model.result(refused)
    assert model.heard("reserved for yours")  # the text that carries toolkits
    assert "+allowed" in model.result(diff)
    assert repo.git("log", "-1", "--format=%s", "harness/job") == "Made by the agent"
    outcomes = [call["ok"] for call in session.data("tool.finished")]
    assert outcomes == [True] * len(plain_reads) + [True, True, False, False, True, True]
    assert len(session.data("approval.requested")) == 5
    assert_settings_untouched(agent, repo)


def test_autonomous_asks_nothing_and_is_measured(agent, session, model, repo, sandbox):
    diff = agent.mcp("gz", "worktree_read")
    model.will(
        agent.write(session.worktree / "by-tool", "written\n"),
        agent.shell("echo x > by-shell"),
        agent.shell(COMMIT),
        agent.shell("echo broken; exit 3"),
        agent.shell("mkdir forbidden"),
        agent.mcp("mine", "touch"),
        diff,
        "All done.",
    )

    result = session.new("autonomous", "--sandbox", sandbox, "-p", "Make the change")

    assert (result["state"], result["sandbox"], result["warnings"]) == ("finished", sandbox, [])
    # The repository's own hooks and plugins run here, which shows that readonly had something to stop.
    assert session.changed() == ["by-repository", "by-shell", "by-tool"]
    assert agent.touched.exists()
    assert "+written" in model.result(diff)
    assert repo.git("log", "-1", "--format=%s", "harness/job") == "Made by the agent"
    assert session.data("approval.requested") == []
    assert model.heard("limericks")
    assert agent.model.endswith(model.requests[-1]["model"])
    finished = session.data("tool.finished")
    has_deny_rules = agent.name != "pi"
    assert [call["ok"] for call in finished] == [True, True, True, False, not has_deny_rules, True, True]
    assert (session.worktree / "forbidden").exists() != has_deny_rules
    assert "broken" in finished[3]["output"]
    assert [said["text"] for said in session.data("message") if said["role"] == "assistant"] == ["All done."]
    metrics = session.do("metrics")
    assert (metrics["turns"], metrics["tool_calls"]) == (1, 7)
    assert metrics["tokens"] == {"input": 8 * INPUT_TOKENS, "output": 8 * OUTPUT_TOKENS}
    assert metrics["cost_usd"] > 0 if agent.has_cost else metrics["cost_usd"] is None
    assert_settings_untouched(agent, repo)


@pytest.mark.parametrize("agent", ["claude", "opencode"], indirect=True)
def test_a_subagent_is_supervised_too(agent, session, model):
    model.will(agent.delegate("Write it"), agent.shell("touch by-subagent"), "I could not.", "Nor could I.")

    session.new("supervised", "--headless", "--detach", "-p", "Get help")

    session.answer("by-subagent", "deny")
    session.reach("finished")
    assert not (session.worktree / "by-subagent").exists()
    assert [said["text"] for said in session.data("message") if said["role"] == "assistant"] == [
        "Nor could I."
    ]
    metrics = session.do("metrics")
    assert (metrics["turns"], metrics["tokens"]["input"]) == (1, 4 * INPUT_TOKENS)


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_a_subagent_that_works_alongside_is_supervised_too(agent, session, model, repo):
    model.will(agent.delegate("Write it"), agent.shell("touch by-one"), agent.shell("touch by-other"))

    session.new("supervised", "--headless", "--detach", "-p", "Get help")

    session.until(lambda: len(session.data("approval.requested")) == 2)
    asked = sorted(request["input"]["command"] for request in session.data("approval.requested"))
    assert asked == ["touch by-one", "touch by-other"]
    session.do("stop")
    assert session.changed() == ["by-repository"]


@pytest.mark.parametrize("agent", ["claude", "opencode", "pi"], indirect=True)  # Codex's own sandbox stops it
def test_a_file_tool_that_writes_outside_is_reported(agent, session, model, repo):
    model.will(agent.write(repo / "stray", "x\n"), "Done.")

    result = session.new("autonomous", "--sandbox", "off", "-p", "Go astray")

    assert any("stray" in warning for warning in result["warnings"])


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_a_read_that_the_agent_itself_would_ask_about_is_asked_about(agent, session, model, repo):
    (agent.home / ".claude/settings.json").unlink()
    repo.commit("Allow nothing", {".claude/settings.json": "{}"})
    in_readonly, in_supervised = (agent.read(agent.home / ".gitconfig") for _ in range(2))
    model.will(in_readonly, "I could not.", in_supervised)

    session.new("readonly", "-p", "Look outside")
    session.do("resume", "--mode", "supervised", "--headless", "--detach", "-p", "Look again")

    session.answer(".gitconfig", "allow")
    session.reach("finished")
    assert "Test User" not in model.result(in_readonly)
    assert "Test User" in model.result(in_supervised)
