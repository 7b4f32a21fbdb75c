"""Races, batches and stacks, from the form to the landing."""

import shlex

import pytest

from harness.cli.main import build
from harness.runs.spec import RunOptions
from harness.workflows.start import prepare_new
from harness.workflows.starting_point import NewOptions

pytestmark = pytest.mark.slow

CONFIG = """
driver = "good"
sandbox = "off"
check = ["[ ! -e test.sh ] || sh test.sh"]
[drivers.good]
command = ["sh", "-c", "echo fixed > answer.txt"]
modes.supervised = []
[drivers.cheat]
command = ["rm", "test.sh"]
modes.supervised = []
"""


async def fill_second_page(user, **texts):
    await user.press("ctrl+o")
    await user.sees("Tokens", "^o back")
    for label, text in texts.items():
        user.dialog.more.inputs[label].focus()
        await user.pilot.pause()
        await user.type(text)


def parsed(user):
    """The command that was shown, as the command line reads it."""
    _, group, verb, *words = shlex.split(user.app.controller.command)
    return build().commands[group].commands[verb].make_context(verb, words).params


async def test_a_race_is_started_folded_compared_and_won(sessions, home):
    sessions.configure(home, CONFIG)
    sessions.checkout.commit("A red test", {"test.sh": "grep fixed answer.txt\n"})
    async with sessions.dashboard((80, 24)) as user:
        await user.press("n")
        await user.asked("●\xa0good")
        await user.type("Fix [b]it")
        await user.fill("Name", "fix")
        await fill_second_page(user, Race="cheat,good", Time="soon")
        await user.press("enter")
        await user.sees("'soon' is not a length of time")
        user.dialog.more.inputs["Time"].value = "10m"
        user.dialog.more.until.focus()
        await user.press("right", "enter")
        await user.sees("▸ fix", "█████ 2/2", "started a race of 2 sessions")
        assert not user.row("fix-good") and user.main_screen.selected is None
        shown = parsed(user)
        assert (shown["driver"], shown["until_check"], float(shown["max_time"])) == ("cheat,good", True, 600)
        assert (sessions.record("fix-good").totals.rounds, sessions.record("fix-good").max_time) == (1, 600)

        await user.press("enter")
        await user.until(lambda: user.row("▾ fix") and user.row("fix-good"))
        await user.press("C")
        await user.asked("Compare fix, best first", "✓ passed ▲ tests", "fix-good says")
        await user.press("down")
        await user.sees("deletes tests: test.sh")
        await user.press("v")
        await user.answer("-grep fixed answer.txt", "escape")
        await user.answer("fix-cheat says", "up")
        await user.press("K")
        await user.answer("This removes fix-cheat.", "y")
        await user.sees("kept fix-good")
        await user.until(lambda: [row.id for row in user.main_screen.table.rows] == ["fix-good"])
    assert sessions.record("fix-cheat").state == "removed" and not sessions.record("fix-good").reviewed


async def test_a_batch_and_a_queued_child_start_from_the_form(sessions, home):
    sessions.configure(home, CONFIG)
    sessions.checkout.write("tonight.md", "- one\r\n- two\r\n")
    async with sessions.dashboard((80, 24)) as user:
        await user.press("n")
        await user.asked("●\xa0good")
        await fill_second_page(user, Batch="tonight.md", Jobs="1")
        await user.press("enter")
        await user.sees("queued 2 of 2 tasks in the group tonight", "▸ tonight")
        assert (parsed(user)["file"], parsed(user)["jobs"]) == ("tonight.md", 1)

        await user.press("n")
        await user.asked("●\xa0good")
        await user.type("three")
        await fill_second_page(user, From="two", After="one", Group="tonight")
        await user.press("enter")
        await user.sees("queued three", "▾ tonight", "3/3")
        assert (parsed(user)["from_"], list(parsed(user)["after"])) == ("two", ["one"])
        assert sessions.record("three").parent == "two"
        await user.press("home", "x")
        await user.asked("Remove 3 sessions?")


async def test_a_child_is_offered_a_get_with_its_parent(sessions):
    sessions.add("parent", {"a.txt": "a\n"})
    new = NewOptions(from_="parent")
    prepare_new(sessions.repo, RunOptions(driver="scripted"), name="child", new=new, start=False)
    sessions.runs.worktree("child").write("b.txt", "b\n")
    async with sessions.dashboard((80, 24)) as user:
        await user.press("g")
        await user.answer("get them together", "t")
        await user.answer("Get 2 sessions into main?", "y")
        await user.sees("2 sessions landed")
    assert (sessions.checkout.read("a.txt"), sessions.checkout.read("b.txt")) == ("a\n", "b\n")
