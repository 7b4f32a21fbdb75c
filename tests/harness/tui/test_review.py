"""The diff, notes, and what lands."""

import gzip

import pytest
from textual import events

from harness.review.diff import diff_session
from harness.tui.diff import view

pytestmark = pytest.mark.slow

APP = "".join(f"line {n}\n" for n in range(1, 21))
EDITED = APP.replace("line 10\n", "ten\nten and a half\n")


async def test_only_a_diff_that_the_user_opens_is_a_review(sessions):
    sessions.add("other", {"b.txt": "theirs\n"})
    sessions.add("s", {"a.txt": "mine\n"})
    async with sessions.dashboard((200, 60)) as user:
        await user.sees("A a.txt")
        await user.press("3", "5", "6", "1", "down", "up")
        await user.sees("A a.txt")
        assert not sessions.record("s").reviewed
        await user.press("2")
        await user.sees("+mine")
        assert sessions.record("s").reviewed
        await user.click("other")
        await user.sees("[1 Summary]", "A b.txt")
        assert not sessions.record("other").reviewed


@pytest.mark.parametrize(("keys", "landed"), [("r", "first\n"), ("l", "second\n"), ("D", "second\n")])
async def test_a_change_after_the_review_is_announced_and_refused(sessions, keys, landed):
    worktree = sessions.add("s", {"a.txt": "first\n"})
    async with sessions.dashboard() as user:
        await user.press("d")
        await user.sees("+first")
        reviewed = sessions.record("s").reviewed
        worktree.write("a.txt", "second\n")
        await user.sees("The session has changed since this diff")
        assert "+first" in user.screen and sessions.record("s").reviewed == reviewed

        await user.press("g")
        await user.answer("has changed since you reviewed it", keys)
        if keys == "D":
            await user.sees("-first", "+second", "since your last review")
            assert "The session has changed" not in user.screen
            await user.press("g")
        await user.asked("Get s into main?")
        assert ("have not reviewed" in user.screen) == (keys == "l")
        await user.press("y")
        await user.sees("1 file landed on main")
    assert sessions.checkout.read("a.txt") == landed


async def test_get_lands_the_preview_and_warns_if_that_is_not_the_diff_on_screen(sessions):
    worktree = sessions.add("s", {"a.txt": "first\n"})
    async with sessions.dashboard() as user:
        await user.press("d")
        await user.sees("+first")
        worktree.write("a.txt", "second\n")
        diff_session(sessions.repo, "s", remember=True)  # in another terminal
        await user.press("g")
        await user.asked("not the version in the diff on your screen")
        worktree.write("a.txt", "third\n")
        await user.press("y")
        await user.sees("landed on main")
    assert sessions.checkout.read("a.txt") == "second\n"


async def test_get_ticked_files_then_the_rest_then_undo(sessions):
    sessions.add("s", {"a.txt": "a\n", "b.txt": "b\n"})
    checkout = sessions.checkout
    async with sessions.dashboard() as user:
        await user.press("d")
        await user.sees("+b")
        await user.press("right_square_bracket", "space", "g")
        await user.answer("1 ticked file", "a")
        await user.answer("2 files +2", "escape")
        await user.press("g")
        await user.asked("1 ticked file", "--path b.txt")
        await user.press("e")
        await user.asked("Commit message")
        await user.press("ctrl+u")
        await user.type("Only b")
        await user.press("enter")
        await user.answer("Message: Only b", "y")
        await user.sees("1 file landed")
        assert checkout.git("show", "--name-only", "--format=%s") == "Only b\n\nb.txt"
        partial = checkout.head

        await user.press("g")
        await user.answer("as one commit", "h")
        await user.answer("as a merge", "h")
        await user.answer("staged, with no commit", "y")
        await user.sees("1 file staged", "↳ landed")
        assert (checkout.head, checkout.status) == (partial, "A  a.txt")
        await user.press("u")
        await user.answer("take the staged changes out", "y")
        await user.sees("get undone")
    assert (checkout.head, checkout.status) == (partial, "")


async def test_get_one_hunk_discard_another_and_resolve_the_rest(sessions):
    agent, checkout = sessions.add("s"), sessions.checkout
    for number, text in ((1, "first"), (10, "second"), (20, "third")):
        agent.edit(number, text)
    async with sessions.dashboard((80, 24)) as user:
        await user.press("d")
        await user.sees("+first")
        await user.press("space", "J", "space", "J", "plus")  # the file, less its first hunk
        await user.sees("[~]", "15 15  line 15")
        agent.edit(10, "rewritten")
        await user.press("J", "space", "g")
        await user.asked("1 ticked hunk", "--hunk 2")
        await user.press("y")
        await user.sees("X discards the rest", "↳ partly", "+3 -3 left")
        assert [checkout.line(n) for n in (1, 10, 20)] == ["line 1", "second", "line 20"]

        await user.press("d")
        await user.sees("This is what is left", "+first")
        await user.press("end", "space", "X")
        await user.answer("Discard what is ticked in s?", "y")
        await user.sees("discarded work in 1 file")
        assert [agent.line(n) for n in (1, 10, 20)] == ["first", "rewritten", "line 20"]

        checkout.edit(1, "mine")
        checkout.commit("My first line")
        await user.sees("B resolve")
        assert "g get" not in user.lines[-1]
        await user.press("B")
        await user.sees("its agent is resolving 1 file", "unresolved in app.txt")
        assert "My first line" in sessions.runs.wait().last_message
        agent.write("app.txt", checkout.read("app.txt").replace("mine", "both"))
        await user.sees("D shows what is new", "g get")


async def test_escape_lands_nothing(sessions):
    sessions.add("s", {"a.txt": "a\n"})
    before = sessions.checkout.head
    async with sessions.dashboard() as user:
        await user.press("g")
        await user.asked("you have not opened its diff")
        await user.press("enter", "escape", "u")
        await user.sees("nothing to undo")
    assert (sessions.checkout.head, sessions.checkout.status) == (before, "")


async def test_notes_reach_the_agent_as_one_prompt(sessions):
    sessions.add("s", {"app.txt": EDITED})
    async with sessions.dashboard() as user:

        async def note(text):
            await user.press("i")
            await user.asked("Note on")
            await user.type(text)
            await user.press("enter")
            await user.until(lambda: not user.dialog and text in user.screen, text)

        await user.press("d")
        await user.sees("+ten and a half")
        await user.click("-line 10")
        await note("Why did this go?")
        await user.click("+ten")
        await user.press("v", "down")
        await note("Make it one line")
        await user.press("home")
        await note("A slip")
        await user.click("A slip")
        await user.press("i")
        await user.asked("Note on app.txt")
        await user.press("ctrl+u", "enter", "vertical_line")
        await user.sees("✎ app.txt:10-11", "S send 2 notes")
        assert any("-line 10" in line and "+ten" in line for line in user.lines)

        await user.press("q")
    async with sessions.dashboard() as user:
        await user.press("d")
        await user.sees("✎ app.txt:10-11  Make it one line")
        await user.press("S")
        await user.answer("Send 2 notes to s", "enter")
        await user.sees("continuing in the background")
        await user.until(lambda: "✎" not in user.screen, "the notes to go")
    sessions.runs.ended()
    assert sessions.runs.said()["prompt"].split("\n\n")[1:] == [
        "app.txt:10 (removed lines, as numbered before)\n> -line 10\nWhy did this go?",
        "app.txt:10-11\n> +ten\n> +ten and a half\nMake it one line",
    ]


async def test_dragging_marks_lines_and_a_note_outlives_its_line(sessions):
    worktree = sessions.add("s", {"a.txt": "one\ntwo\nthree\n"})
    async with sessions.dashboard() as user:
        await user.press("d")
        await user.sees("+three")
        y = next(y for y, line in enumerate(user.lines) if "+one" in line)
        await user.pilot.mouse_down(offset=(20, y))
        user.app.post_message(events.MouseMove(None, 20, y + 1, 0, 1, 1, False, False, False))
        await user.sees("┃")
        await user.press("i")
        await user.asked("Note on a.txt:1-2")
        await user.type("Shorter")
        await user.press("enter")
        await user.sees("Shorter")
        worktree.write("a.txt", "other\n")
        await user.press("d")
        await user.sees("+other", "✎ a.txt:1-2  Shorter")


async def test_a_huge_diff_colours_only_what_is_seen(sessions, monkeypatch):
    sessions.add("s", {"big.py": "".join(f"value_{n} = 'text'\n" for n in range(20_000))})
    blocks, colour = [], view.colour_block
    monkeypatch.setattr(view, "colour_block", lambda patch, n: blocks.append(n) or colour(patch, n))
    async with sessions.dashboard() as user:
        await user.press("d")
        await user.sees("+value_0 ")
        await user.press("end")
        await user.sees("+value_19999 ")
        patch = user.main_screen.detail.diff.view
        await user.until(lambda: ("text", "string added") in patch.draw(patch.cursor)[0], "colours")
    assert len(blocks) < 10


async def test_a_long_line_is_wrapped_or_else_marked_as_cut_and_can_be_scrolled_to(sessions):
    sessions.add("s", {"a.txt": "x" * 110 + " the end\n"})
    async with sessions.dashboard() as user:
        await user.press("d")
        await user.sees("↪xxx", "x the end")
        await user.press("L")
        await user.sees("xxx…")
        await user.press("right", "right")
        await user.sees("x the end")


async def test_what_is_new_before_any_review_is_all_of_it_as_text(sessions):
    sessions.checkout.git("config", "diff.packed.textconv", "gzip -dc")
    sessions.checkout.commit(files={".gitattributes": "*.gz diff=packed\n"})
    sessions.add("s", {"a.gz": gzip.compress(b"unpacked\n")})
    async with sessions.dashboard() as user:
        await user.press("D")
        await user.sees("+unpacked")
        assert "since your last review" not in user.screen
