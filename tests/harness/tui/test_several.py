"""Working through many sessions: the next one to review, ticks, order, and what stays in view."""

import threading

import pytest

from harness.tui import status
from harness.tui.data import counter
from tests.harness.tui.driving import User

pytestmark = pytest.mark.slow


async def test_three_keys_for_a_session_and_several_at_once(sessions, monkeypatch):
    for name in "edcba":
        sessions.add(name, {f"{name}.txt": f"of {name}\n" * (1 + (name == "d"))})
    sessions.add("empty")
    log = lambda: sessions.checkout.git("log", "--format=", "--name-only").split()  # noqa: E731
    async with sessions.dashboard((80, 24)) as user:
        listed = lambda: [row.id for row in user.main_screen.table.rows]  # noqa: E731
        await user.sees("7 Transcript")
        for name in "ab":
            await user.press("N")
            await user.sees(f"+of {name}", f"review of {name}; ")
            await user.press("g")
            await user.answer(f"Get {name} into main?", "y")
            await user.sees(f"{name}: 1 file landed")
        assert log()[:2] == ["b.txt", "a.txt"] and not sessions.record("c").reviewed

        await user.press("down", "space", "space", "g")
        await user.asked("Get 2 sessions into main?", "c  you have not opened its diff", "A d.txt", "get c d")
        await user.press("y")
        await user.sees("2 sessions landed on main")
        assert log()[:2] == ["d.txt", "c.txt"] and "[x]" not in user.screen

        await user.press("O")
        await user.sees("by name", "list --sort name")
        assert listed() == ["a", "b", "c", "d", "e", "empty"]
        await user.press("O")
        assert listed() == [*"edcba", "empty"]
        await user.press("A", "s")
        await user.sees("none of the ticked sessions is running", "x remove 6")
        await user.press("x")
        await user.answer("Remove 6 sessions?", "y")
        monkeypatch.setattr(status, "FADE_AFTER", 0.5)
        await user.answer("f remove it anyway", "escape")
        await user.until(lambda: listed() == ["e"] and not user.main_screen._running_flows)
        await user.sees("[x]", "x remove 1")
        await user.until(lambda: not user.lines[-2], "the status line to fade")
    assert sessions.runs.worktree("e").read("e.txt") == "of e\n"


async def test_the_task_and_the_transcript_while_asking_then_stop_and_dismiss(sessions):
    for name in "st":
        sessions.runs.start(
            'ask("Bash", command="make")', name=name, driver="ruled", prompt="Mend the build " * 9
        )
        sessions.runs.worktree(name).write(".envrc", "export A=1\n")
    async with sessions.dashboard((80, 24)) as user:
        await user.until(lambda: all(row.requests for row in user.main_screen.table.rows))
        assert "Mend the" in user.row(" t ") and "◆ Bash make" in user.row(" t ")
        await user.press("7")
        await user.sees("You    Mend the build", "◆ Bash (waiting)  make")
        await user.press("a")
        await user.answer("Task: Mend the build", "escape")
        await user.press("A", "s")
        await user.answer("Stop 2 sessions?", "y")
        await user.sees("stopped 2 sessions", "Bash (unfinished)", "the run ended (stopped)")
        await user.press("1")
        await user.sees("run code later", "I dismisses")
        await user.press("I")
        await user.answer("Dismiss 1 warning of ", "y")
        await user.until(lambda: not user.dialog and "run code later" not in user.screen)


@pytest.mark.parametrize("moves_on", [False, True])
async def test_the_next_to_review_opens_once_it_is_counted(sessions, monkeypatch, moves_on):
    for name in "ba":
        sessions.add(name, {f"{name}.txt": f"of {name}\n"})
    may_count, measure, counted = threading.Event(), counter.measure_all, User.counted
    monkeypatch.setattr(counter, "measure_all", lambda *args: may_count.wait() and measure(*args))
    monkeypatch.setattr(User, "counted", lambda user: user.until(user.main_screen.loaded.is_set))
    async with sessions.dashboard() as user:
        await user.sees("7 Transcript")
        await user.press("N", "N")
        await user.sees("still being counted")
        if moves_on:
            await user.press("down")
        may_count.set()
        await counted(user)
        if moves_on:
            await user.press("N")
        await user.sees(f"review of {'b' if moves_on else 'a'}")
        assert len(user.app.controller.opened) == 1
