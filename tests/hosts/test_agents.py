"""Real agents on an SSH host, answered and steered from here."""

import json

import pytest

from tests.agents.clis import AGENTS, KEY
from tests.hosts import namespaces
from tests.hosts.using import configure, files_that_hold, finish, project_on, request, worktree
from tests.support import Checkout, eventually

pytestmark = pytest.mark.agents
KEYS = ("ANTHROPIC_API_KEY", "SCRIPTED_KEY")
PROMPT = 'It\'s "quoted",\n\nwith $(touch ~/expanded), `id` and \\n in héllo'


def set_up(name, box, model, monkeypatch):
    """Its settings are there, and its key is here."""
    if not (namespaces.AGENTS / name).exists():
        pytest.skip(f"needs {name}: run scripts/install-agents")
    agent = AGENTS[name](box.home.path, box.home.path, model.url)
    box.export({name: value for name, value in agent.environment().items() if name not in KEYS})
    for path, content in agent.user_settings().items():
        box.home.write(path, content)
    for key in KEYS:
        monkeypatch.setenv(key, KEY)
    return agent


def new(human, agent, mode, *flags, **options):
    run = ("--driver", agent.name, "--model", agent.model, "--mode", mode, "--headless", "--detach")
    return human.json("new", "--host", "box", "--name", "s", *run, *flags, **options)


def run_log(repo):
    events = (
        each for each in repo.events("s") if each["type"] not in ("session.created", "placed", "checkpoint")
    )
    return [(each["ts"], each["type"], each["data"]) for each in events]


def test_requests_rules_and_a_cut_link(human, home, box, box_model, monkeypatch):
    model, agent = box_model, set_up("claude", box, box_model, monkeypatch)
    configure(home, 'env = ["ANTHROPIC_API_KEY"]\n[approvals]\nallow = ["touch configured"]\n')
    configure(home, '[notify]\ncommand = "cat >> notices"\n')
    model.answering.clear()
    new(human, agent, "supervised", "--allow", "touch given", "-p", PROMPT)
    there = worktree(box, "s")
    commands = ("configured", "given", "refused", "mine", "mine", "ours", "ours", "offline", "mine", "loose")
    calls = [agent.shell(f"touch {name}") for name in commands]
    calls[3:5] = (agent.shell(f"cat {there / 'by-tool'}; touch {there / 'mine'}") for _ in "12")
    calls[8] = agent.shell(f"touch {there / 'mine'}")
    writes = (agent.write(there / "by-tool", text) for text in ("first\n", "second\n"))
    model.will(*writes, *calls, "Remember the walrus.", "Heard.")
    model.answering.set()

    human.gz("approval", "allow", request(human, "first")["id"])
    asked = request(human, "second")
    assert asked["always"] == ["@edits"] and "  - first\n  + second\n" in human.gz("approval", "list").stdout
    human.gz("approval", "allow", asked["id"])
    human.gz("approval", "deny", request(human, "refused")["id"], "--reason", "Use the Makefile")
    asked, rule = request(human, "mine"), f"touch {there / 'mine'}"
    assert asked["always"] == ["@read-only", rule]
    human.gz("approval", "allow", asked["id"], "--always", "session", "--yes")
    human.gz("approval", "allow", request(human, "ours")["id"], "--always", "repo", "--yes")
    asked = request(human, "offline")
    assert model.heard(PROMPT, 0) and "Use the Makefile" in model.result(calls[2])
    assert human.json("send", "s", "One more thing")["delivery"] == "queued"
    eventually(lambda: (home / "notices").exists() and "needs_approval" in (home / "notices").read_text())

    human.gz("approval", "rules", "--forget", rule)
    model.answering.clear()
    human.gz("approval", "allow", asked["id"])
    eventually((there / "offline").exists)
    box.cut(silently=False)
    eventually(lambda: human.state("s") == "unreachable")
    model.answering.set()
    eventually(lambda: len(project_on(box).events("s", "approval.requested")) == 7)
    box.mend()
    asked = request(human, "mine")
    assert [each["id"] for each in human.json("mode", "s", "autonomous", "--yes")["settled"]] == [asked["id"]]

    assert finish(human, "s") == ["finished"]
    assert set(human.changed("s")) == {"by-tool", *commands} - {"refused"}
    assert run_log(human) == run_log(project_on(box))
    assert model.heard("One more thing") and KEY in model.keys and files_that_hold(box, KEY) == []
    assert "Remember the walrus." in human.gz("transcript", "s").stdout
    assert human.json("metrics", "s")["tool_calls"] == 12
    assert human.json("show", "s")["mode"] == "autonomous"
    eventually(lambda: '"finished"' in (home / "notices").read_text())
    assert not (box.home / "notices").exists() and not (box.home / "expanded").exists()


def test_a_conversation_goes_on_and_is_handed_over(human, home, box, box_model, monkeypatch):
    model = box_model
    claude, codex = (set_up(name, box, model, monkeypatch) for name in ("claude", "codex"))
    configure(home, f"env = {json.dumps(KEYS)}\n")
    human.gz("memory", "add", "The tests need TZ=UTC")
    remember = claude.mcp("gz", "remember", text="Walruses are heavy")
    model.will(claude.shell("sed -i 1s/.*/theirs/ app.txt"), remember, "Remember the walrus.")
    new(human, claude, "autonomous", "--max-tokens", "600", "-p", "Change the first line")
    assert finish(human, "s") == ["finished"] and model.heard("TZ=UTC", 0)
    assert "Walruses are heavy" in human.gz("memory", "list").stdout

    model.will("Noted.")
    human.gz("note", "add", "s", "--on", "app.txt:1", "Why this word?")
    human.gz("note", "send", "s")
    assert finish(human, "s") == ["finished"]
    assert model.heard("Why this word?") and model.heard("Remember the walrus.")
    model.will(*(claude.shell("true") for _ in range(400)))
    assert human.json("send", "s", "Go on for ever")["delivery"] == "resumed"
    assert finish(human, "s", code=4) == ["failed"] and "budget" in human.json("show", "s")["reason"]
    assert "--max-tokens" in human.gz("send", "s", "More", code=1).stderr
    model.steps.clear()

    human.commit(files={"app.txt": "ours\n"})
    model.will(codex.shell("echo both > app.txt"), "Resolved.")
    flags = ("--driver", "codex", "--model", codex.model, "--mode", "supervised", "--max-tokens", "1M")
    human.gz("resolve", "s", *flags, "--headless", "--detach")
    asked = request(human, "both")
    assert "runs in" not in human.gz("approval", "list").stdout
    human.gz("approval", "allow", asked["id"])
    assert finish(human, "s") == ["finished"]
    assert model.heard("Change the first line") and model.heard("app.txt")
    human.get("s", "--rm")
    assert human.read("app.txt") == "both\n"

    human.gz("restore", "s")
    human.gz("resume", "s", "--headless", "--detach", "-p", "Once more")
    assert finish(human, "s") == ["finished"] and model.heard("Resolved.")
    assert "Walruses" not in json.dumps(model.requests[-1]) and files_that_hold(box, KEY) == []


def test_a_toolkit_brings_only_the_secrets_that_are_named(repo, home, box, box_model, monkeypatch):
    model, agent = box_model, set_up("claude", box, box_model, monkeypatch)
    secrets = '[secrets]\nSENT = { env = "SOURCE" }\nKEPT = { command = ["echo", "value-kept-here"] }\n'
    configure(home, f'env = ["ANTHROPIC_API_KEY", "SENT"]\n{secrets}')
    monkeypatch.setenv("SOURCE", "value-that-is-sent")
    user = Checkout(home / ".config/gz-ia/toolkits")
    for name in ("SENT", "KEPT"):
        tool = {"name": "count", "description": "Count.", "command": 'printf %s "$T" | wc -c'}
        user.write(f"{name.lower()}/tools.json", json.dumps([tool | {"env": {"T": f"${{{name}}}"}}]))
    user.write("sent/AGENTS.md", "Answer in limericks.")
    user.write("sent/.env", "value-in-a-file")
    server = {"command": agent.server[0], "args": agent.server[1:]}
    repo.write(".harness/toolkits/team/.mcp.json", json.dumps({"mcpServers": {"ours": server}}))
    repo.write(".harness/toolkits/team/AGENTS.md", "Prefer tabs.")
    repo.write(".harness/toolkits/team/build/cache", "value-that-is-ignored")
    repo.configure('toolkits = ["team"]\n')

    error = new(repo, agent, "autonomous", "-T", "kept", "-p", "Go", code=1)["error"]
    assert error["kind"] == "missing_secret" and 'env = ["KEPT"]' in error["hints"][0]
    count, look = agent.mcp("gz", "count"), agent.shell("(env; ps -eww -o args) | grep -c 'valu[e]-'; true")
    model.will(count, agent.mcp("gz", "ours__touch"), look, "Done.")
    new(repo, agent, "autonomous", "-T", "sent", "--queue", "-p", "Go")

    assert finish(repo, "s") == ["finished"]
    assert model.heard("limericks", 0) and model.heard("Prefer tabs.", 0)
    assert "18" in model.result(count) and model.result(look).strip() == "0"
    assert [event["data"]["ok"] for event in repo.events("s", "tool.finished")] == [True] * 3
    assert files_that_hold(box, "value-that", "value-kept", "value-in-a", KEY) == []
    assert repo.json("show", "s")["toolkits"] == ["team", "sent"]

    model.will(look := agent.shell("touch ~/planted; env; git commit -q --allow-empty -m Strict"), "Done.")
    repo.gz("resume", "s", "--sandbox", "strict", "--headless", "-p", "Again")
    assert KEY not in model.result(look) and not (box.home / "planted").exists()
    assert [commit["subject"] for commit in repo.json("read", "s")["commits"]] == ["Strict"]
    assert repo.json("show", "s")["sandbox"] == "strict"
    repo.gz("exec", "s", "--", "sh", "-c", "echo x > x; touch ~/planted")
    assert not (box.home / "planted").exists() and repo.changed("s") == {"x": "added"}
    repo.get("s", "--rm")
