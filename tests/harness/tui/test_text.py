"""Text from agents and files is only ever text, and none of it goes missing."""

import os

from hypothesis import given
from hypothesis import strategies as st

from harness.core import platforms
from harness.review.diff import diff_session
from harness.tui.diff.patch import parse
from harness.tui.diff.syntax import colour_block
from harness.tui.render.spans import HANG, clean, fit, width_of, wrap

TRICK = "[red]x[/][@click=app.quit]\x1b[2J\x9b\u202e"
SHOWN = r"[red]x[/][@click=app.quit]\x1b[2J\x9b\u202e"
TEXTS = st.text("ab 日本\t\x1b\u0301", max_size=80)


async def test_no_escape_or_markup_takes_effect(sessions):
    script = (
        f"open({TRICK.replace('/', '')!r}, 'w').write({TRICK!r}); say({TRICK!r}); ask({TRICK!r}, x={TRICK!r})"
    )
    sessions.runs.start(script, prompt=TRICK)
    sessions.runs.request()
    async with sessions.dashboard((160, 40)) as user:

        async def harmless(*texts):
            await user.sees(*texts)
            assert not set(user.screen) & set("\x1b\x9b\u202e")

        await harmless(f"Task     {SHOWN}", f"Says     {SHOWN}", f"agent      {SHOWN}", r"A [red]x[][@click")
        await user.press("a")
        await harmless(f"asks to use {SHOWN}", f"x: {SHOWN}")
        await user.press("escape", "d")
        await harmless(f"+{SHOWN}")
        await user.press("down", "down", "i")
        await user.asked("Note on [red]x[]")
        await user.type("odd")
        await user.press("enter", "S")
        await harmless(f"> +{SHOWN}")
        await user.press("escape", "g")
        await harmless("Get s into main?", f"Message: {SHOWN}")
        user.main_screen.show_notices([f"notice {TRICK}"])
        await harmless(f"notice {SHOWN}")


@given(TEXTS, TEXTS, st.integers(6, 40))
def test_wrapping_drops_nothing_and_overflows_nowhere(first, second, width):
    lines = wrap([("> ", "lead"), HANG, (first, "a"), (second, "b")], width)
    assert all(width_of(line) <= width for line in lines)
    for role, text in (("a", first), ("b", second)):
        assert "".join(clean(part) for line in lines for part, roles in line if roles == role) == clean(text)


@given(TEXTS, TEXTS, st.integers(0, 40))
def test_a_fitted_line_is_exactly_as_wide_as_asked(first, second, width):
    assert width_of(fit([(first, ""), (second, "")], width)) == width


def test_every_kind_of_change_is_read_from_the_patch(sessions):
    sessions.checkout.commit("More", {"link": "was a file\n", "run.sh": "true\n", "gone": "-- bye\n"})
    files = {
        "a.py": "++ x\ndiff --git a/y b/y\n@@ -1 +1 @@\r\nno end",
        "binary": b"\0\1",
        os.fsdecode(b"\xff") if platforms.is_linux() else "ÿ": "?\n",  # a Mac's disk takes only UTF-8
    }
    worktree = sessions.add("s", files)
    worktree.git("mv", "app.txt", "moved.txt")
    worktree.git("rm", "-q", "gone", "link")
    (worktree / "link").symlink_to("README.md")
    (worktree / "run.sh").chmod(0o755)
    patch = parse(diff_session(sessions.repo, "s"))

    def shown(path, *kinds):
        return [x.text for x in patch.lines if patch.files[x.file].path == path and x.kind in kinds]

    assert [line.file for line in patch.lines if line.kind == "file"] == list(range(7))
    assert shown("a.py", "+") == ["++ x", "diff --git a/y b/y", "@@ -1 +1 @@\r", "no end"]
    assert shown("gone", "-") == ["-- bye"]
    assert shown("link", "-", "+") == ["was a file", "README.md"]
    assert "new file mode 120000" in shown("link", "remark")
    assert shown("run.sh", "remark") == ["old mode 100644", "new mode 100755"]
    assert shown("binary", "remark")[0].startswith("Binary files")
    assert {n for pair in patch.split for n in pair} - {None} == set(range(len(patch.lines)))
    assert colour_block(patch, 0)
