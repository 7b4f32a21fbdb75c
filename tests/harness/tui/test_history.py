"""Stepping through commits and checkpoints, and widening a hunk."""

import pytest

from harness.review.diff import DiffFormat, diff_session
from harness.review.past import lines_after
from harness.tui.diff.patch import CODE, parse, widen_hunk
from harness.worktrees.snapshots import add_checkpoint

pytestmark = pytest.mark.slow

LONG = "".join(f"row {n}\n" for n in range(1, 61))


async def test_stepping_is_never_a_review(sessions):
    worktree = sessions.add("s")
    worktree.commit("Add [b]a[/b]", {"a.txt": "first\n"})
    add_checkpoint(sessions.repo, "s", "turn")
    worktree.commit("Change a", {"a.txt": "second\n"})
    add_checkpoint(sessions.repo, "s", "run")
    async with sessions.dashboard((80, 24)) as user:
        for key, *texts in [
            ("<", "Commit 2 of 2", "-first", "+second", "This is not your review", "< older  > newer"),
            (">", "this is the newest commit"),
            ("<", "Commit 1 of 2", "Add [b]a[/b]", "+first"),
            ("<", "this is the oldest commit"),
            ("}", "Checkpoint 1 of 2: turn", "+first", "{ older  } newer"),
            ("}", "Checkpoint 2 of 2: run", "+second"),
            ("i", "notes go on the work as it is now"),
        ]:
            await user.press(key)
            await user.sees(*texts)
            await user.until(lambda: not user.main_screen._running_flows)
        await user.press("space", "g")
        await user.asked("the checkpoint on your screen is not your review", "you have not opened its diff")
        assert "ticked" not in user.screen and not sessions.record("s").reviewed
        await user.press("escape", "d")
        await user.sees("this is now your review", "g get  N next session")
        assert "not your review" not in user.screen
        reviewed = sessions.record("s").reviewed
        await user.press("less_than_sign")
        await user.sees("Commit 2 of 2")
        assert reviewed and sessions.record("s").reviewed == reviewed


async def test_widening_shows_the_reviewed_text_of_a_filtered_file(sessions):
    human = sessions.checkout
    human.git("config", "filter.vault.clean", "gzip -n")
    human.git("config", "filter.vault.smudge", "gzip -d")
    human.git("config", "diff.vault.textconv", "cat")
    human.commit("Keys", {".gitattributes": "*.key filter=vault diff=vault\n", "a.key": LONG})
    worktree = sessions.add("s", {"a.key": LONG.replace("row 30\n", "thirty\n")})
    async with sessions.dashboard((100, 50)) as user:
        await user.press("<")
        await user.sees("s has no commits")
        await user.press("d")
        await user.sees("+thirty")
        assert "row 17" not in user.screen
        worktree.write("a.key", "rewritten\n")
        await user.press("+")
        await user.sees("@@ -17,27 +17,27 @@", "row 17", "row 43", "session diff s -U 13 -- a.key")


@pytest.mark.parametrize("start", [0, 15, -1])
def test_widening_ends_with_the_hunk_that_git_gives_for_the_whole_file(sessions, start):
    sessions.checkout.commit("Long", {"long.txt": LONG.removesuffix("\n")})
    edited = LONG.replace("row 9\n", "").replace("row 30\n", "a\nb\nc\r\n").replace("row 50\n", "fifty\n")
    sessions.add("s", {"long.txt": edited.removesuffix("\n")})
    diff = diff_session(sessions.repo, "s", remember=True)
    patch, text = parse(diff), lines_after(sessions.repo, diff, "long.txt")
    assert [line.kind for line in patch.lines].count("hunk") == 3
    here = patch.lines[start]
    assert widen_hunk(patch, patch.lines.index(here), ["another text", *text]) is None
    while wider := widen_hunk(patch, patch.lines.index(here), text):
        patch = wider
    whole = parse(diff_session(sessions.repo, "s", DiffFormat(context=99)))
    assert [line for line in patch.lines if line.kind in (*CODE, "hunk")] == [
        line for line in whole.lines if line.kind in (*CODE, "hunk")
    ]
