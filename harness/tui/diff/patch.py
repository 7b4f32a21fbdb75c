"""A patch as numbered lines, laid out for the unified view and for the side-by-side one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

from rich.cells import get_character_cell_size

from harness.git.trees import FileChange
from harness.review.diff import Diff
from harness.tui.render.spans import clean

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

_CONTEXT = 3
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

    @property
    def shown(self) -> str:
        """A carriage return at the end is spelled out only where it may be the change."""
        ending = "\\r" * (self.kind != " " and self.text.endswith("\r"))
        return clean(self.text.removesuffix("\r")) + ending


class Hunk(NamedTuple):
    """As `git diff -U3` splits them, however much context is shown. A file with no changed line is one."""

    file: int
    n: int
    """Its place among the hunks of its file, from 0."""
    start: int
    """Its first line in the patch: the `@@` line if it has one, or the heading of a file with no lines."""


Pair = tuple[int | None, int | None]
"""One row of a view: the lines on its old and new sides, by their place in the patch."""


@dataclass(frozen=True)
class Patch:
    files: list[FileChange]
    lines: list[PatchLine]
    unified: list[Pair]
    split: list[Pair]
    split_row: list[int]
    """For each line, its place in `split`."""
    hunks: list[Hunk]
    widths: list[int]
    """The cells that each line of code takes; 0 for other lines."""
    widest: int
    digits: int
    """How wide a line number can be."""

    def places_of(self, file: int) -> range:
        """A file's lines, from its heading on."""
        start, stop = (bisect_left(self.lines, n, key=lambda line: line.file) for n in (file, file + 1))
        return range(start, stop)

    def hunks_until(self, place: int) -> int:
        """How many hunks begin at or before a line."""
        return bisect_right(self.hunks, place, key=lambda hunk: hunk.start)

    def hunk_of(self, place: int) -> Hunk | None:
        """None for the heading and remarks above a file's first `@@` line."""
        n = self.hunks_until(place)
        return self.hunks[n - 1] if n and self.hunks[n - 1].file == self.lines[place].file else None


def parse(diff: Diff) -> Patch:
    return _laid_out(diff.files, _lines(diff.patch or ""))


def _laid_out(files: list[FileChange], lines: list[PatchLine]) -> Patch:
    highest = max((max(line.old or 0, line.new or 0) for line in lines), default=0)
    unified: list[Pair] = [(n, n) for n in range(len(lines))]
    split, split_row = _side_by_side(lines), [0] * len(lines)
    for row, (old, new) in enumerate(split):
        split_row[old or new or 0] = split_row[new or old or 0] = row
    widths = [_width(line) if line.kind in CODE else 0 for line in lines]
    widest, digits = max(widths, default=0), len(str(highest))
    return Patch(files, lines, unified, split, split_row, _hunks(lines), widths, widest, digits)


def _width(line: PatchLine) -> int:
    if line.text.isascii() and line.text.isprintable():  # nearly always, and much quicker
        return len(line.text)
    return len(text) if (text := line.shown).isascii() else sum(map(get_character_cell_size, text))


def _hunks(lines: list[PatchLine]) -> list[Hunk]:
    hunks: list[Hunk] = []
    unchanged = 0
    for place, (kind, file, _, _, _) in enumerate(lines):
        if kind == " ":
            unchanged += 1
        elif kind == "file":
            hunks.append(Hunk(file, 0, place))
        elif kind == "hunk" and lines[hunks[-1].start].kind == "file":
            hunks[-1], unchanged = Hunk(file, 0, place), -len(lines)
        elif kind == "hunk":
            hunks.append(Hunk(file, hunks[-1].n + 1, place))
            unchanged = -len(lines)  # what comes before its first change does not split it
        elif kind != "remark":
            if unchanged > 2 * _CONTEXT:  # two hunks that were widened until they met
                hunks.append(Hunk(file, hunks[-1].n + 1, place - _CONTEXT))
            unchanged = 0
    return hunks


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
    starts = [n for n in patch.places_of(file) if lines[n].kind == "hunk"]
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


NOTHING = _laid_out([], [])
