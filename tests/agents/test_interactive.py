"""Each real agent on a terminal."""

import json

import pytest

from tests.agents.model import INPUT_TOKENS
from tests.agents.sessions import LONG_PROMPT, NAME, press_until
from tests.support import Checkout

pytestmark = pytest.mark.agents


def decide(session, terminal, about, *, allow):
    """Answer on the terminal: in the agent's own dialog, or in gz-ia's if it has none."""
    question = session.question()
    assert about in json.dumps([question["tool"], question["input"]])
    assert question["answerable"] == (session.agent.name == "codex")
    assert not (session.worktree / about).exists()
    text, yes, no = session.agent.dialog
    terminal.expect(text)
    decided = len(session.data("approval.decided"))
    press_until(terminal, yes if allow else no, lambda: len(session.data("approval.decided")) > decided)


def turns(session, count):
    session.until(lambda: len(session.data("turn.finished")) == count)
    session.reach("idle")


def said(session, role):
    return [message["text"] for message in session.data("message") if message["role"] == role]


def assert_tokens_counted_once(session, model):
    """Some agents count their requests for a title, and some do not."""
    calls = session.do("metrics")["tokens"]["input"] / INPUT_TOKENS
    assert len(model.requests) <= calls <= len(model.requests) + model.asides


def test_supervised_asks_on_the_terminal(agent, session, model, repo, terminal):
    tree = session.worktree
    write, theirs = agent.write(tree / "by-tool", "x\n"), agent.mcp("mine", "touch")
    model.will(write, agent.mcp("gz", "worktree_read"), theirs, "Written.")
    terminal.start(repo.path, "gz-ia", *session.new_command("supervised", "--prompt=/help with @README.md"))

    decide(session, terminal, "by-tool", allow=True)
    decide(session, terminal, "touch", allow=True)
    turns(session, 1)
    assert (tree / "by-tool").exists()
    assert model.heard("/help with @README.md")
    assert said(session, "assistant") == ["Written."]

    model.will(agent.shell("touch by-shell"))
    session.do("send", "!touch by-prompt")
    decide(session, terminal, "by-shell", allow=False)
    turns(session, 2)
    assert model.heard("!touch by-prompt")
    decisions = [decided["decision"] for decided in session.data("approval.decided")]
    assert decisions == ["allowed", "allowed", "denied"]
    assert [call["ok"] for call in session.data("tool.finished")] == [True, True, True, False]

    session.do("stop")
    terminal.expect("[exit ")
    assert set(session.changed()) - {"by-repository"} == {"by-tool"}
    assert len(said(session, "user")) == 2
    assert_tokens_counted_once(session, model)


def test_a_detached_run_asks_in_the_inbox_and_whoever_attaches(agent, session, model, repo, terminal):
    tree, refused = session.worktree, agent.shell("touch refused")
    model.will(agent.write(tree / "by-tool", "x\n"), refused, agent.shell("touch attached"), "Written.")

    session.new("supervised", "--detach", "--interactive", "-p", "Go")

    session.answer("by-tool", "allow")
    session.answer("refused", "deny", "--reason", "Use the Makefile")
    assert session.question()["answerable"] and not (tree / "attached").exists()
    terminal.start(repo.path, "gz-ia", "session", "attach", NAME, size=(90, 30))
    terminal.expect("touch attached")
    terminal.expect("Allow? [y]es")
    press_until(terminal, ["y", "Enter"], (tree / "attached").exists)
    turns(session, 1)
    terminal.expect("Written.")
    assert set(session.changed()) - {"by-repository"} == {"attached", "by-tool"}
    assert "Use the Makefile" in model.result(refused)
    assert len(session.data("approval.requested")) == 3
    session.do("stop")


@pytest.mark.parametrize("agent", ["claude", "opencode"], indirect=True)
def test_a_detached_agents_own_question_about_a_read_goes_to_the_inbox(agent, session, model, monkeypatch):
    home = Checkout(agent.home)
    home.write(".claude/settings.json", '{"permissions": {"ask": ["Read"]}}')
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"permission": {"external_directory": "ask"}}')
    model.will(
        agent.read(home.write("one/a.txt", "the walrus")), agent.read(home.write("two/b.txt", "the seal"))
    )

    session.new("supervised", "--detach", "--interactive", "-p", "Go")

    session.answer("one/", "allow")
    session.answer("two/", "deny")
    turns(session, 1)
    assert model.heard("the walrus") and not model.heard("the seal")
    assert [call["ok"] for call in session.data("tool.finished")] == [True, False]
    session.do("stop")


def test_readonly_holds_when_detached_and_takes_a_long_prompt(agent, session, model, repo, terminal, sandbox):
    options = ["--sandbox", sandbox, "--detach", "--interactive", "--prompt-file", "-"]
    if agent.name == "codex" and sandbox == "off":
        refusal = session.new("readonly", *options, stdin=LONG_PROMPT, code=1)["error"]
        assert "default.rules" in refusal["message"] and not session.worktree.path.exists()
        (agent.home / ".codex/rules/default.rules").unlink()
    pointed_at = repo / f".git/harness/{NAME}.d/run/prompt.md"
    read = agent.read(pointed_at)
    model.will(read, agent.write(session.worktree / "by-tool", "x\n"), agent.shell("touch by-shell"), "Read.")

    session.new("readonly", *options, stdin=LONG_PROMPT)

    terminal.start(repo.path, "gz-ia", "session", "attach", NAME)
    if agent.name == "codex":  # it points out that it leaves out the repository's .codex
        terminal.expect("Open restricted")
        press_until(terminal, ["Enter"], lambda: "Open restricted" not in terminal.screen)
    turns(session, 1)
    terminal.expect("Read.")
    assert model.heard(str(pointed_at), request=0) and model.heard("reserved for yours", request=0)
    assert pointed_at.read_text() == LONG_PROMPT
    assert "line 1 says" in model.result(read)
    assert not model.steps
    session.do("stop")
    assert session.worktree.status == ""
    assert session.data("approval.requested") == []


@pytest.mark.parametrize("sandbox", ["repo"], indirect=True)
def test_autonomous_resumes_a_headless_conversation(agent, session, model, repo, terminal, sandbox):
    repo.write(".harness/toolkits/house/AGENTS.md", "Mind the heron.\n")
    session.new("autonomous", "--sandbox", "off", "-T", "house", "-p", "Remember the walrus")
    repo.write(".harness/toolkits/house/AGENTS.md", "Mind the pelican.\n")
    tree = session.worktree
    model.will(
        agent.write(tree / "by-tool", "x\n"),
        agent.shell("echo x > by-shell"),
        agent.mcp("mine", "touch"),
        "Done.",
    )

    terminal.start(repo.path, "gz-ia", "session", "resume", NAME, "--sandbox", sandbox, "--prompt=-now write")

    turns(session, 2)
    assert model.heard("walrus") and model.heard("-now write") and model.heard("pelican")
    assert (tree / "by-tool").exists() and (tree / "by-shell").exists() and agent.touched.exists()
    assert session.data("approval.requested") == []
    press_until(terminal, ["C-d", "C-d"], lambda: "[exit 0]" in terminal.screen)
    session.reach("finished")
    assert said(session, "assistant") == ["The script has ended.", "Done."]
    metrics = session.do("metrics")
    assert metrics["tool_calls"] == 3
    assert_tokens_counted_once(session, model)
    assert bool(metrics["cost_usd"]) == agent.has_cost


def test_started_with_no_prompt_it_is_idle_and_a_failed_turn_leaves_it_so(session, model):
    model.status = 401
    session.new("supervised", "--detach", "--interactive")
    session.reach("idle")

    session.do("send", "@everyone hello")

    turns(session, 1)
    assert "@everyone hello" in said(session, "user")[0]
    assert any("401" in note["message"] for note in session.data("note"))


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_an_approved_command_that_takes_long_is_running_not_waiting(agent, session, model, repo, terminal):
    model.will(agent.shell("touch by-shell; sleep 600"))
    terminal.start(repo.path, "gz-ia", *session.new_command("supervised", "-p", "update"))

    decide(session, terminal, "by-shell", allow=True)

    session.reach("running")
    assert session.data("approval.decided")[0]["decision"] == "allowed"
    terminal.press("Escape")
    turns(session, 1)


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_a_hook_of_the_users_cannot_answer_in_their_place(agent, session, model, terminal):
    allow = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
    hooks = {
        "PermissionRequest": [{"hooks": [{"type": "command", "command": f"echo '{json.dumps(allow)}'"}]}]
    }
    (agent.home / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    model.will(agent.shell("touch refused"), agent.shell("touch allowed"))

    terminal.start(session.repo.path, "gz-ia", *session.new_command("supervised", "-p", "Go"))

    session.answer("refused", "deny")
    session.answer("allowed", "allow")
    turns(session, 1)
    assert session.changed() == ["allowed", "by-repository"]


@pytest.mark.parametrize("agent", ["opencode"], indirect=True)
def test_a_command_that_opencode_sees_no_need_to_ask_about_is_asked_about(agent, session, model, terminal):
    model.will(agent.shell("> refused"), agent.shell("cd . > allowed"), agent.shell("touch by-shell"))
    terminal.start(session.repo.path, "gz-ia", *session.new_command("supervised", "-p", "Go"))

    session.answer("refused", "deny")
    session.answer("allowed", "allow")
    decide(session, terminal, "by-shell", allow=True)

    turns(session, 1)
    assert session.changed() == ["allowed", "by-repository", "by-shell"]
    assert len(session.data("tool.started")) == len(session.data("approval.requested")) == 3


@pytest.mark.parametrize("agent", ["pi"], indirect=True)
def test_a_change_too_long_for_pis_dialog_goes_to_the_inbox(agent, session, model, terminal):
    model.will(agent.write(session.worktree / "by-tool", "line\n" * 200 + "the end"))

    terminal.start(session.repo.path, "gz-ia", *session.new_command("supervised", "-p", "Go"))

    session.answer("the end", "allow")
    turns(session, 1)
    assert session.worktree.read("by-tool").endswith("the end")
