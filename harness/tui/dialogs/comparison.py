"""The comparison of a race: one table, and beneath it what there is to know of the chosen session."""

from collections.abc import Iterable

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import DataTable

from harness.core.text import cut, one_line, plural
from harness.tui import wording
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import Line, clean, paragraph, width_of
from harness.tui.render.theme import style_of
from harness.workflows.compare import Compared, Comparison

_CHECKS = {"passed": ("✓ passed", "good"), "failed": ("✗ failed", "bad"), None: ("unchecked", "dim")}
_OUTPUT_LINES = 10


class _Table(DataTable[Text]):
    BINDINGS = [Binding("j", "cursor_down"), Binding("k", "cursor_up")]


class ComparisonScreen(Dialog):
    AUTO_FOCUS = "DataTable"
    DEFAULT_CSS = "DataTable { height: auto; margin-bottom: 1; overflow-x: hidden; background: $panel; }"

    def __init__(self, found: Comparison, command: str, cursor: int = 0) -> None:
        keys = {"d": "review", "v": "against the best", "K": "keep it"}
        super().__init__(f"Compare {found.group or 'sessions'}, best first", (), keys, command=command)
        self.found, self.cursor = found, cursor
        self.table = _Table(cursor_type="row", cursor_foreground_priority="renderable")

    @property
    def chosen(self) -> Compared:
        return self.found.sessions[self.cursor]

    def body(self) -> Iterable[Widget]:
        return self.table, self.page

    def on_mount(self) -> None:
        self.table.add_columns("SESSION", "CHECK", "CHANGES", "TIME", "COST", "LAST MESSAGE")
        rows = [_cells(row) for row in self.found.sessions]
        taken = sum(max(4, *map(width_of, column)) + 2 for column in zip(*rows, strict=True))
        room = max(len("LAST MESSAGE"), min(100, self.app.size.width) - taken - 8)
        for cells, row in zip(rows, self.found.sessions, strict=True):
            self.table.add_row(*map(self._text, [*cells, [(one_line(row.last_message or "", room), "dim")]]))
        self.table.move_cursor(row=self.cursor)

    def _text(self, line: Line) -> Text:
        dark = self.app.current_theme.dark
        styles = (style_of(roles, "panel", dark) for _, roles in line)
        colours = (style.color.name if style.color else "" for style in styles)
        return Text.assemble(*zip((clean(text) for text, _ in line), colours, strict=True))

    def on_data_table_row_highlighted(self) -> None:
        self.cursor = self.table.cursor_row
        self.page.show([*wording.warnings(self.found.warnings), *_details(self.chosen)], fresh=True)

    def on_resize(self) -> None:
        """The page keeps its height, so that the table stays where it is as the cursor moves."""
        super().on_resize()
        self.page.styles.height = self.page.styles.max_height = max(1, min(16, self.app.size.height - 14))

    def pressed(self, event: events.Key) -> None:
        self.cursor = self.table.cursor_row
        if event.key == "enter" and self.accepts_keys:
            self.close(event, "d")
        elif event.key in self.choices:  # moving the cursor is no typing ahead
            super().pressed(event)


def _cells(row: Compared) -> list[Line]:
    size = row.changes
    changes: Line = [(f"{plural(size.files, 'file')} ", ""), *wording.counts(size.added, size.deleted)]
    return [
        [(cut(row.id, 24), "")],
        [_CHECKS[row.check], (" ▲ tests" if row.loses_tests else " ▲" if row.warnings else "", "warn")],
        changes if size.files else [("none", "dim")],
        [("" if row.duration_s is None else wording.span_of_time(row.duration_s), "dim")],
        [("" if row.cost_usd is None else wording.money(row.cost_usd), "dim")],
    ]


def _details(row: Compared) -> list[Line]:
    lines = wording.warnings(row.warnings)
    lines += [
        [(f"{row.id} says{':' if row.last_message else ' nothing'}", "dim")],
        *paragraph(row.last_message or ""),
    ]
    if failed := row.failed:
        lines += paragraph(f"`{failed.command}` exited with code {failed.exit_code}", "bad", [("✗ ", "bad")])
        lines += [[(f"  {line}", "dim")] for line in failed.output.splitlines()[-_OUTPUT_LINES:]]
    return lines
