"""Review notes, the transcript and dismissed warnings, from the command line."""

import json

import pytest

from harness.cli.main import run
from harness.sessions.records import editing
from harness.workflows.transcript import transcript
from tests.harness.runs.conftest import runs  # noqa: F401


@pytest.fixture
def gz(runs, monkeypatch, capfd):  # noqa: F811
    monkeypatch.chdir(runs.checkout.path)

    def gz(*words, code=0):
        capfd.readouterr()
        assert run(list(words)) == code
        printed = capfd.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return gz


@pytest.mark.slow
def test_notes_are_added_listed_dropped_and_sent(runs, gz, monkeypatch):  # noqa: F811
    monkeypatch.setenv("SOME_TOKEN", "hunter2-hunter2-9z")
    runs.checkout.commit(files={"a b.txt": "one\r\ntwo\r\nthree\r\n", "same.txt": "kept\n"})
    gz("new", "--name", "s", "--driver", "scripted", "--no-start")
    runs.worktree().write("a b.txt", "one\r\nhunter2-hunter2-9z\r\nthree\r\n")
    for _ in "12":
        gz("note", "add", "s", "--on", "a b.txt:1-2", "No secrets")
    gz("note", "add", "s", "--on", "a b.txt:2", "--removed", "Why?")
    gz("note", "add", "s", "--on", "same.txt:1", "This too")
    gz("note", "add", "s", "Add tests")
    gz("note", "add", "s", "--on", "same.txt", "A slip")
    for place in ("a b.txt:4", "a b.txt:0", "a b.txt:3-1", "nope.txt", "../out", ""):
        assert "hint" in gz("note", "add", "s", "--on", place, "x", code=2)
    assert "empty" in gz("note", "add", "s", " ", code=2)
    assert "dropped note 5" in gz("note", "drop", "s", "5")
    assert "nothing to drop" in gz("note", "drop", "s", "5")
    assert "no note 9" in gz("note", "drop", "s", "1", "9", code=2)
    gz("note", "edit", "s", "4", "Add a test")
    assert [note["n"] for note in gz("note", "list", "--json")["notes"]] == [1, 2, 3, 4]
    assert "hunter2" not in runs.record().model_dump_json() and not runs.record().reviewed

    prompt = gz("note", "send", "s", "--dry-run").strip()
    general, masked, *others = prompt.split("\n\n")[1:]
    assert general == "Add a test" and masked.startswith("a b.txt:1-2\n>  one\n> +")
    assert others == [
        "a b.txt:2 (removed lines, as numbered before)\n> -two\nWhy?",
        "same.txt:1\n>  kept\nThis too",
    ]
    with monkeypatch.context() as agent:
        agent.setenv("GZ_IA_SESSION", "s")
        assert gz("note", "drop", "s", "--all", "--json", code=1)["error"]
    assert gz("note", "send", "s", "--json")["delivery"] == "resumed"
    runs.ended()
    assert runs.said()["prompt"].endswith(prompt) and "no notes to send" in gz("note", "send", "s")
    assert gz("transcript", "s").startswith("You\n  I have reviewed your changes.")
    assert [entry["kind"] for entry in gz("transcript", "s", "--json")["entries"]] == ["user", "assistant"]


@pytest.mark.slow
def test_a_dismissed_warning_is_hidden_until_it_is_new_again(runs, gz):  # noqa: F811
    gz("new", "--name", "s", "--driver", "scripted", "--no-start")
    runs.worktree().write(".envrc", "export A=1\n")
    with editing(runs.repo, "s") as record:
        record.leaks = ["it wrote outside", "it changed a hook"]
    assert "no warning" in gz("dismiss", "s", "nonsense", code=2)
    assert gz("dismiss", "s", "outside", "--json")["dismissed"] == ["it wrote outside"]
    assert gz("dismiss", "s", "outside", "--json")["dismissed"] == []
    assert gz("show", "s", "--json")["warnings"] == ["it changed a hook"]
    assert len(gz("dismiss", "s", "--json")["dismissed"]) == 2 and not gz("read", "s", "--json")["warnings"]
    assert "it wrote outside" in gz("get", "s", "--dry-run")
    gz("dismiss", "s", "--undo")
    assert len(gz("read", "s", "--json")["warnings"]) == 3
    gz("dismiss", "s", "hook", ".envrc")
    gz("send", "s", "go on")
    runs.ended()
    assert runs.record().leaks == ["it wrote outside"] and len(runs.record().dismissed) == 1


def test_a_call_is_one_line_whether_its_request_comes_before_or_after():
    def call(id, command):
        return {"id": id, "tool": "Bash", "input": {"command": command}}

    events = [
        ("tool.started", call("1", "cat /w/a.py\n| wc")),
        ("approval.requested", call("r1", "cat /w/a.py\n| wc")),
        ("approval.decided", {"id": "r1", "decision": "allowed"}),
        ("tool.finished", {"id": "1", "ok": True}),
        ("approval.requested", call("r2", "make")),
        ("approval.decided", {"id": "r2", "decision": "allowed"}),
        ("tool.started", call("2", "make")),
        ("tool.finished", {"id": "2", "ok": False}),
        ("tool.started", call("3", "make")),
        ("approval.decided", {"id": "r3", "tool": "Bash", "decision": "denied", "subject": "make"}),
        ("tool.finished", {"id": "3", "ok": False}),
        ("usage", {}),
        ("tool.started", call("4", "sleep 9")),
        ("run.finished", {"status": "OK"}),
    ]
    entries = transcript(({"ts": "", "type": type, "data": data} for type, data in events), "/w")
    assert [(entry.text, entry.outcome) for entry in entries] == [
        ("cat a.py | wc", "ok"),
        ("make", "failed"),
        ("make", "denied"),
        ("sleep 9", "unfinished"),
    ]
