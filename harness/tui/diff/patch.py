"""A patch as numbered lines, laid out for the unified view and for the side-by-side one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

from harness.git.trees import FileChange
from harness.review.diff import Diff

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
# The file's own line says all that these do. Any other header, such as a new mode, is shown.
_REDUNDANT = (
    "index ",
    "--- ",
    "+++ ",
    "similarity index ",
    "rename ",
    "new file mode 100644",
    "deleted file ",
)

WIDEN_BY = 10
"""How many lines a hunk gains on each side, each time that it is widened."""

Kind = Literal["file", "remark", "hunk", " ", "+", "-"]
CODE = (" ", "+", "-")


class PatchLine(NamedTuple):
    kind: Kind
    file: int
    text: str = ""
    old: int | None = None
    new: int | None = None


Pair = tuple[int | None, int | None]
"""One row of a view: the lines on its old and new sides, by their place in the patch."""


@dataclass(frozen=True)
class Patch:
    files: list[FileChange]
    lines: list[PatchLine]
    unified: list[Pair]
    split: list[Pair]
    digits: int
    """How wide a line number can be."""


def parse(diff: Diff) -> Patch:
    return _laid_out(diff.files, _lines(diff.patch or ""))


def _laid_out(files: list[FileChange], lines: list[PatchLine]) -> Patch:
    highest = max((max(line.old or 0, line.new or 0) for line in lines), default=0)
    unified: list[Pair] = [(n, n) for n in range(len(lines))]
    return Patch(files, lines, unified, _side_by_side(lines), len(str(highest)))


def _lines(patch: str) -> list[PatchLine]:
    lines: list[PatchLine] = []
    file, heading, in_hunk, old, new = -1, "", False, 0, 0
    for text in patch.split("\n")[:-1]:
        mark = text[:1]
        if in_hunk and mark == "+":
            lines.append(PatchLine("+", file, text[1:], None, new := new + 1))
        elif in_hunk and mark == "-":
            lines.append(PatchLine("-", file, text[1:], old := old + 1, None))
        elif in_hunk and mark == " ":
            lines.append(PatchLine(" ", file, text[1:], old := old + 1, new := new + 1))
        elif hunk := _HUNK.match(text):
            in_hunk, old, new = True, int(hunk[1]) - 1, int(hunk[2]) - 1
            lines.append(PatchLine("hunk", file, text))
        elif text.startswith("diff --git "):
            in_hunk = False
            if text != heading:  # a file that became a symlink has two sections under one heading
                heading, file = text, file + 1
                lines.append(PatchLine("file", file))
        elif not text.startswith(_REDUNDANT):
            lines.append(PatchLine("remark", file, text))
    return lines


def hunk_at(patch: Patch, index: int) -> range | None:
    """The hunk around a line, from its `@@` line on. For a file's heading, that file's first hunk."""
    lines, file = patch.lines, patch.lines[index].file
    starts = [n for n, line in enumerate(lines) if line.kind == "hunk" and line.file == file]
    if not starts:
        return None
    start = max((n for n in starts if n <= index), default=starts[0])
    ends = (n for n in range(start + 1, len(lines)) if lines[n].kind in ("hunk", "file"))
    return range(start, next(ends, len(lines)))


def widen_hunk(patch: Patch, index: int, text: Sequence[str]) -> Patch | None:
    """The patch with more context around one hunk, or None if there is no more. Hunks that meet are joined.

    `text` is every line of the file, on the new side.
    """
    lines, file = patch.lines, patch.lines[index].file
    hunk = hunk_at(patch, index)
    if not hunk or not any(lines[n].kind == " " for n in hunk):  # with no context, it is the whole file
        return None
    start, stop = hunk.start, hunk.stop
    body = lines[start + 1 : stop]
    if any(x.new and (x.new > len(text) or text[x.new - 1] != x.text) for x in body):
        return None  # a textconv program has given another text this time
    olds, news = [x.old for x in body if x.old], [x.new for x in body if x.new]
    previous = max((x.new for x in lines[:start] if x.file == file and x.new), default=None)
    following = min((x.new for x in lines[stop:] if x.file == file and x.new), default=None)
    above = range(max(news[0] - WIDEN_BY, (previous or 0) + 1), news[0])
    below = range(news[-1] + 1, min(news[-1] + 1 + WIDEN_BY, following or len(text) + 1))
    if not (above or below):
        return None
    body[:0] = (PatchLine(" ", file, text[n - 1], n - news[0] + olds[0], n) for n in above)
    body += (PatchLine(" ", file, text[n - 1], n - news[-1] + olds[-1], n) for n in below)
    if previous == above.start - 1 and (other := hunk_at(patch, start - 1)):
        body, start = [*lines[other.start + 1 : start], *body], other.start
    if following == below.stop and (other := hunk_at(patch, stop)):
        body, stop = [*body, *lines[stop + 1 : other.stop]], other.stop
    olds, news = [x.old for x in body if x.old], [x.new for x in body if x.new]
    heading = PatchLine("hunk", file, f"@@ -{olds[0]},{len(olds)} +{news[0]},{len(news)} @@")
    return _laid_out(patch.files, [*lines[:start], heading, *body, *lines[stop:]])


def _side_by_side(lines: list[PatchLine]) -> list[Pair]:
    pairs: list[Pair] = []
    removed: list[int] = []
    added: list[int] = []
    for n, line in enumerate(lines):
        if line.kind in ("+", "-"):
            (added if line.kind == "+" else removed).append(n)
        else:
            pairs += [*zip_longest(removed, added), (n, n)]
            removed, added = [], []
    return [*pairs, *zip_longest(removed, added)]
