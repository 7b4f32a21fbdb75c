"""The patch on screen. However long it is, only the rows in view cost anything."""

from contextlib import suppress
from itertools import takewhile

from textual import events
from textual.binding import Binding

from harness.core.errors import HarnessError
from harness.tui import wording
from harness.tui.diff.notes import Annotations, ReviewNote
from harness.tui.diff.patch import CODE, Pair, Patch, hunk_at
from harness.tui.diff.syntax import BLOCK, colour_block
from harness.tui.render.spans import Line, Span, between, clean, fit
from harness.tui.render.widgets import Lines
from harness.tui.threads import off_thread

_BACKGROUNDS = {"+": "added", "-": "removed"}
_SIGNS = {"+": "good", "-": "bad"}
NOTHING = Patch([], [], [], [], 1)


class PatchView(Lines):
    BINDINGS = [Binding("left,h", "pan(-20)"), Binding("right,l", "pan(20)")]

    def __init__(self) -> None:
        super().__init__(id="patch")
        self.patch, self.annotations = NOTHING, Annotations()
        self.rows: list[Pair | ReviewNote] = []
        self.split = False
        self.mark: int | None = None
        """The row where marking began. The marked rows run from here to the cursor."""
        self._pan = 0
        self._colours: dict[int, dict[int, list[Span]]] = {}

    def show(self, patch: Patch, annotations: Annotations) -> None:
        self.patch, self.annotations, self.rows, self._colours, self._pan = patch, annotations, [], {}, 0
        self.lay_out()

    def lay_out(self, index: int = 0) -> None:
        """After a change of view or of notes. The cursor stays on its line, or starts at `index`."""
        here = self.line_index if self.rows else index
        pairs = self.patch.split if self.split else self.patch.unified
        self.rows, self.mark = list(pairs), None
        for note in reversed(self.annotations.notes):
            anchor = note.anchor(self.patch)
            self.rows.insert(0 if anchor is None else self._row_of(anchor) + 1, note)
        self.recount(len(self.rows))
        self.move_to(self._row_of(here))

    def replace_patch(self, patch: Patch) -> None:
        """Show the same diff with more context. The cursor stays on its line."""
        index = self.line_index
        here = self.patch.lines[index + (self.patch.lines[index].kind == "hunk")]  # a `@@` line is rewritten
        self.patch, self.rows, self._colours = patch, [], {}
        self.lay_out(patch.lines.index(here))

    @property
    def line_index(self) -> int:
        """Where in the patch the cursor is."""
        return self._place(self.cursor)

    @property
    def file(self) -> int:
        return self.patch.lines[self.line_index].file if self.patch.lines else 0

    @property
    def context_here(self) -> int:
        """How many lines of context the cursor's hunk has, at the end that has more."""
        hunk = hunk_at(self.patch, self.line_index) or range(0)
        ends = (takewhile(lambda n: self.patch.lines[n].kind == " ", end) for end in (hunk[1:], hunk[::-1]))
        return max(len(list(end)) for end in ends)

    def go_to_file(self, file: int) -> None:
        lines = enumerate(self.patch.lines)
        self.mark, self.cursor = None, self._row_of(next((n for n, x in lines if x.file == file), 0))
        self.scroll_to(y=self.cursor, animate=False)
        self.refresh()

    def note_here(self) -> ReviewNote | None:
        """The note under the cursor, or else a new one on the marked lines of the cursor's file."""
        if not self.rows:
            return None
        if isinstance(row := self.rows[self.cursor], ReviewNote) and self.mark is None:
            return row
        pairs = [pair for n in self._marked() if not isinstance(pair := self.rows[n], ReviewNote)]
        lines = [self.patch.lines[n] for n in sorted({n for pair in pairs for n in pair if n is not None})]
        file = self.file
        return ReviewNote(
            self.patch.files[file].path, [x for x in lines if x.kind in CODE and x.file == file]
        )

    def _marked(self) -> range:
        other = self.cursor if self.mark is None else self.mark
        return range(min(other, self.cursor), max(other, self.cursor) + 1)

    def _place(self, row: int) -> int:
        """The patch line that a row shows, or that a note follows."""
        upwards = (self.rows[n] for n in range(row, -1, -1))
        pair = next((pair for pair in upwards if not isinstance(pair, ReviewNote)), (0, 0))
        return pair[1] or pair[0] or 0

    def _row_of(self, place: int) -> int:
        return next(
            (n for n, row in enumerate(self.rows) if not isinstance(row, ReviewNote) and place in row), 0
        )

    def move_to(self, index: int) -> None:
        super().move_to(index)
        if self.mark is not None:
            self.refresh()

    def action_pan(self, by: int) -> None:
        self._pan = max(0, self._pan + by)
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
        row, (pointer, background) = self.rows[index], self.pointer(index)
        if self.mark is not None and index in self._marked():
            pointer, background = ("┃", "warn bold"), "cursor"
        if isinstance(row, ReviewNote):
            text: Line = [(f" ✎ {row.place}  ", "warn bold"), (" ".join(row.text.split()), "warn")]
            return [pointer, *fit(text, self.room - 1)], "panel"
        line = self.patch.lines[row[1] or row[0] or 0]
        if line.kind == "file":
            file = self.patch.files[line.file]
            title = [(text, f"{roles} bold") for text, roles in wording.file_line(file)]
            ticked = [("  ticked", "accent")] * (file.path in self.annotations.ticked)
            return [pointer, *title, *ticked], "panel" if background == self.background else background
        if line.kind not in CODE:
            return [pointer, (line.text, "dim" if line.kind == "hunk" else "warn")], background
        if not self.split:
            return [pointer, *self._code(row[0], (line.old, line.new), self.room - 1)], background
        old, new = (None if n is None else self.patch.lines[n] for n in row)
        half = (self.room - 2) // 2
        left = self._code(row[0], (old and old.old,), half)
        right = self._code(row[1], (new and new.new,), self.room - 2 - half)
        return [pointer, *left, ("│", "rule"), *right], background

    def _code(self, place: int | None, numbers: tuple[int | None, ...], width: int) -> Line:
        if place is None:
            return [(" " * width, "")]
        line = self.patch.lines[place]
        gutter = "".join(f"{number or '':>{self.patch.digits}} " for number in numbers)
        text = line.text[: self._pan + width].removesuffix("\r")
        spans = self._colours_of(place // BLOCK).get(place) or [(clean(text), "")]
        ending = [("\\r", "dim")] * (line.text.endswith("\r") and line.kind != " ")
        code = [
            (line.kind, _SIGNS.get(line.kind, "")),
            *between([*spans, *ending], self._pan, self._pan + width),
        ]
        background = _BACKGROUNDS.get(line.kind, "")
        return [
            (gutter, "dim"),
            *((text, f"{roles} {background}") for text, roles in fit(code, width - len(gutter))),
        ]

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
