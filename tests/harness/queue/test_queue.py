"""Queued sessions: their order, what they wait for, pauses, and what survives a reboot."""

import json
import sys
from dataclasses import asdict

import pytest

from harness.runs.spec import RunOptions
from harness.sessions.schema import Record
from harness.workflows import dispatcher
from harness.workflows.schedule import standing_of
from tests.support import GZ_IA, Checkout, eventually

pytestmark = pytest.mark.slow


def plan(human, *tasks):
    lines = ("[[task]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in task.items()) for task in tasks)
    return human.write("../plan.toml", "".join(lines))


def record(human, name):
    return json.loads(human.read(f".git/harness/{name}.json"))


def test_they_start_in_order_across_submissions_and_can_leave(queue, human):
    queue.configure("max_running = 1")
    queue.hold("a")
    first = plan(human, *({"name": name, "prompt": queue.task(name)} for name in "abcd"))
    assert [each["id"] for each in human.json("batch", first)["sessions"]] == list("abcd")
    assert "is queued" in human.gz("new", "--queue", "--name", "e", "-p", queue.task("e")).stdout
    plan(human, *({"name": name, "prompt": queue.task(name)} for name in "abcdf"))
    assert human.json("batch", first)["queued"] == ["f"]
    queue.has_begun(1)
    assert queue.states() == {"a": "running"} | dict.fromkeys("bcdef", "queued")
    assert [path.name for path in (human / ".harness/worktrees").iterdir()] == ["a"]
    assert record(human, "b")["v"] == 2
    for command in ("diff", "path", "get", "read", "sync"):
        assert human.error(command, "b")["kind"] == "not_started", command
    assert human.error("send", "b", "hello")["kind"] == "queued"
    assert human.json("prune", "--empty", "--yes")["actions"] == []
    assert human.json("wait", "b", "--timeout", "0.1", code=124)["timed_out"]

    assert human.json("stop", "c")["stopped"] == ["c"]
    human.gz("rm", "d")
    assert human.json("wait", "--any", "a", "c", code=4)["sessions"][0]["state"] == "running"
    queue.release("a")
    human.gz("wait", "--state", "queued,running")
    assert queue.began == list("abef")
    assert record(human, "b")["v"] == 1 and record(human, "c")["v"] == 2

    human.gz("restore", "d")
    assert queue.states("--group", "plan", "--state", "stopped") == {"c": "stopped", "d": "stopped"}
    human.as_process().gz("resume", "d")  # by itself, and at once
    assert queue.began == list("abefd")


def test_one_failure_stops_only_what_depends_on_it(queue, human):
    queue.hold("parent", "bad")
    file = plan(
        human,
        {"name": "child", "from": "parent", "prompt": "cp made copied"},
        {"name": "parent", "prompt": queue.task("parent", "echo late > made")},
        {"name": "bad", "prompt": queue.task("bad", "test -e ~/fixed")},
        {"name": "next", "after": "bad", "prompt": queue.task("next")},
        {"name": "last", "after": ["next", "parent"], "prompt": queue.task("last")},
    )
    human.gz("batch", file, "--jobs", "2")
    queue.has_begun(2)
    queue.release("parent", "bad")
    assert "it waits for bad, which failed" in human.gz("wait", "--group", "plan", code=4).stderr
    assert list(queue.states().values()) == ["finished", "finished", "failed", "stopped", "stopped"]
    assert Checkout(queue.sessions()["child"]["path"]).read("copied") == "late\n"
    assert human.changed("child") == {"copied": "added"}

    human.gz("diff", "parent")
    assert [id for id, each in queue.sessions().items() if each["reviewed"]] == ["parent"]
    table = human.gz("list").stdout
    assert "bad failed: the agent exited with code 1\n" in table and "REVIEWED" in table
    assert table.endswith("5 of 5 need you: 2 not started, 1 to review, 1 to land, 1 failed\n")

    (queue.home / "fixed").touch()
    assert human.json("resume", "--group", "plan")["queued"] == ["bad", "next", "last"]
    human.gz("wait", "--all")
    assert queue.began[2:] == ["bad", "next", "last"]

    human.session("unused")
    assert [step["session"] for step in human.json("prune", "--empty", "--yes")["actions"]] == [
        "bad",
        "next",
        "last",
    ]
    assert human.json("batch", file)["queued"] == []  # what ran and was removed is not new
    assert human.error("rm", "--group", "plan")["kind"] == "unlanded_work"
    assert "did you mean plan?" in human.error("rm", "--group", "plna", code=2)["hints"]
    human.gz("rm", "--force", "--group", "plan")
    assert queue.states() == queue.states("--since", "1h") == {"unused": "ready"}
    assert queue.states("--since", "0.001") == queue.states("--group", "plna") == {}
    assert "did you mean failed?" in human.error("list", "--state", "faild", code=2)["hints"]


def test_failures_at_once_pause_the_rest(queue, human):
    tasks = human.write(
        "../tasks.txt", "".join(f'echo {n} >> ~/began; test "$MY_KEY" = good\n' for n in range(5))
    )
    human.gz("batch", tasks, "--jobs", "1", env={"MY_KEY": "bad"})
    warnings = human.gz("wait", "--group", "tasks", code=4).stderr
    assert "paused, since 3 in a row failed at once" in warnings and "resume --group tasks" in warnings
    assert list(queue.states().values()) == ["failed"] * 3 + ["queued"] * 2
    assert human.gz("list").stdout.endswith("3 failed, 2 paused\n")
    human.gz("resume", "--group", "tasks", env={"MY_KEY": "good"})
    human.gz("wait", "--group", "tasks")
    assert queue.began == list("012" + "01234")


def test_a_stop_during_setup_starts_no_agent_and_a_failed_setup_says_why(queue, human):
    queue.configure(f"setup = [{json.dumps(queue.task('setup', 'test ! -e ~/broken'))}]")
    queue.hold("setup")
    human.gz("new", "--queue", "--name", "a", "-p", queue.task("a"))
    queue.has_begun(1)
    assert human.json("stop", "a")["stopped"] == ["a"]
    queue.release("setup")
    assert human.json("wait", "a", code=4)["sessions"][0]["state"] == "stopped"
    (queue.home / "broken").touch()
    human.gz("new", "--queue", "--name", "b", "-p", queue.task("b"))
    assert "its setup failed" in human.json("wait", "b", code=4)["sessions"][0]["reason"]
    assert queue.began == ["setup", "setup"]


@pytest.mark.linux
def test_a_reboot_loses_nothing_and_no_secret_is_stored(real_queue, human):
    queue, secret = real_queue, "sk-not-for-the-disk"
    queue.hold("b")
    file = plan(
        human,
        {"name": "a", "prompt": queue.task("a", f'test "$API_KEY" = {secret}')},
        {"name": "b", "prompt": queue.task("b")},
        {"name": "c", "prompt": queue.task("c")},
    )
    human.gz("batch", file, "--jobs", "1", "--timeout", "1h", "--allow", "make *", env={"API_KEY": secret})
    queue.has_begun(2)
    (waiting,) = queue.processes("harness.workflows.dispatcher")
    for process in (waiting, *queue.processes("harness.cli.start_queued")):
        process.kill()
    eventually(
        lambda: (
            queue.states() == {"a": "finished", "b": "lost", "c": "queued"}
            and queue.sessions()["c"]["stalled"]
        )
    )
    assert "resume --group plan" in human.gz("wait", "c", code=4).stderr
    assert not [
        path for path in human.path.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ]

    assert human.json("resume", "--group", "plan")["queued"] == ["b", "c"]
    assert human.json("resume", "--group", "plan")["queued"] == []
    queue.release("b")
    human.gz("wait", "--group", "plan")
    assert queue.began == list("abbc")
    for name in "bc":
        options = record(human, name)["queue"]["options"]
        assert options.keys() == asdict(RunOptions()).keys()
        assert (options["timeout"], options["allow"]) == (3600, ["make *"])


def test_a_resumed_command_gets_its_input_again(queue, human):
    tasks = human.write("../tasks.txt", queue.task("a", 'test "$MY_KEY" = good'))
    human.gz("batch", tasks, "--driver", "shell", "--", "sh")
    human.gz("wait", "--group", "tasks", code=4)
    human.gz("resume", "--group", "tasks", env={"MY_KEY": "good"})
    human.gz("wait", "--group", "tasks")
    assert queue.began == ["a", "a"]


def test_a_resumed_run_that_spends_its_budget_at_once_is_no_reason_to_pause(queue, human):
    human.gz("new", "--queue", "--name", "a", "-p", "false")
    human.gz("wait", "a", code=4)
    failed = Record.model_validate(record(human, "a"))
    assert standing_of(failed).failed_at_once
    failed.max_tokens, failed.totals.input_tokens = 10, 11
    assert not standing_of(failed).failed_at_once


def test_arguments_with_a_secret_must_be_given_again(queue, human):
    human.session("first")
    arguments, env = (
        ("--driver", "shell", "--", "echo", "sk-not-for-the-disk"),
        {"API_KEY": "sk-not-for-the-disk"},
    )
    human.gz("new", "--name", "a", "--group", "g", "--after", "first", *arguments, env=env)
    human.gz("stop", "a")
    assert "sk-not" not in human.read(".git/harness/a.json")
    assert human.error("resume", "--group", "g")["kind"] == "secret_not_stored"
    assert human.json("resume", "--group", "g", *arguments, env=env)["queued"] == ["a"]


def test_repeating_a_batch_takes_over_from_a_submitter_that_died(queue, human, monkeypatch):
    tasks = [{"name": name, "prompt": queue.task(name)} for name in "ab"]
    with monkeypatch.context() as patch:
        patch.setattr(dispatcher, "_spawn", lambda *_: sys.exit("killed"))
        with pytest.raises(SystemExit):
            human.gz("batch", plan(human, tasks[0]))
    assert queue.sessions()["a"]["stalled"]
    assert human.json("batch", plan(human, *tasks), "--jobs", "1")["queued"] == ["b"]
    human.gz("wait", "--all")
    assert queue.began == ["a", "b"]


def test_running_out_of_time_pauses_nothing_and_a_spent_budget_is_left_out(queue, human):
    file = plan(human, *({"name": name, "prompt": "sleep 60"} for name in "abcd"))
    human.gz("batch", file, "--jobs", "3", "--max-time", "0.2")
    human.gz("wait", "--all", code=4)
    assert queue.states() == dict.fromkeys("abcd", "failed")
    again = human.gz("resume", "--group", "plan")
    assert "Nothing to queue" in again.stdout and "d is left out" in again.stderr


def test_the_list_fits_a_narrow_terminal(human, terminal):
    human.session("fix-the-login-redirect", "--group", "tonight", "-p", "Fix it").write("a.txt", "a\n")
    terminal.start(human.path, GZ_IA, "list", size=(80, 10))
    eventually(lambda: "[exit 0]" in terminal.tmux("capture-pane", "-p"))
    header, row, count = terminal.tmux("capture-pane", "-p").splitlines()[:3]
    assert "REVIEWED" in header and "MODE" not in header and row.endswith("Fix it")
    assert count == "1 of 1 needs you: 1 to review"
