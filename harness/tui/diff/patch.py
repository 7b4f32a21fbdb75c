"""A patch as numbered lines, laid out for the unified view and for the side-by-side one."""

import re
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
    lines = _lines(diff.patch or "")
    highest = max((max(line.old or 0, line.new or 0) for line in lines), default=0)
    unified: list[Pair] = [(n, n) for n in range(len(lines))]
    return Patch(diff.files, lines, unified, _side_by_side(lines), len(str(highest)))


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
