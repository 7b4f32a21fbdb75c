"""`send` to a headless run that is still working."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.core.files import is_locked, locked
from harness.runs import control as sockets
from harness.sessions.paths import checkpoints_lock, keeper_lock
from harness.workflows import control
from harness.workflows.listing import describe
from harness.workflows.send import send_message
from tests.support import eventually

pytestmark = pytest.mark.slow

# Its first turn lasts until the test makes the file `go`.
HELD = "emit('Conversation', id='talk'); prompt == 'go' and until('go'); "


def prompts(runs):
    return [message["text"] for message in runs.data("message") if message["role"] == "user"]


def test_messages_become_the_next_turn_of_the_same_run(runs, home, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "a-secret-value")
    runs.start(HELD + "Path(f'heard-{len(prompt)}').write_text(prompt); repeat()")
    assert runs.checkout.json("session", "send", "s", "one")["delivery"] == "queued"
    assert send_message(runs.repo, "s", "two a-secret-value").delivery == "queued"
    assert describe(runs.repo, "s").queued_messages == ["one", "two [masked MY_TOKEN]"]

    (home / "go").touch()
    record = runs.wait()

    assert (record.state, record.totals.turns, record.queued_messages) == ("finished", 2, [])
    assert runs.worktree().read("heard-23") == "one\n\ntwo a-secret-value"
    assert runs.said()["conversation"] == "talk+"
    assert runs.closing()["run"] == 1
    assert [checkpoint.reason for checkpoint in record.checkpoints] == ["turn", "run"]


@pytest.mark.parametrize("state", ["failed", "stopped", "lost"])
def test_a_run_that_ends_badly_leaves_them_for_the_next(runs, home, state):
    runs.start(HELD + "sys.exit(3)")
    send_message(runs.repo, "s", "one")
    if state == "failed":
        (home / "go").touch()
    elif state == "stopped":
        control.stop(runs.repo, ["s"])
    else:
        runs.supervisor().kill()
    assert runs.ended().state == state
    assert "1 queued message will go to the next run" in describe(runs.repo, "s").warnings[0]

    assert runs.resume(prompt="two").queued_messages == []
    assert runs.said()["prompt"].removeprefix("go\n\n") == "one\n\ntwo"  # the task too, if it never began


def test_a_turn_that_fails_before_the_agent_acts_has_not_used_them_up(runs, home):
    runs.start(HELD + "repeat() if prompt == 'go' else sys.exit(3)")
    send_message(runs.repo, "s", "one")
    (home / "go").touch()
    assert (runs.wait().state, runs.record().queued_messages) == ("failed", ["one"])

    runs.resume()
    assert runs.said()["prompt"].endswith("Carry on with the task.\n\none")


def test_messages_that_come_as_the_run_closes_start_one_more(runs, home, monkeypatch):
    runs.start(HELD + "repeat()")
    offered, call = set(), sockets.call
    monkeypatch.setattr(sockets, "call", lambda *args, **more: offered.add(args[-1]) or call(*args, **more))
    with ThreadPoolExecutor() as pool:
        with locked(checkpoints_lock(runs.repo, "s")):  # the run cannot close without it
            (home / "go").touch()
            eventually(lambda: not is_locked(keeper_lock(runs.repo, "s")))
            sent = [pool.submit(send_message, runs.repo, "s", text) for text in ("one", "two")]
            eventually(lambda: len(offered) == 2)
        assert {each.result().delivery for each in sent} <= {"resumed", "queued"}

    assert runs.wait().state == "finished"
    assert sorted("\n".join(prompts(runs)).split()) == ["go", "one", "two"]
