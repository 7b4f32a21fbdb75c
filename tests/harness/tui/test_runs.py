"""New, resume, message, stop, and the panes that show a run."""

import pytest

from harness.sessions.paths import all_ids
from harness.sessions.records import is_live
from harness.sessions.rules import kept
from harness.tui import calls

pytestmark = pytest.mark.slow


async def test_new_starts_what_the_form_says(sessions, home):
    sessions.configure(home, 'driver = "scripted"')
    sessions.checkout.git("branch", "develop")
    async with sessions.dashboard((80, 24)) as user:
        await user.press("n")
        await user.asked("●\xa0scripted", "●\xa0supervised", "●\xa0interactive")
        assert "absent" not in user.screen and "claude" not in user.screen
        await user.press("F", "ctrl+j")
        await user.type("and more")
        await user.press("tab", "tab", "left")
        await user.fill("Name", "job")
        await user.fill("Base", "develop")
        await user.fill("Allow", "@edits, cut -d ','")
        await user.sees("●\xa0headless", "$ gz-ia session new --name job --base develop")
        await user.press("enter")
        await user.sees("✓ finished", "✓ started job")
    said, record = sessions.runs.said("job"), sessions.record("job")
    assert (said["prompt"], said["mode"], record.base.ref) == ("F\nand more", "readonly", "develop")
    assert [entry.rule for entry in kept(sessions.repo, "job")] == ["@edits", "cut -d ,"]


async def test_a_refused_form_comes_back_with_what_was_typed(sessions, home):
    sessions.configure(home, 'driver = "scripted"')
    async with sessions.dashboard() as user:
        await user.press("n")
        await user.asked("New session")
        await user.type("A long task")
        await user.fill("Name", "Bad Name")
        await user.press("enter")
        await user.sees("cannot name a session")
        await user.press("ctrl+u")
        await user.fill("Base", "nowhere")
        await user.press("enter")
        await user.answer("edit the form", "e")
        await user.asked("A long task", "nowhere")
        await user.press("escape", "n")
        await user.asked("A long task")
    assert all_ids(sessions.repo) == []


async def test_an_agent_that_fails_to_start_is_not_reported_as_started(sessions, home):
    sessions.configure(home, 'driver = "buggy"')
    async with sessions.dashboard() as user:
        await user.press("n")
        await user.asked("New session")
        await user.type("A task")
        await user.press("enter")
        await user.answer("failed to start", "escape")
        await user.sees("✗ failed", "A task")


async def test_resume_and_message_continue_the_conversation(sessions):
    sessions.runs.run()
    async with sessions.dashboard() as user:
        await user.press("r")
        await user.asked("Resume s")
        await user.type("second")
        await user.press("enter")
        await user.sees('"second"', "✓ finished")  # where the line wraps depends on this checkout's path
        await user.until(lambda: not is_live(sessions.repo, "s"))
        assert sessions.runs.said()["prompt"] == "second"
        await user.press("m")
        await user.asked("Message to s")
        await user.type("third")
        await user.press("enter")
        await user.sees("s is continuing in the background")
    sessions.runs.ended()
    assert (sessions.runs.said()["prompt"], sessions.runs.said()["conversation"]) == ("third", "talk++")


async def test_a_message_to_a_headless_run_is_shown_as_queued(sessions):
    sessions.runs.start('until("never")')
    async with sessions.dashboard() as user:
        await user.press("m")
        await user.asked("Message to s")
        await user.type("hurry up")
        await user.press("enter")
        await user.sees("queued for s, until its turn ends", "Queued   hurry up")


async def test_a_refused_message_is_kept_and_stop_asks_first(sessions):
    sessions.runs.shell("sleep 600")
    async with sessions.dashboard() as user:
        await user.press("m")
        await user.asked("Message to s")
        await user.type("hurry up")
        await user.press("enter")
        await user.answer("hint: send it once the run has ended", "escape")
        await user.press("m")
        await user.answer("hurry up", "escape")
        await user.press("s")
        await user.answer("Stop s?", "escape")
        assert is_live(sessions.repo, "s")
        await user.press("s")
        await user.answer("Stop s?", "y")
        await user.sees("■ stopped", "✓ stopped s")


async def test_the_screen_pane_is_live_and_quitting_stops_nothing(sessions, terminal):
    sessions.runs.start(interactive=True)
    async with sessions.dashboard() as user:
        await user.sees("◇ idle")
        await user.press("4")
        await user.sees("chat ready")
        await user.press("m")
        await user.asked("Message to s")
        await user.type("print(6 * 7, 'is the answer')")
        await user.press("enter")
        await user.sees("42 is the answer", "✓ sent to s")
        await user.press("q")
        await user.until(lambda: user.app.return_code == 0)
    assert is_live(sessions.repo, "s")


async def test_the_panes_report_a_run(sessions):
    sessions.runs.run(
        'emit("ToolStarted", id="1", tool="Edit", input={"path": "a.py"}, mutates=True);'
        'open("a.py", "w").write("x"); emit("ToolFinished", id="1", tool="Edit", ok=True, output="");'
        'emit("Usage", input_tokens=1200, output_tokens=34, cost_usd=0.5);'
        'say("All done"); emit("TurnFinished")'
    )
    async with sessions.dashboard((120, 30)) as user:  # wide enough for the command beside the tabs
        await user.sees("All done", "sandbox off", "A a.py")
        await user.press("3")
        await user.sees(
            "── reading", "── working", "── ended", "s  ✓ tool     Edit a.py", "$ gz-ia session logs s"
        )
        await user.press("4")
        await user.sees("No agent is running")
        await user.press("5")
        await user.sees("1,200", "$0.50")
        await user.press("6")
        await user.sees("1 file")


async def test_the_summary_says_that_the_sandbox_applied(sessions, sandbox):
    sessions.runs.run(mode="autonomous")
    async with sessions.dashboard() as user:
        await user.sees("sandbox repo")


async def test_a_bug_is_an_error_like_any_other(sessions, monkeypatch):
    sessions.add()
    monkeypatch.setattr(calls.sync, "sync_session", lambda *_: {}["oops"])
    async with sessions.dashboard() as user:
        await user.press("b")
        await user.answer("KeyError('oops')", "escape")
        await user.press("t")
        await user.answer("hint: start one: gz-ia session resume s", "escape")
        assert user.app.is_running
