"""The files and hunks that are ticked in one session's diff."""

from dataclasses import dataclass, field

from harness.review.diff import Diff
from harness.review.hunks import Hunk
from harness.review.numbering import ChosenHunks, HunkDiff
from harness.tui.diff.patch import Patch


@dataclass
class Ticks:
    files: set[str] = field(default_factory=set)
    hunks: set[int] = field(default_factory=set)
    """By their numbers in the diff that was opened last."""
    _diff: HunkDiff | None = None
    _by_path: dict[str, list[Hunk]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.files or self.hunks)

    @property
    def chosen_hunks(self) -> ChosenHunks | None:
        return ChosenHunks(self._diff.numbering, sorted(self.hunks)) if self._diff and self.hunks else None

    def clear(self) -> None:
        self.files, self.hunks = set(), set()

    def move_to(self, diff: Diff) -> None:
        """A hunk stays ticked only if the new diff has those very lines in that place."""
        ticked = {_identity(h) for h in self._diff.hunks if h.n in self.hunks} if self._diff else set()
        self._diff, self._by_path = diff if isinstance(diff, HunkDiff) else None, {}
        hunks = self._diff.hunks if self._diff else []
        self.hunks = {hunk.n for hunk in hunks if ticked and _identity(hunk) in ticked}
        for hunk in hunks:
            for path in hunk.place.paths:
                self._by_path.setdefault(path, []).append(hunk)
        if not diff.since_review:
            self.files &= {file.path for file in diff.files}

    def _numbers(self, patch: Patch, place: int) -> set[int]:
        """Those that a line belongs to. A file's heading belongs to all of the file's."""
        line = patch.lines[place]
        hunks = [hunk for path in patch.files[line.file].paths for hunk in self._by_path.get(path, ())]
        if line.kind != "file" and (of_lines := [hunk for hunk in hunks if hunk.place.lines]):
            shown = patch.hunk_of(place)
            hunks = of_lines[shown.n : shown.n + 1] if shown else [h for h in hunks if h.place.mode]
        return {hunk.n for hunk in hunks}

    def mark(self, patch: Patch, place: int) -> str:
        """`x` if all that the line belongs to is ticked, `~` if some of it is, and otherwise a space."""
        if patch.files[patch.lines[place].file].path in self.files:
            return "x"
        numbers = self._numbers(patch, place) if self.hunks else set()
        return " " if self.hunks.isdisjoint(numbers) else "x" if numbers <= self.hunks else "~"

    def toggle(self, patch: Patch, place: int) -> None:
        file = patch.lines[place].file
        heading, path = patch.places_of(file).start, patch.files[file].path
        was_ticked, all_of_file = self.mark(patch, place) == "x", self._numbers(patch, heading)
        if place == heading or not all_of_file:
            self.hunks -= all_of_file
            (self.files.discard if was_ticked else self.files.add)(path)
            return
        if path in self.files:
            self.files.remove(path)
            self.hunks |= all_of_file
        self.hunks ^= self._numbers(patch, place)


def _identity(hunk: Hunk) -> object:
    """Without what a change elsewhere in the file would alter."""
    if lines := hunk.place.lines:
        return hunk.path, lines[0], hunk.patch.partition("\n@@ ")[2].partition("\n")[2]
    return hunk.patch
