"""A request is decided only by someone who has seen all of it."""

import pytest

from harness.tui.dialogs import base
from harness.workflows import approve
from harness.workflows.send import send_message

pytestmark = pytest.mark.slow

ASK = 'say(json.dumps([ask("Bash", command=c) for c in {!r}]))'


def waiting(sessions):
    return [request.input.get("command") for request in approve.pending(sessions.repo)]


async def test_allow_deny_and_deny_with_a_reason(sessions):
    sessions.runs.start(ASK.format(["make one", "make two", "make three"]))
    async with sessions.dashboard() as user:
        for command, key in (("make one", "y"), ("make two", "n"), ("make three", "r")):
            await user.until(lambda: command in user.row("approve"))  # noqa: B023
            await user.until(lambda: user.dialog or not user.main_screen._running_flows)
            await user.press("enter")  # it may have been offered already
            await user.asked(f"command: {command}", "y allow")
            await user.press("enter", "space")
            assert waiting(sessions) == [command]
            await user.press(key)
        await user.asked("Why not?")
        await user.type("use ninja")
        await user.press("enter")
        await user.sees("✓ finished", "denied Bash for s")
    answers = sessions.runs.said()
    assert [answer["allowed"] for answer in answers] == [True, False, False]
    assert answers[2]["reason"] == "use ninja"


async def test_keys_typed_ahead_or_held_down_decide_nothing(sessions, monkeypatch):
    monkeypatch.setattr(base, "KEY_DELAY", 1000)
    sessions.runs.start(ASK.format(["rm -rf build"]))
    sessions.runs.request()
    async with sessions.dashboard() as user:
        await user.press("y", "a", "y", "y")
        await user.sees("y allow")
        await user.press("y", "n")
        await user.sees("look, then press")
        user.dialog._quiet_since -= 999  # the grace has almost run out, and a held key begins it again
        monkeypatch.setattr(base, "KEY_DELAY", 2000)
        await user.press("y")
        monkeypatch.setattr(base, "KEY_DELAY", 500)
        await user.press("y")
        assert user.dialog and waiting(sessions) == ["rm -rf build"]
        monkeypatch.setattr(base, "KEY_DELAY", 0)
        await user.press("y")
        await user.sees("allowed Bash")


async def test_a_long_request_must_be_scrolled_to_its_end(sessions):
    sessions.runs.start(ASK.format(["echo harmless" + " " * 3000 + "; rm -rf build"]))
    sessions.runs.request()
    async with sessions.dashboard((80, 24)) as user:
        await user.press("a")
        await user.asked("read on, to allow")
        await user.press("y")
        assert "rm -rf" not in user.screen and waiting(sessions)
        await user.press("pagedown", "pagedown", "pagedown")
        await user.asked("; rm -rf build", "y allow")
        await user.press("y")
        await user.sees("allowed Bash")


async def test_the_next_request_never_takes_the_place_of_the_one_on_screen(sessions):
    sessions.runs.start(ASK.format(["harmless", "harmful"]))
    first = sessions.runs.request()
    async with sessions.dashboard() as user:
        await user.press("a")
        await user.asked("command: harmless", "y allow")
        approve.allow(sessions.repo, first.id)
        await user.sees("answered elsewhere")
        await user.until(lambda: waiting(sessions) == ["harmful"])
        await user.press("y")
        assert user.dialog.request.id == first.id and waiting(sessions) == ["harmful"]


async def test_always_settles_what_it_covers_and_the_next_request_is_offered(sessions, monkeypatch):
    for count, (name, command) in enumerate(
        zip("abcd", ("pytest a", "pytest b", "make", "git push"), strict=True)
    ):
        sessions.runs.start(ASK.format([command]), name, driver="ruled")
        sessions.runs.request(count + 1)
    async with sessions.dashboard((80, 24)) as user:
        user.main_screen.select("a")
        await user.press("a")
        await user.asked(
            "command: pytest a", "Always allow pytest *", "has no sandbox", "x never", "esc cancel"
        )
        await user.press("p")
        monkeypatch.setattr(base, "KEY_DELAY", 1000)
        await user.sees("Next: c asks", "y allow")
        await user.press("y", "s")
        assert waiting(sessions) == ["make", "git push"]
        monkeypatch.setattr(base, "KEY_DELAY", -2000)
        await user.press("y")
        await user.answer("Next: d asks", "x")
        await user.answer("Always deny git push", "s")
        await user.sees("kept for the session: deny git push")
    assert [sessions.runs.ended(name) and sessions.runs.said(name)[0]["allowed"] for name in "abcd"] == [
        True
    ] * 3 + [False]


async def test_an_edit_is_shown_as_a_change_from_any_row(sessions):
    sessions.runs.start('ask("Edit", path=os.getcwd() + "/a.py", old_string="x = 1", new_string="x = 2")')
    sessions.runs.request()
    sessions.add("other")
    async with sessions.dashboard() as user:
        await user.sees("Edit a.py")
        await user.press("down", "a")
        await user.asked("s asks to use Edit", "path: /", "- x = 1", "+ x = 2")


async def test_a_question_in_the_agents_own_dialog_offers_to_attach(sessions, terminal):
    sessions.runs.start(interactive=True)
    sessions.runs.wait()
    send_message(sessions.repo, "s", 'emit("Asking", tool="Bash", input={"command": "ls"}); until("never")')
    sessions.runs.request()
    async with sessions.dashboard() as user:
        await user.press("a")
        await user.asked("asking in its own dialog", "command: ls", "t attach")
        assert "y allow" not in user.screen
