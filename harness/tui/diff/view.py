"""The patch on screen. However long it is, only the rows in view cost anything."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from textual import events
from textual.binding import Binding

from harness.core.errors import HarnessError
from harness.sessions.schema import Note
from harness.tui import wording
from harness.tui.diff.layout import Layout
from harness.tui.diff.notes import new_note
from harness.tui.diff.patch import CODE, NOTHING, Hunk, Patch, hunk_at
from harness.tui.diff.syntax import BLOCK, colour_block
from harness.tui.diff.ticks import Ticks
from harness.tui.render.spans import Line, Span, between, emphasised, fit, width_of
from harness.tui.render.widgets import Lines
from harness.tui.threads import off_thread

_BACKGROUNDS = {"+": "added", "-": "removed"}
_SIGNS = {"+": "good", "-": "bad"}


class PatchView(Lines):
    BINDINGS = [Binding("left,h", "pan(-20)"), Binding("right,l", "pan(20)")]

    def __init__(self) -> None:
        super().__init__(id="patch")
        self.patch = NOTHING
        self.notes: Sequence[Note] = ()
        self.ticked = Ticks()
        self.split, self.wraps = False, True
        self.pattern: re.Pattern[str] | None = None
        """What is being searched for."""
        self.mark: int | None = None
        """The row where marking began. The marked rows run from here to the cursor."""
        self._rows = Layout(NOTHING, (), 0, split=False, wraps=False)
        self._pan = self._laid_out_for = 0
        self._sought = 0
        """The line that was last jumped to. Side by side, a row does not tell which of its two that was."""
        self._colours: dict[int, dict[int, list[Span]]] = {}

    def show(self, patch: Patch, notes: Sequence[Note], ticked: Ticks) -> None:
        self.patch, self.notes, self.ticked, self._colours, self._pan = patch, notes, ticked, {}, 0
        self.cursor = 0
        self.lay_out(0)

    def lay_out(self, place: int | None = None) -> None:
        """After a change of view, width or notes. The cursor stays on its line, or goes to `place`."""
        self._sought = self.line_index if place is None else place
        above, self._laid_out_for = self.cursor - self.scroll_offset.y, self.room
        self._rows = Layout(self.patch, self.notes, self.room, split=self.split, wraps=self.wraps)
        self.mark, self.cursor = None, self._rows.row_of(self._sought)
        self.recount(self._rows.count)
        self.scroll_to(y=self.cursor - max(0, above), animate=False, force=True)

    def on_resize(self) -> None:
        if self.room not in (0, self._laid_out_for):
            self.lay_out()

    def replace_patch(self, patch: Patch) -> None:
        """Show the same diff with more context. The cursor stays on its line."""
        index = self.line_index
        here = self.patch.lines[index + (self.patch.lines[index].kind == "hunk")]  # a `@@` line is rewritten
        self.patch, self._colours = patch, {}
        self.lay_out(patch.lines.index(here))

    @property
    def line_index(self) -> int:
        """Where in the patch the cursor is. On a note, that is the line above it."""
        pair = self._rows.at(self.cursor)[0] if self._rows.count else (0, 0)
        return self._sought if self._sought in pair else pair[1] or pair[0] or 0

    @property
    def file(self) -> int:
        return self.patch.lines[self.line_index].file if self.patch.lines else 0

    @property
    def hunk(self) -> Hunk | None:
        """The hunk that the cursor is in."""
        return self.patch.hunk_of(self.line_index)

    @property
    def context_here(self) -> int:
        """How many lines of context the cursor's hunk has, at the end that has more."""
        hunk = hunk_at(self.patch, self.line_index) or range(0)
        ends = (takewhile(lambda n: self.patch.lines[n].kind == " ", end) for end in (hunk[1:], hunk[::-1]))
        return max(len(list(end)) for end in ends)

    def go_to_file(self, file: int) -> None:
        self.go_to_line(self.patch.places_of(file).start, above=0)

    def go_to_line(self, place: int, character: int = 0, *, above: int | None = None) -> None:
        """Bring a character of a line into view, with so many rows above it; by default, a third of all."""
        if place >= len(self.patch.lines):
            return
        rows, line = self._rows, self.patch.lines[place]
        column = width_of([(line.shown[:character], "")]) if line.kind in CODE else 0
        self._sought, self.mark = place, None
        self.cursor = rows.row_of(place) + (column // rows.width if self.wraps else 0)
        self._pan = 0 if self.wraps or column < rows.width * 3 // 4 else max(0, character - rows.width // 4)
        self.scroll_to(y=self.cursor - (self.size.height // 3 if above is None else above), animate=False)
        self.refresh()
        if self.moved:
            self.moved()

    def note_here(self) -> Note | None:
        """The note under the cursor, or else a new one on the marked lines of the cursor's file."""
        if not self._rows.count:
            return None
        if (note := self._rows.at(self.cursor)[2]) and self.mark is None:
            return note
        pairs = [pair for pair, _, note in map(self._rows.at, self._marked()) if not note]
        return new_note(self.patch, self.file, sorted({n for pair in pairs for n in pair if n is not None}))

    def _marked(self) -> range:
        other = self.cursor if self.mark is None else self.mark
        return range(min(other, self.cursor), max(other, self.cursor) + 1)

    def move_to(self, index: int) -> None:
        super().move_to(index)
        if self.mark is not None:
            self.refresh()

    def action_pan(self, by: int) -> None:
        """Going right stops wrapping, and coming back past the left edge wraps again."""
        wraps, self._pan = by < 0 and not self._pan, max(0, self._pan + by)
        if wraps != self.wraps:
            self.wraps, self._pan = wraps, 0
            self.lay_out()
        self.refresh()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """Dragging marks lines."""
        if (index := event.y + self.scroll_offset.y) < self.count:
            self.mark = None
            self.action_move(index - self.cursor)
            self.refresh()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button == 1 and (by := event.y + self.scroll_offset.y - self.cursor):
            self.mark = self.cursor if self.mark is None else self.mark
            self.action_move(by)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # `on_mouse_down` has already moved the cursor

    def draw(self, index: int) -> tuple[Line, str]:
        (pair, piece, note), (pointer, background) = self._rows.at(index), self.pointer(index)
        if self.mark is not None and index in self._marked():
            pointer, background = ("┃", "warn bold"), "cursor"
        if note:
            text: Line = [(f" ✎ {note.place}  ", "warn bold"), (" ".join(note.text.split()), "warn")]
            return [pointer, *fit(text, self.room - 1)], "panel"
        line = self.patch.lines[place := pair[1] or pair[0] or 0]
        mark = self.ticked.mark(self.patch, place)
        if mark == "x" and pointer[0] == " ":
            pointer = ("✓", "accent bold")
        if line.kind == "file":
            file = self.patch.files[line.file]
            title = self._found([(text, f"{roles} bold") for text, roles in wording.file_line(file)])
            ticked = [("  ticked" if mark == "x" else "  partly ticked", "accent")] * (mark != " ")
            return [pointer, *title, *ticked], "panel" if background == self.background else background
        if line.kind not in CODE:
            return [
                pointer,
                *self._found([(line.text, "dim" if line.kind == "hunk" else "warn")]),
            ], background
        if not self.split:
            return [pointer, *self._code(pair[0], piece, (line.old, line.new))], background
        old, new = (None if n is None else self.patch.lines[n] for n in pair)
        left = self._code(pair[0], piece, (old and old.old,))
        return [pointer, *left, ("│", "rule"), *self._code(pair[1], piece, (new and new.new,))], background

    def _code(self, place: int | None, piece: int, numbers: tuple[int | None, ...]) -> Line:
        """One row of one side. A row that continues a line has no number, and an arrow for its sign."""
        rows = self._rows
        if place is None or (piece and piece * rows.width >= self.patch.widths[place]):
            return [(" " * rows.side, "")]
        line = self.patch.lines[place]
        gutter = "".join(f"{'' if piece else number or '':>{self.patch.digits}} " for number in numbers)
        spans = self._colours_of(place // BLOCK).get(place) or [(line.shown, "")]
        if self.wraps:
            start, end = rows.piece("".join(text for text, _ in spans), piece)
        else:
            start, end = self._pan, self._pan + rows.side
        reach = min(start, len(self.pattern.pattern) if self.pattern else 0)  # a match may span two rows
        nearby = self._found(between(spans, start - reach, end + 200))
        code: list[Span] = [("↪" if piece else line.kind, _SIGNS.get(line.kind, "dim" if piece else ""))]
        code += between(nearby, reach, reach + end - start)
        background = _BACKGROUNDS.get(line.kind, "")
        fitted = fit(code, rows.side - rows.gutter)
        return [(gutter, "dim"), *((text, f"{roles} {background}") for text, roles in fitted)]

    def _found(self, line: Line) -> Line:
        if not self.pattern:
            return line
        matches = self.pattern.finditer("".join(text for text, _ in line))
        return emphasised(line, [match.span() for match in matches], "found underline")

    def _colours_of(self, block: int) -> dict[int, list[Span]]:
        """The colours computed so far. Also starts on the neighbouring blocks, ready for scrolling."""
        for wanted in (block, block + 1, block - 1):
            if wanted >= 0 and wanted not in self._colours:
                self._colours[wanted] = {}
                self.run_worker(self._colour(self.patch, wanted), group="colours")
        return self._colours[block]

    async def _colour(self, patch: Patch, block: int) -> None:
        with suppress(HarnessError):  # a lexer that fails leaves plain text
            colours = await off_thread(lambda: colour_block(patch, block))
            if patch is self.patch:
                self._colours[block] = colours
                self.refresh()
