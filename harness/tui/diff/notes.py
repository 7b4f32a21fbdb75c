"""Where a review note lies in a patch."""

from collections.abc import Sequence

from harness.sessions.schema import Note
from harness.tui.diff.patch import CODE, Patch
from harness.workflows.notes import note_on, quoted


def new_note(patch: Patch, file: int, places: Sequence[int]) -> Note:
    """On those of the lines that are code of this file, or else on the whole file."""
    path = patch.files[file].path
    lines = [line for n in places if (line := patch.lines[n]).kind in CODE and line.file == file]
    if not lines:
        return Note(path=path)
    news = [line.new for line in lines if line.new]
    numbers = news or [line.old for line in lines if line.old]
    quote = [quoted(line.kind, line.text) for line in lines]
    return note_on(path, numbers[0], numbers[-1], quote, removed=not news)


def anchor(note: Note, patch: Patch) -> int:
    """The line to show it under: its last one, wherever that has moved, or else its file's heading.

    A note on no file of the patch goes under the first line.
    """
    file = next((n for n, file in enumerate(patch.files) if file.path == note.path), None)
    if file is None:
        return 0
    places = patch.places_of(file)
    if not (note.quote and note.last):
        return places.start
    lines, last, wanted = patch.lines, note.last, note.quote[-1]
    signs, text = "- " if wanted[0] == "-" or note.removed else "+ ", wanted[1:]
    alike = (n for n in places if lines[n].text.startswith(text) and lines[n].kind in signs)
    return min(
        (n for n in alike if quoted("", lines[n].text) == text),
        key=lambda n: abs(((lines[n].old if signs[0] == "-" else lines[n].new) or 0) - last),
        default=places.start,
    )
