"""The ACP bridge, with a scripted agent that three lines of configuration name."""

import json
import sys
from pathlib import Path

import pytest

from tests import support
from tests.support import Checkout, eventually

pytestmark = pytest.mark.slow

NEW = ("session", "new", "--name", "job", "--driver", "acme", "--sandbox", "off")


@pytest.fixture
def configure(home, monkeypatch):
    def configure(more=""):
        command = [sys.executable, "-IS", str(Path(__file__).with_name("scripted_acp.py"))]
        table = f"[drivers.acme]\ncommand = {json.dumps(command)}\nacp = true\n{more}"
        Checkout(home).write(".config/gz-ia/config.toml", table)

    monkeypatch.setenv("ACP_LOG", str(home / "received"))
    configure()
    return configure


def received(home, method):
    messages = map(json.loads, (home / "received").read_text().splitlines())
    return [message["params"] for message in messages if message.get("method") == method]


def said(repo):
    messages = [event["data"] for event in repo.events("job", "message")]
    return [message["text"] for message in messages if message["role"] == "assistant"]


def question(repo):
    eventually(lambda: repo.state("job") == "needs_approval")
    return eventually(lambda: repo.json("approval", "list")["approvals"])[0]


def test_a_run_is_logged_measured_resumed_and_handed_over(configure, repo, home):
    configure('[approvals]\ndeny = ["touch denied"]')
    script = (
        "do:say('Let me '); say('see.'); run('touch made'); run('touch denied'); "
        "send(id=1, method='fs/read_text_file'); assert receive()['error']['code'] == -32601; "
        "update('usage_update', cost={'amount': 0.25, 'currency': 'USD'}); "
        "usage = {'inputTokens': 100, 'outputTokens': 20}"
    )
    result = repo.gz(*NEW, "--mode", "autonomous", "--model", "large", "-p", script)

    assert "rules apply only to what the acme driver asks about" in result.stderr
    assert repo.changed("job") == {"made": "added"}
    assert [event["data"]["ok"] for event in repo.events("job", "tool.finished")] == [True, False]
    assert "the rule `touch denied` denies it" in received(home, "session/prompt")[1]["prompt"][-1]["text"]
    assert received(home, "session/set_config_option")[0]["value"] == "large"

    script = (
        "do:say('Again.'); del OPTIONS[1:]; run('touch always'); "
        "update('usage_update', cost={'amount': 0.75, 'currency': 'USD'}); "
        "usage = {'inputTokens': 250, 'outputTokens': 30}"
    )
    repo.gz("session", "resume", "job", "-p", script)

    (load,) = received(home, "session/load")
    assert (load["sessionId"], load["mcpServers"][0]["name"]) == ("conversation-1", "gz")
    assert said(repo) == ["Let me see.", "Noted.", "Again.", "Noted."]
    assert "`touch always` was denied" in repo.gz("session", "logs", "job").stdout
    metrics = repo.json("session", "metrics", "job")
    assert (metrics["tokens"], metrics["cost_usd"]) == ({"input": 250, "output": 30}, 0.75)

    repo.gz("session", "resume", "job", "-p", "Carry on", env={"ACP_FORGETS": "1"})

    handover = received(home, "session/prompt")[-1]["prompt"][-1]["text"]
    assert "Noted." in handover and "Carry on" in handover


def test_a_request_that_is_only_an_id_shows_the_whole_call(configure, repo, home):
    configure("modes.supervised = []")
    command = "touch " + "long" * 40
    arguments = [{"type": "content", "content": {"type": "text", "text": json.dumps({"command": command})}}]
    diff = [{"type": "diff", "path": "app.txt", "oldText": "before", "newText": "after"}]
    script = (
        "do:ask('0', kind='read', title='app.txt'); ask('1', title='mcp__gz__worktree_read'); "
        f"ask('2', kind='execute', title='mcp__gz__fake', content={arguments}); "
        f"ask('3', kind='edit', content={diff})"
    )
    repo.gz(*NEW, "--mode", "supervised", "--headless", "--detach", "-p", script)

    asked = question(repo)
    assert asked["input"] == {"command": command}
    repo.gz("approval", "deny", asked["id"], "--reason", "not today")
    asked = question(repo)
    assert "- before" in (shown := repo.gz("approval", "list").stdout) and "+ after" in shown
    repo.gz("approval", "allow", asked["id"])

    assert repo.gz("session", "wait", "job") and repo.state("job") == "finished"
    assert [event["data"]["ok"] for event in repo.events("job", "tool.finished")] == [True, True, False, True]
    assert "not today" in received(home, "session/prompt")[1]["prompt"][-1]["text"]


@pytest.mark.parametrize(
    "first, script, cause",
    [
        ("print('Welcome!', flush=True)", "", "acme wrote something that is not ACP: Welcome!"),
        ("import time; time.sleep(600)", "", "acme gave no answer to initialize"),
        ("", "print('x' * 9_000_000, end='', flush=True); receive()", "a line of more than 8 MB"),
        (
            "",
            "say('So'); os.system('sleep 600 &'); sys.exit('out of memory')",
            "code 1 before it answered; its last words: out of memory",
        ),
        ("", "say('So'); send(id=3, error='boom'); receive()", 'the agent reported an error: "boom"'),
        ("", "send(id=None, error={'message': 'Parse error'}); receive()", "what it was sent: Parse error"),
        ("", "pass", "without a word or a tool call"),
        ("", "say('So'); stopReason = 'max_tokens'", "cut off"),
        ("", "raise LookupError(-32000, 'Who are you?')", "Who are you?; log in with: acme sign-in"),
        ("", "say('Error: HTTP 401')", "Error: HTTP 401; log in with: acme sign-in"),
    ],
)
def test_an_agent_that_misbehaves_fails_the_run_with_the_cause(configure, repo, first, script, cause):
    env = {"ACP_FIRST": first, "GZ_IA_ACP_START_SECONDS": "0.1" if "sleep" in first else "60"}
    session = repo.json(*NEW, "--mode", "autonomous", "-p", f"do:{script}", env=env, code=4)
    assert session["state"] == "failed"
    assert cause in session["reason"]
    assert said(repo) == ["So"] * ("So" in script)


def test_modes_that_the_protocol_cannot_promise_are_refused(configure, human):
    assert "without asking" in human.error(*NEW, "--mode", "supervised", "-p", "x")["message"]
    assert human.error(*NEW, "--mode", "readonly", "-p", "x")["kind"] == "sandbox_required"
    assert "refused: ACP lets an agent" in human.gz("driver", "list").stdout
    configure('prompt = ["{prompt}"]')
    assert "drivers.acme: it should have no `prompt`" in human.error(*NEW, code=2)["message"]


def test_an_agent_that_is_never_picked_unasked_is_named(human, home, monkeypatch):
    Checkout(home).script("bin/qwen", "exit 1")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=":")
    result = human.gz("session", "new", "--name", "job", "--no-start")
    assert "using the shell driver" in result.stderr and "--driver qwen" in result.stderr


def test_a_conversation_on_a_terminal(configure, repo, home, terminal):
    configure("modes.supervised = []")
    terminal.start(repo.path, support.GZ_IA, *NEW, "--mode", "supervised")
    terminal.expect("acme, supervised. Ctrl-C interrupts")
    eventually(lambda: (repo / ".git/harness/job.json").exists() and repo.state("job") == "idle")

    repo.gz(
        "session",
        "send",
        "job",
        "do:say('str' + 'eamed\\x1b[2J'); receive(); os.system('sleep 0.3'); stopReason = 'cancelled'",
    )
    terminal.expect("streamed\\x1b[2J")
    terminal.press("C-c")
    terminal.press("C-c")
    terminal.expect("interrupted")
    assert received(home, "session/cancel") == [{"sessionId": "conversation-1"}]
    eventually(lambda: repo.state("job") == "idle")

    terminal.press("do:run('touch made')", "Enter")
    terminal.expect("Allow? [y]es")
    terminal.press("y", "Enter")
    terminal.expect("✓ touch made")
    eventually(lambda: repo.state("job") == "idle")
    terminal.press("/yolo", "Enter")
    terminal.expect("Noted.")
    assert received(home, "session/prompt")[-1]["prompt"][-1]["text"] == "Request: /yolo"
    eventually(lambda: repo.state("job") == "idle")
    terminal.press("C-d")

    eventually(lambda: repo.state("job") == "finished")
    assert repo.changed("job") == {"made": "added"}
