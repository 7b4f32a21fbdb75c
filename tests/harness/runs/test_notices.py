"""Notices, from real runs to stand-ins for the desktop and for the user's command."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest

from harness.core import platforms
from harness.core.files import is_locked, locked, user_state_dir
from harness.project.settings import NotifySettings
from harness.runs import notifier
from harness.workflows import approve, control
from harness.workflows.send import send_message
from tests.harness.runs.driving import alive
from tests.support import Checkout, eventually

pytestmark = pytest.mark.slow

HOSTILE = '-u <a href="x">&\\074 $(touch ran) " & (do shell script "touch ran") \x1b[2J'


def configure(home, text):
    Checkout(home).write(".config/gz-ia/config.toml", f"[notify]\n{text}\n")


def received(path, count):
    def lines():
        found = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in found] if len(found) >= count else None

    return eventually(lines, f"{count} notices")


def event(session="s", state="finished", detail=""):
    return {"repository": "/r", "session": session, "state": state, "detail": detail}


@pytest.fixture
def desktop(home, monkeypatch):
    """The file in which either platform's program notes its arguments."""
    record = "import json, sys; print(json.dumps(sys.argv[1:]))"
    for name in ("notify-send", "osascript"):
        Checkout(home).script(f"bin/{name}", f"{sys.executable} -c '{record}' \"$@\" >> ~/shown")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    return home / "shown"


def test_a_session_tells_when_it_asks_and_goes_idle_but_not_when_it_is_stopped(
    runs, home, terminal, monkeypatch
):
    configure(home, 'command = "cat >> told"')
    monkeypatch.setenv("MY_TOKEN", "a-secret-value")
    runs.start(interactive=True)
    runs.wait()
    send_message(runs.repo, "s", "ask('Bash', command='curl ' + os.environ['MY_TOKEN']); say('Done\\x1b[2J')")

    [asked] = received(home / "told", 1)
    assert (asked["title"], asked["text"]) == ("gz-ia: s needs approval", "Bash: curl [masked MY_TOKEN]")
    assert len(asked["events"]) == 1
    approve.allow(runs.repo, asked["approval"])
    idle = received(home / "told", 2)[1]
    assert (idle["session"], idle["state"], idle["detail"]) == ("s", "idle", "Done\\x1b[2J")

    control.stop(runs.repo, ["s"])
    assert not list((user_state_dir() / "notices").glob("*.json"))
    assert len(received(home / "told", 2)) == 2


def test_a_killed_supervisor_is_told_of_once_with_no_commands_help(runs, home):
    configure(home, 'command = "cat >> told"')
    runs.shell("sleep 600")
    runs.sleepers(1)
    runs.supervisor().kill()
    [notice] = received(home / "told", 1)
    assert (notice["title"], notice["text"]) == ("gz-ia: s was lost", "its supervisor died")
    assert runs.wait().state == "lost" and len(notice["events"]) == 1
    assert not list((user_state_dir() / "notices").glob("*.json"))


def test_a_burst_from_several_sessions_is_one_notice(runs, home, desktop):
    configure(home, 'desktop = true\ncommand = "cat >> told"')
    lock = user_state_dir() / "notices/lock"
    with locked(lock):  # the burst lasts as long as this is held, however slow the machine
        runs.run("say('All done')", name="good")
        runs.shell("exit 3", name="bad")
        runs.wait("bad")
    runs.run("pass", name="last")

    [notice] = received(home / "told", 1)
    assert [(e["session"], e["state"]) for e in notice["events"]] == [
        ("good", "finished"),
        ("bad", "failed"),
        ("last", "finished"),
    ]
    [shown] = received(desktop, 1)
    text = "bad failed: the agent exited with code 3\ngood finished: All done\nlast finished"
    assert shown[-2:] == ["gz-ia: bad failed, and 2 more", text]
    assert not is_locked(lock)


def test_a_notifier_that_hangs_holds_up_no_run_and_no_later_notice(repo, home):
    configure(home, 'command = "echo $$ >> told; exec sleep 600"')
    try:
        for count, name in enumerate(("one", "two"), 1):
            assert repo.json("session", "new", "--name", name, "--driver", "shell", "--", "true")["run"]
            assert repo.state(name) == "finished"
            hanging = [psutil.Process(pid) for pid in received(home / "told", count)]
        assert hanging[-1] in alive(hanging)
    finally:
        for process in alive(map(psutil.Process, filter(psutil.pid_exists, received(home / "told", 1)))):
            process.kill()


def test_a_notifier_that_hangs_is_ended(home, monkeypatch):
    monkeypatch.setattr(notifier, "_TIMEOUT", 0.1)
    notifier.send(NotifySettings(command="sleep 600"), [event(detail="x" * 200_000)])
    assert notifier.last_problems() == ["the command was ended after 0.1 s"]


@pytest.mark.parametrize("linux", [True, False])
def test_an_agents_text_is_only_data(home, desktop, monkeypatch, linux):
    monkeypatch.setattr(platforms, "is_linux", lambda: linux)
    notifier.send(NotifySettings(desktop=True, command="cat > told"), [event(detail=HOSTILE)])

    [[*options, end, title, text]] = received(desktop, 1)
    escaped = '-u &lt;a href="x"&gt;&amp;\\\\074 $(touch ran) " &amp; (do shell script "touch ran") \x1b[2J'
    assert (end, title, text) == ("--", "gz-ia: s finished", escaped if linux else HOSTILE)
    assert "touch" not in str(options)
    assert received(home / "told", 1)[0]["detail"] == HOSTILE
    assert not (home / "ran").exists() and not Path("ran").exists()


def test_doctor_says_whether_notices_work(human, home, hide_program):
    def finding(*args, code=0):
        checks = human.json("doctor", *args, code=code)["checks"]
        return next((c["status"], c["message"]) for c in checks if c["name"] == "notices")

    assert finding() == ("note", "off")
    configure(home, 'command = "echo no pager >&2; exit 7"')
    assert finding() == ("note", "command; none has been sent yet")
    failure = "the latest one failed: the command exited with code 7: no pager"
    assert finding("--notify", code=1) == ("error", failure)
    assert finding() == ("note", failure)
    configure(home, 'command = "true"')
    assert finding("--notify") == ("ok", "command; the latest one was sent")
    configure(home, "desktop = true")
    hide_program("notify-send")
    assert finding()[1].endswith("is not installed")


def test_the_teams_file_may_not_set_a_notifier(human):
    human.write(".harness/config.toml", '[notify]\ncommand = "touch ran"\n')
    error = human.error("session", "new", "--no-start", code=2)
    assert "how you are notified" in error["message"] and "~/.config/gz-ia" in error["hints"][0]
