"""Which words of a changed line differ from the line that it replaces, or that replaces it."""

import re
from difflib import SequenceMatcher
from itertools import accumulate

from harness.tui.diff.patch import Patch

_WORD = re.compile(r"\w+|\s+|.")
_LONGEST = 20_000
_MOST_COMPARED = 200
"""Comparing is quadratic. With more words than this between two changes, all of them count as changed."""
_REACH = (0, -1, 1, -2, 2)
"""Where to look for a line's other version, in rows of the side-by-side view."""


def changed_words(patch: Patch, place: int) -> list[tuple[int, int]]:
    """Ranges of the line as it is shown. None if it has no other version, since all of it is then new."""
    line = patch.lines[place]
    if line.kind not in ("+", "-") or len(line.text) > _LONGEST:
        return []
    words = _WORD.findall(line.shown)
    others = [_WORD.findall(patch.lines[n].shown[:_LONGEST]) for n in _opposite(patch, place)]
    other = max(others, key=lambda other: _likeness(words, other), default=[])
    if _likeness(words, other) < 0.5:
        return []
    head = _common(words, other)
    tail = _common(words[head:][::-1], other[head:][::-1])
    mine, theirs = words[head : len(words) - tail], other[head : len(other) - tail]
    changes = [(0, len(mine))]
    if max(len(mine), len(theirs)) <= _MOST_COMPARED:
        edits = SequenceMatcher(None, mine, theirs, autojunk=False).get_opcodes()
        changes = [(start, end) for kind, start, end, _, _ in edits if kind != "equal"]
    offsets = [0, *accumulate(map(len, words))]
    return [(offsets[head + start], offsets[head + end]) for start, end in changes if end > start]


def _opposite(patch: Patch, place: int) -> list[int]:
    """The nearest lines on the other side of the same change."""
    row, side = patch.split_row[place], patch.lines[place].kind == "-"
    rows, found = patch.split, []
    for by in _REACH:
        passed = range(min(row, row + by), max(row, row + by) + 1)
        within = all(0 <= n < len(rows) and rows[n][0] != rows[n][1] for n in passed)
        if within and (other := rows[row + by][side]) is not None:
            found.append(other)
    return found


def _common(one: list[str], other: list[str]) -> int:
    """How many words they begin with alike."""
    differing = (n for n, (mine, theirs) in enumerate(zip(one, other, strict=False)) if mine != theirs)
    return next(differing, min(len(one), len(other)))


def _likeness(one: list[str], other: list[str]) -> float:
    """The share of their words that both have, from 0 to 1."""
    mine, theirs = ({word for word in words if not word.isspace()} for words in (one, other))
    return 2 * len(mine & theirs) / max(1, len(mine) + len(theirs))
