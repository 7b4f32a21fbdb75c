"""Review notes, and the one prompt that they become."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.core.text import printable
from harness.tui.diff.patch import Patch, PatchLine

_MOST_QUOTED = 12


@dataclass
class ReviewNote:
    path: str
    lines: Sequence[PatchLine]
    """What was marked, as it was then. Empty for a note on the whole file."""
    text: str = ""

    @property
    def numbers(self) -> list[int]:
        return [x.new for x in self.lines if x.new] or [x.old for x in self.lines if x.old]

    @property
    def place(self) -> str:
        if not (numbers := self.numbers):
            return self.path
        place = f"{self.path}:{numbers[0]}" + (f"-{numbers[-1]}" if len(numbers) > 1 else "")
        return (
            place if any(line.new for line in self.lines) else f"{place} (removed lines, as numbered before)"
        )

    def anchor(self, patch: Patch) -> int | None:
        """Where to show it: under its last line, or under the file's heading if that line has changed."""
        file = next((n for n, file in enumerate(patch.files) if file.path == self.path), None)
        if file is None:
            return None
        heading = PatchLine("file", file)
        last = self.lines[-1]._replace(file=file) if self.lines else heading
        return patch.lines.index(last if last in patch.lines else heading)


@dataclass
class Annotations:
    """The notes and ticks on one session's diff. They last until the dashboard quits."""

    notes: list[ReviewNote] = field(default_factory=list)
    ticked: set[str] = field(default_factory=set)


def as_prompt(notes: Sequence[ReviewNote]) -> str:
    parts = ["I have reviewed your changes. Please address these comments."]
    for note in sorted(notes, key=lambda note: (note.path, note.numbers)):
        quoted = [f"> {line.kind}{line.text.rstrip()[:200]}" for line in note.lines[:_MOST_QUOTED]]
        quoted += ["> …"] * (len(note.lines) > _MOST_QUOTED)
        parts.append("\n".join([note.place, *quoted, note.text]))
    return printable("\n\n".join(parts))
