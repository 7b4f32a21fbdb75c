"""`--driver builtin`, under a real supervisor."""

import json
from pathlib import Path

import pytest

from drivers import Intent
from harness.agent import driver
from harness.cli.main import run
from harness.isolation.bubblewrap import sandbox_problem
from tests.harness.github.standins import HANG, WRITE_TOKEN, Answer, call, issue, reply
from tests.support import GZ_IA, eventually

pytestmark = pytest.mark.slow

NEW = ("session", "new", "--name", "work", "--driver", "builtin")
CHANGING = {"write_file", "edit_file", "run_command", "propose_issue_comment"}


@pytest.fixture(autouse=True)
def no_run_is_left(project):
    yield
    run(["session", "stop", "work"])


def request(gz):
    (approval,) = eventually(lambda: gz.json("approval", "list")["approvals"], "a request")
    return approval


def test_from_an_issue_through_an_approved_edit_to_a_pull_request(gz, project, remote, github, writer, model):
    github.issues = [issue(7, "The title is wrong", body="It should say Demo.")]
    edit = {"path": "README.md", "old": "demo", "new": "Demo"}
    model.will(
        reply(call("edit_file", **edit)),
        reply(call("run_command", command="touch denied.txt")),
        reply(call("worktree_read")),
        reply("I corrected the title."),
    )
    work = Path(project.json(*NEW, "--issue", 7, "--detach")["path"])

    asked = request(gz)
    assert (asked["tool"], asked["input"], (work / "README.md").read_text()) == (
        "edit_file",
        edit,
        "# demo\n",
    )
    gz("approval", "allow", asked["id"])
    gz("approval", "deny", request(gz)["id"], "--reason", "no commands today")
    gz("session", "wait", "work")
    assert "> It should say Demo." in model.messages[1]["content"]
    assert "no commands today" in model.results[1] and "+# Demo" in model.results[2]

    assert gz.json("session", "pr", "work", "--yes")["number"] == 100
    assert remote.git("diff", "--name-only", "main", "harness/work") == "README.md"
    assert remote.git("show", "harness/work:README.md") == "# Demo"
    (write,) = github.writes
    assert (write.body["title"], write.body["body"]) == (
        "The title is wrong",
        "I corrected the title.\n\nCloses #7",
    )
    metrics = gz.json("session", "metrics", "work")
    assert (metrics["tool_calls"], metrics["tokens"]) == (3, {"input": 400, "output": 80})
    assert "turn 4: finish_reason=stop" in str(project.events("work", "note"))


@pytest.mark.parametrize("sandbox", ["off", "repo"])
def test_readonly_has_no_way_to_write_and_a_resumed_run_remembers(project, model, allow_writes, sandbox):
    if sandbox == "repo" and (problem := sandbox_problem()):
        pytest.skip(problem)
    write = {"path": "new.txt", "content": "x"}
    model.will(
        reply(call("write_file", **write), call("run_command", command="touch new.txt")), reply("I cannot.")
    )
    work = Path(project.json(*NEW, "--mode", "readonly", "--sandbox", sandbox, "-p", "First")["path"])
    assert not CHANGING & set(model.offered) and "worktree_read" in model.offered
    assert all("forbidden" in result for result in model.results) and not (work / "new.txt").exists()

    model.will(
        reply(call("write_file", **write), call("run_command", command="git add . && git commit -m New")),
        reply("Done."),
    )
    project.gz("session", "resume", "work", "--mode", "autonomous", "-p", "Second")
    said = [message["content"] for message in model.messages[1:] if message["role"] != "tool"]
    assert said == ["First", None, "I cannot.", "Second", None] and set(model.offered) >= CHANGING
    assert project.git("show", "harness/work:new.txt") == "x"
    assert project.events("work", "approval.requested") == []
    assert [event["data"]["sandbox"] for event in project.events("work", "run.started")] == [sandbox] * 2


def test_a_run_that_was_stopped_in_a_call_can_be_resumed(gz, project, model):
    model.will(reply(call("run_command", command="true")))
    project.gz(*NEW, "-p", "Go", "--detach")
    request(gz)
    gz("session", "stop", "work")
    model.will(reply(call("now")))
    project.gz("session", "resume", "work", "-p", "Go on", "--", "--max-turns", 1, code=4)
    assert len(model.results) == 1
    assert "limit of turns" in project.events("work", "run.finished")[-1]["data"]["reason"]


def test_a_run_without_a_usable_key_fails_and_names_the_variable(project, model):
    result = project.gz(*NEW, "-p", "Go", env={"GZ_IA_AGENT_API_KEY": "two words"}, code=4)
    assert "GZ_IA_AGENT_API_KEY holds a character" in result.stdout + result.stderr
    assert model.requests == []


def test_a_proposed_comment_is_sent_by_the_human_who_allows_it(
    gz, project, github, model, allow_writes, monkeypatch
):
    model.will(*(reply(call("propose_issue_comment", number=7, body=body)) for body in "ABC"), reply("Done."))
    project.gz(*NEW, "--mode", "autonomous", "-p", "Comment", "--detach")
    first = request(gz)["id"]
    assert gz.error("approval", "allow", first)["kind"] == "auth"

    monkeypatch.setenv("GZ_IA_GITHUB_WRITE_TOKEN", WRITE_TOKEN)
    assert "Comment on octo/demo#7 as maintainer" in gz("approval", "list").stdout
    gz("approval", "allow", first)
    gz("approval", "allow", first)
    gz("approval", "deny", request(gz)["id"])
    github.write_script.append(Answer(502))
    assert gz.error("approval", "allow", request(gz)["id"])["kind"] == "temporary"
    gz("session", "wait", "work")

    assert [write.body["body"] for write in github.writes] == ["A", "C"]
    for result, words in zip(model.results, ["issuecomment-1", "denied", "may have arrived"], strict=True):
        assert words in result
    assert [e["data"]["outcome"] for e in project.events("work", "github.write")][1::2] == ["sent", "unknown"]


def test_on_a_terminal_it_is_a_conversation(gz, project, model, terminal):
    model.will(
        reply("Hello there."), HANG, reply(call("write_file", path="a.txt", content="x")), reply("Written.")
    )
    terminal.start(project.path, GZ_IA, *NEW)
    terminal.expect("›")
    terminal.press("Hi", "Enter")
    terminal.expect("Hello there.")
    eventually(lambda: gz.json("session", "show", "work")["state"] == "idle")
    terminal.press("Think hard", "Enter")
    eventually(lambda: len(model.requests) == 2)
    terminal.press("C-c")
    terminal.expect("interrupted")
    eventually(lambda: gz.json("session", "show", "work")["state"] == "idle")
    gz("session", "send", "work", "Write it,\nplease")
    gz("approval", "allow", request(gz)["id"])
    terminal.expect("Written.")
    eventually(lambda: gz.json("session", "show", "work")["state"] == "idle")
    terminal.press("C-d")
    terminal.expect("[exit 0]")
    assert [m["content"] for m in model.messages if m["role"] == "user"] == [
        "Hi",
        "Think hard",
        "Write it,\nplease",
    ]


def test_detached_on_a_terminal_it_asks_in_the_inbox(gz, project, model, terminal):
    writes = [reply(call("write_file", path=name, content="x")) for name in ("refused", "allowed")]
    model.will(*writes, reply("Written."))
    project.gz(*NEW, "--detach", "--interactive", "-p", "Go")
    gz("approval", "deny", request(gz)["id"], "--reason", "Not that one")
    gz("approval", "allow", request(gz)["id"])
    eventually(lambda: gz.json("session", "show", "work")["state"] == "idle")
    gz("session", "stop", "work")
    assert "Not that one" in model.results[0]
    assert list(project.changed("work")) == ["allowed"]


def test_a_message_sent_while_it_asks_is_its_next_turn(gz, project, model):
    model.will(reply(call("write_file", path="a.txt", content="x")), reply("Written."), reply("Tested."))
    project.gz(*NEW, "--detach", "-p", "Go")
    asked = request(gz)
    assert gz.json("session", "send", "work", "Test it")["delivery"] == "queued"
    gz("approval", "allow", asked["id"])
    assert gz.json("session", "wait", "work")["sessions"][0]["last_message"] == "Tested."
    assert [m["content"] for m in model.messages if m["role"] == "user"] == ["Go", "Test it"]


def test_unknown_arguments_are_refused_before_a_session_is_made(gz, project):
    assert "--max-turns N" in project.gz(*NEW, "-p", "Go", "--", "--yolo", code=1).stderr
    assert gz.json("session", "list")["sessions"] == []


def test_a_long_conversation_keeps_its_task_and_stays_valid(monkeypatch, tmp_path):
    monkeypatch.setattr(driver, "LARGEST_HISTORY", 2000)
    places = {"worktree": tmp_path, "private_dir": tmp_path, "hook": (), "mcp": ()}
    translator = driver.Builtin().translator(
        Intent(session="work", mode="readonly", interactive=False, **places)
    )
    translator.hook({"messages": [{"role": "user", "content": "The task"}]})
    for _ in range(30):
        calls = [call("now"), call("now")]
        answers = [{"role": "tool", "tool_call_id": made["id"], "content": "x" * 300} for made in calls]
        translator.hook({"messages": [{"role": "assistant", "content": None, "tool_calls": calls}, *answers]})
        task, *rest = history = translator.memory["history"]
        assert (
            task["content"] == "The task"
            and len(json.dumps(history)) <= 2000
            and rest[-3]["tool_calls"] == calls
        )
        assert [message["role"] for message in rest] == ["assistant", "tool", "tool"] * (len(rest) // 3)
