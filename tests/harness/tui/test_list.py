import signal
import subprocess
import sys

import pytest

from harness.git.runner import Git
from harness.sessions.paths import record_path
from harness.sessions.records import editing
from harness.tui.data import counter
from harness.tui.data.first_frame import read_first_frame
from harness.tui.data.poller import Poller
from harness.tui.data.rows import Notifications
from harness.tui.table import cells
from harness.workflows import approve
from harness.workflows.listing import Session
from harness.workflows.remove import remove_sessions

pytestmark = pytest.mark.slow


async def test_a_newcomer_is_told_what_to_do(sessions):
    async with sessions.dashboard((80, 24)) as user:
        await user.sees("No sessions yet", "Press n to begin", "n new", "? help")
        await user.press("g")
        await user.sees("There is no session to act on")
        await user.press("question_mark")
        await user.asked("session get ID", "Review the diff")


async def test_a_row_has_every_fact_and_follows_other_terminals(sessions):
    async with sessions.dashboard((200, 60)) as user:
        first = sessions.add("first", {"app.txt": "one\n"}, task="Shorten the app")
        first.commit()
        sessions.add("second", {"app.txt": "two\n"})
        sessions.checkout.commit("Meanwhile", {"other.txt": "x\n"})
        with editing(sessions.repo, "first") as record:
            record.totals.cost_usd, record.leaks = 1.234, ["it wrote outside its worktree"]
        facts = (
            "○ ready",
            "scripted",
            "supervised",
            "Shorten the app",
            "+1 -20",
            "↑1 ↓1",
            "▲ 1 ≈ second",
            "$1.23",
        )
        await user.until(lambda: all(fact in user.row("Shorten") for fact in facts), facts)
        await user.click("Shorten")
        await user.sees("▲ it wrote outside its worktree", "M app.txt")

        first.write("new.txt", "a\nb\n")  # no record tells of this
        await user.until(lambda: "+3 -20" in user.row("Shorten"))
        remove_sessions(sessions.repo, ["second"], force=True)
        await user.until(lambda: "second" not in user.screen)


async def test_who_needs_a_human_comes_first_and_rings_once(sessions, home):
    sessions.runs.start('until("go"); ask("Bash", command="make"); until("end")', name="asker")
    sessions.add("newer")
    sessions.runs.start('until("never")', name="newest")
    async with sessions.dashboard() as user:
        rings = []
        user.app.bell = lambda: rings.append(1)
        assert [row.id for row in user.main_screen.table.rows] == ["newest", "asker", "newer"]
        (home / "go").touch()
        await user.sees("asker needs your approval", "1 needs you")
        assert "◆ approve" in user.lines[2] and "Bash make" in user.lines[2]
        assert user.main_screen.selected.id == "newest"

        sessions.runs.worktree("newest").write("more.txt", "x\n")
        await user.until(lambda: "+1 -0" in user.row("newest"))
        assert rings == [1]
        await user.press("d")
        await user.until(lambda: user.main_screen.in_diff)
        approve.allow(sessions.repo, sessions.runs.request().id)
        (home / "end").touch()
        await user.sees("asker has finished")
        assert "asker has finished" in user.lines[-2]  # the status line, and not over the diff
        assert rings == [1, 1]


def test_the_first_frame_has_the_same_rows_without_the_models(sessions):
    sessions.runs.run("exit(1)", name="failed")
    sessions.add("ready", task="A task")
    for name, damage in (
        ("torn", "{"),
        ("odd", '{"state": 1, "driver": 2, "mode": [], "created": 4, "task": {}}'),
    ):
        record_path(sessions.repo, name).write_text(damage)
    poller = Poller(sessions.repo)
    poller.poll()

    def shown(overview):
        names = ("STATE", "SESSION", "DRIVER", "MODE", "TASK", "AGE")
        return [[cells(row, wide=True)[name] for name in names] for row in overview.rows]

    assert shown(read_first_frame(sessions.repo)) == shown(poller.overview) and len(poller.overview.rows) == 2
    partial = read_first_frame(sessions.repo).rows[0].session
    assert [name for name in Session.model_fields if not hasattr(partial, name)] == []
    imported = "import sys, harness.cli.main, harness.tui.app; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", imported], text=True) == "False\n"


async def test_long_names_that_differ_at_the_end_can_be_told_apart(sessions):
    for n in (11, 12):
        sessions.add(f"improve-the-module-{n}")
    async with sessions.dashboard((80, 24)) as user:
        assert "improve…ule-11" in user.row("-11") and "improve…ule-12" in user.row("-12")


def test_what_was_so_at_the_start_is_no_news(sessions):
    sessions.runs.run("say('done')")
    poller = Poller(sessions.repo)
    poller.poll()
    assert Notifications([]).unreported(poller.overview.rows) == ["s has finished"]
    assert Notifications(poller.overview.rows).unreported(poller.overview.rows) == []


async def test_a_run_whose_supervisor_dies_is_shown_as_lost(sessions):
    sessions.runs.start('until("never")')
    async with sessions.dashboard() as user:
        await user.sees("● running")
        sessions.runs.supervisor().send_signal(signal.SIGKILL)
        await user.sees("✗ lost", "its supervisor died")


async def test_what_a_crash_left_is_repaired_and_mentioned(sessions):
    sessions.add()
    with editing(sessions.repo, "s") as record:
        record.state = "creating"
    async with sessions.dashboard() as user:
        await user.sees("the setup of session s was interrupted", "○ ready")


async def test_filter(sessions):
    sessions.add("login", task="Fix the redirect")
    sessions.add("docs", task="Write the guide")
    async with sessions.dashboard() as user:
        await user.press("slash", *"fix", "enter")
        await user.sees("/fix")
        assert user.row("login") and "docs" not in user.screen and not user.dialog
        await user.press("slash", "q")
        await user.sees("No session matches")
        await user.press("escape")
        await user.sees("login", "docs")


async def test_a_damaged_record_or_worktree_hides_nothing_else(sessions):
    sessions.add("whole")
    sessions.add("damaged")
    (sessions.add("unlinked").path).rename(sessions.checkout.path.parent / "elsewhere")
    record_path(sessions.repo, "damaged").write_text("{")
    async with sessions.dashboard() as user:
        await user.sees("the record of session damaged is damaged", "whole")
        assert "▲" in user.row("unlinked")
        await user.press("d")
        await user.answer("hint:", "escape")
        await user.sees("[1 Summary]")


def test_polling_starts_no_git_and_idle_sessions_are_counted_in_turn(sessions, monkeypatch):
    for name in "abc":
        sessions.add(name)
    poller = Poller(sessions.repo)
    with monkeypatch.context() as patch:
        patch.delattr(Git, "run")
        poller.poll()
    assert len(poller.overview.rows) == 3

    clock, visited = [1000.0], []
    monkeypatch.setattr(counter, "monotonic", lambda: clock[0])
    monkeypatch.setattr(counter, "measure_all", lambda _, records: [visited.append(records[0].id)])

    def visits(seconds):
        visited.clear()
        for _ in range(seconds):
            clock[0] += 1
            poller.poll()
            while poller.counter._step():
                pass
        return "".join(visited)

    assert visits(1).startswith("abc")
    assert sorted(visits(12)) == list("aabbcc")
    poller.counter.select("b")
    assert visits(12).count("b") >= 12
    sessions.checkout.commit("The base moves", {"x": "x"})
    assert set(visits(1)) == set("abc")


async def test_any_size_keeps_the_keys_of_a_dialog_in_view(sessions):
    sessions.add("s", {f"file-{n}": "x\n" for n in range(40)})
    async with sessions.dashboard((200, 60)) as user:
        await user.press("d")
        await user.sees("+x")
        await user.press("vertical_line", "g")
        await user.asked("Get s into main?")
        for size in ((5, 3), (44, 12)):
            await user.pilot.resize_terminal(*size)
        await user.sees("40 files", "y land")
        await user.press("escape")
        await user.pilot.resize_terminal(5, 3)
        await user.pilot.resize_terminal(80, 24)
        await user.sees("[ ] A file-0", "? help")


async def test_the_theme_is_remembered(sessions, home):
    async with sessions.dashboard() as user:
        await user.press("T")
        await user.until((home / ".local/state/gz-ia/theme").exists)
    async with sessions.dashboard() as user:
        assert not user.app.current_theme.dark


async def test_the_palette_and_the_mouse(sessions):
    sessions.add("s", {"new.txt": "hello\n"})
    async with sessions.dashboard() as user:
        await user.click("Metrics")
        await user.sees("THIS SESSION")
        await user.press("colon", *"land all")
        await user.sees("gz-ia session get s")
        await user.press("enter")
        await user.asked("Get s into main?")
        await user.click("cancel")
        await user.until(lambda: not user.dialog)
        await user.click("ready", times=2)
        await user.sees("+hello")
        await user.click("[ ]")
        await user.sees("[x]")
