"""The list of files beside the patch. What it shows is fixed until the user opens the diff again."""

from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget

from harness.core.text import cut_start
from harness.review.diff import Diff
from harness.tui import wording
from harness.tui.data.rows import Row
from harness.tui.diff.notes import Annotations
from harness.tui.diff.patch import Patch
from harness.tui.diff.view import NOTHING, PatchView
from harness.tui.render.spans import Line, clean, fit, key_hint, width_of
from harness.tui.render.widgets import Lines, Page


class EarlierState(NamedTuple):
    """One of a session's commits or checkpoints."""

    kind: str
    name: str
    """What follows `--commit` or `--checkpoint`."""
    title: str

    @property
    def flags(self) -> list[str]:
        return [f"--{self.kind}", self.name]


class LoadedDiff(NamedTuple):
    diff: Diff
    patch: Patch
    step: EarlierState | None = None
    """None for the review."""


class FileList(Lines):
    def __init__(self, view: PatchView) -> None:
        super().__init__(id="files")
        self._view, self.has_ticks = view, True

    def draw(self, index: int) -> tuple[Line, str]:
        file, (pointer, background) = self._view.patch.files[index], self.pointer(index)
        tick = ("[x] ", "accent bold") if file.path in self._view.annotations.ticked else ("[ ] ", "dim")
        tick = tick if self.has_ticks else ("    ", "")
        counts = [(" ", ""), *wording.counts(file.added, file.deleted)]
        room, path = self.room - 7 - width_of(counts), clean(file.path)
        name = cut_start(path, room)
        return [pointer, tick, *wording.file_line(file)[:2], *fit([(name, "")], room), *counts], background

    def on_click(self, event: events.Click) -> None:
        if event.x < 5 and event.y + self.scroll_offset.y < self.count:
            self.call_later(self.app.simulate_key, "space")


class DiffPane(Widget):
    BINDINGS = [
        Binding("right_square_bracket", "step(1)"),
        Binding("left_square_bracket", "step(-1)"),
        Binding("space", "tick"),
        Binding("v", "mark"),
        Binding("vertical_line", "split"),
    ]

    def __init__(self) -> None:
        super().__init__(id="diff")
        self.view = PatchView()
        self.files = FileList(self.view)
        self.files.moved = lambda: self.view.go_to_file(self.files.cursor)
        self.view.moved = lambda: self.files.move_to(self.view.file)
        self.banner = Page(id="banner", margin=" ")
        self.banner.can_focus = False
        self.opened: LoadedDiff | None = None
        self._older_snapshot: str | None = None

    def compose(self) -> ComposeResult:
        yield self.banner
        yield Container(Container(self.files, id="file-panel"), self.view, id="review")

    def clear(self) -> None:
        self.opened = None
        self._show(NOTHING, Annotations())
        self._set_banner([[("Reading the diff…", "dim")]])

    def open(self, opened: LoadedDiff, annotations: Annotations | None, row: Row) -> None:
        """A commit or a checkpoint has no `annotations`: notes and ticks are about the work as it is now."""
        # The list's snapshot may be older than this diff. That must not be announced as a newer change.
        self.opened, self._older_snapshot = opened, row.session.snapshot
        if annotations and not opened.diff.since_review:
            annotations.ticked &= {file.path for file in opened.diff.files}
        self.files.has_ticks = annotations is not None
        self._show(opened.patch, annotations or Annotations())
        self.follow(row)

    def follow(self, row: Row) -> None:
        """Say so if the session has moved on from what is shown."""
        if not self.opened:
            return
        diff, snapshot = self.opened.diff, row.session.snapshot
        if snapshot == diff.snapshot:
            self._older_snapshot = None
        lines = wording.warnings(diff.warnings)
        if step := self.opened.step:
            caution = [("This is not your review.  ", "warn bold"), *key_hint("d", "reviews all of the work")]
            lines[:0] = [caution, [(step.title, "accent bold")]]
        elif snapshot not in (None, diff.snapshot, self._older_snapshot):
            stale = ("▲ The session has changed since this diff.  ", "warn bold")
            lines.insert(0, [stale, *key_hint("D", "what is new  "), *key_hint("d", "all again")])
        if diff.since_review:
            what = "Only what has changed" if diff.files else "Nothing has changed"
            lines.append([(f"{what} since your last review.  ", "accent"), *key_hint("d", "shows all")])
        elif not diff.files:
            lines.append([("No changes.", "dim")])
        self._set_banner(lines)

    def _set_banner(self, lines: list[Line]) -> None:
        self.banner.show(lines)
        self.banner.display = bool(lines)

    def _show(self, patch: Patch, annotations: Annotations) -> None:
        self.view.show(patch, annotations)
        self.files.recount(len(patch.files))
        self.files.move_to(0)
        self.query_one("#file-panel").display = bool(patch.files)

    def action_step(self, by: int) -> None:
        self.files.action_move(by)

    def action_tick(self) -> None:
        if self.files.has_ticks and (files := self.view.patch.files):
            self.view.annotations.ticked ^= {files[self.files.cursor].path}
            self.files.refresh()
            self.view.refresh()

    def action_mark(self) -> None:
        self.view.mark = self.view.cursor if self.view.mark is None else None
        self.view.focus().refresh()

    def action_split(self) -> None:
        self.view.split = not self.view.split
        self.view.lay_out()
