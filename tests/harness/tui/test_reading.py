"""Finding one's way about a diff."""

import pytest

from harness.git.trees import FileChange
from harness.review.diff import Diff, DiffFormat, diff_session
from harness.tui.diff.layout import Layout
from harness.tui.diff.patch import parse
from harness.tui.diff.words import changed_words
from harness.tui.render.spans import width_of

OLD = "".join(f"value {n} = old\n" for n in range(1, 101))


def edited(*numbers):
    text = OLD
    for n in numbers:
        text = text.replace(f"value {n} = old", f"value {n} = fresh")
    return text


def patch_of(*lines):
    text = "\n".join(["diff --git a/f b/f", "@@ -1 +1 @@", *lines, ""])
    file = FileChange.model_construct(path="f")
    return parse(Diff.model_construct(files=[file], patch=text))


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (["-total = price * count", "+total = cost * count + tax"], ["price", "cost", " + tax"]),
        (["-a = f(x, y)", "+# why", "+a = f(x, z)"], ["y", "z"]),
        (["-\tcall(日本, b)", "+\tcall(日本, c)"], ["b", "c"]),
        (["-same words", "+same words\r"], ["\\r"]),
        (["-nothing alike", "+at all"], []),
        (["-a b c", " kept", "+a b d"], []),
    ],
)
def test_changed_words(lines, words):
    patch = patch_of(*lines)
    found = [line.shown[a:b] for n, line in enumerate(patch.lines) for a, b in changed_words(patch, n)]
    assert found == words


@pytest.mark.parametrize("text", ["x" * 200, "a日本語" * 40, "e\u0301\t\x1b[0m" * 30, "x" * 33, ""])
@pytest.mark.parametrize("split", [False, True])
def test_wrapping_drops_nothing_and_every_row_fits(text, split):
    patch = patch_of("-short", f"+{text}")
    rows, shown = Layout(patch, (), 40, split=split, wraps=True), patch.lines[3].shown
    pieces = [shown[slice(*rows.piece(shown, rows.at(n)[1]))] for n in range(rows.row_of(3), rows.count)]
    assert "".join(pieces) == shown and (pieces[-1] or not text)
    assert all(rows.gutter + 1 + width_of([(piece, "")]) <= rows.side for piece in pieces)


@pytest.mark.slow
async def test_hunks_search_zoom_and_whitespace(sessions):
    sessions.checkout.commit(files={"a.txt": "if x:\n  y\n", "b.txt": OLD, "c.txt": "moved\n"})
    work = {"a.txt": "if x:\n    y\n", "b.txt": edited(10, 17, 25, 90), "e.bin": b"\0", "d.txt": "moved\n"}
    (sessions.add("s", work).path / "c.txt").unlink()
    hunks = [(0, 0), (1, 0), (1, 1), (1, 2), (2, 0), (3, 0)]
    for context in (3, 99):  # 6 lines apart is one hunk, and 7 is two
        assert [
            h[:2] for h in parse(diff_session(sessions.repo, "s", DiffFormat(context=context))).hunks
        ] == hunks
    async with sessions.dashboard((80, 24)) as user:
        await user.press("W")
        await user.sees("This is not your review", "+value 10 = fresh", "W show whitespace")
        assert "a.txt" not in user.screen and "d.txt" in user.screen
        await user.press("g")
        await user.answer("hides whitespace", "escape")
        assert not sessions.record("s").reviewed
        await user.press("W")
        await user.sees("+    y")
        reviewed, view = sessions.record("s").reviewed, user.main_screen.detail.diff.view
        assert reviewed and view.hunk is None
        for expected in hunks:
            await user.press("J")
            assert view.hunk[:2] == expected
        await user.press("K", "K", "z")
        await user.sees("hunk 4 of 6", "+value 90 = fresh")
        assert view.size == (80, 21) and "Summary" not in user.screen
        await user.press("slash", *"fresh", "enter")
        await user.sees("line 4 of 4 that match", "n next match")
        await user.press("n")
        await user.sees("line 1 of 4", "+value 10 = fresh")
        await user.until(lambda: "added_word" in dict(view.draw(view.cursor)[0])["fresh"], "changed words")
        assert "found" in dict(view.draw(view.cursor)[0])["fresh"]
        await user.press("N", "N")
        await user.sees("line 3 of 4")
        await user.press("slash", *"Fresh[", "enter")
        await user.sees("no line has Fresh[")

        sessions.runs.worktree().write("b.txt", edited(1))
        await user.sees("The session has changed")
        await user.press("escape", "escape", "W")
        await user.sees("Changes of whitespace are hidden", "+value 25 = fresh", "[2 Diff]")
        await user.press("W")
        await user.until(lambda: "are hidden" not in user.screen and "value 25 = fresh" in user.screen)
        assert "The session has changed" in user.screen
        assert sessions.record("s").reviewed == reviewed
