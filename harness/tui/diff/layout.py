"""Which rows of the screen a patch takes, once long lines are wrapped and notes are put between them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

from rich.cells import get_character_cell_size

from harness.sessions.schema import Note
from harness.tui.diff.notes import anchor
from harness.tui.diff.patch import Pair, Patch


class Layout:
    """It stores one number for each pair of lines, and no text, since a patch may have a million."""

    def __init__(self, patch: Patch, notes: Sequence[Note], room: int, *, split: bool, wraps: bool) -> None:
        self._patch, self._split = patch, split
        self._pairs = patch.split if split else patch.unified
        self.side = (room - 2) // 2 if split else room - 1
        """The width of one side, with its line numbers."""
        self.gutter = (patch.digits + 1) * (1 if split else 2)
        # One cell is for the sign, and one for the second half of a wide character.
        self.width = width = max(2, self.side - self.gutter - 2)
        heights = [1] * len(self._pairs)
        if wraps and patch.widest > width:
            heights = [(cells - 1) // width + 1 or 1 for cells in patch.widths]
            if split:  # the first line is a heading, which takes one row as a missing side does
                heights = [max(heights[old or 0], heights[new or 0]) for old, new in self._pairs]
        self._notes: dict[int, list[Note]] = {}
        for note in notes if heights else ():
            pair = self._pair_of(anchor(note, patch))
            self._notes.setdefault(pair, []).append(note)
            heights[pair] += 1
        self._starts = list(accumulate(heights, initial=0))
        self.count = self._starts[-1]

    def _pair_of(self, place: int) -> int:
        return self._patch.split_row[place] if self._split else place

    def row_of(self, place: int) -> int:
        """The first row of a line of the patch."""
        return self._starts[self._pair_of(place)] if self.count else 0

    def at(self, row: int) -> tuple[Pair, int, Note | None]:
        """A row's lines and which of their rows it is, or else the note that it shows under them."""
        pair = bisect_right(self._starts, row) - 1
        notes, from_end = self._notes.get(pair, ()), self._starts[pair + 1] - row
        note = notes[-from_end] if from_end <= len(notes) else None
        return self._pairs[pair], row - self._starts[pair], note

    def piece(self, text: str, n: int) -> tuple[int, int]:
        """The characters of a wrapped line that are on its nth row."""
        start, end = n * self.width, (n + 1) * self.width
        if text.isascii():
            return start, end
        return bisect_left(_columns(text), start), bisect_left(_columns(text), end)


@lru_cache(maxsize=256)
def _columns(text: str) -> list[int]:
    """Where each character begins."""
    return list(accumulate(map(get_character_cell_size, text[:-1]), initial=0))
