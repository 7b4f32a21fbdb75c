"""The list of files beside the patch. What it shows is fixed until the user opens the diff again."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget
from textual.widgets import Input

from harness.core.text import cut_start
from harness.review.diff import Diff
from harness.review.numbering import HunkDiff
from harness.sessions.schema import Note
from harness.tui import wording
from harness.tui.data.rows import Row
from harness.tui.diff.patch import NOTHING, Patch
from harness.tui.diff.search import Search
from harness.tui.diff.ticks import Ticks
from harness.tui.diff.view import PatchView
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
    """None for the work as it is now."""
    hides_whitespace: bool = False
    whole: "LoadedDiff | None" = None
    """What was on screen before whitespace was hidden."""

    @property
    def is_review(self) -> bool:
        return not (self.step or self.hides_whitespace)

    @property
    def flags(self) -> list[str]:
        return [*(self.step.flags if self.step else ()), *["-w"] * self.hides_whitespace]


class FileList(Lines):
    def __init__(self, view: PatchView) -> None:
        super().__init__(id="files")
        self._view, self.has_ticks = view, True

    def draw(self, index: int) -> tuple[Line, str]:
        file, (pointer, background) = self._view.patch.files[index], self.pointer(index)
        mark = self._view.ticked.mark(self._view.patch, self._view.patch.places_of(index).start)
        tick = (f"[{mark}] ", "dim" if mark == " " else "accent bold")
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
        Binding("J", "hunk(1)"),
        Binding("K", "hunk(-1)"),
        Binding("n", "match(1)"),
        Binding("N", "match(-1)"),
        Binding("L", "wrap"),
        Binding("space", "tick"),
        Binding("v", "mark"),
        Binding("vertical_line", "split"),
    ]

    def __init__(self, say: Callable[[Line], None]) -> None:
        super().__init__(id="diff")
        self.view, self._say = PatchView(), say
        self.search = Search(self.view)
        self.files = FileList(self.view)
        self.files.moved = lambda: self.view.go_to_file(self.files.cursor)
        self.view.moved = lambda: self.files.move_to(self.view.file)
        self.banner = Page(id="banner", margin=" ")
        self.banner.can_focus = False
        self.opened: LoadedDiff | None = None
        self._older_snapshot: str | None = None
        self._last_snapshot = ""

    def compose(self) -> ComposeResult:
        yield self.banner
        yield Container(Container(self.files, id="file-panel"), self.view, id="review")
        yield self.search

    @property
    def kind(self) -> str:
        """What the footer should offer the keys of."""
        if self.view.pattern:
            return "search"
        if self.opened and self.opened.step:
            return self.opened.step.kind
        return "whitespace" if self.opened and self.opened.hides_whitespace else "review"

    def clear(self) -> None:
        self.opened = None
        self.search.end()
        self._show(NOTHING, (), Ticks())
        self._set_banner([[("Reading the diff…", "dim")]])

    def open(self, opened: LoadedDiff, ticked: Ticks, row: Row) -> None:
        """Only the review has ticks, and only the work as it is now has notes."""
        # The list's snapshot may be older than this diff. That must not be announced as a newer change.
        if opened.diff.snapshot != self._last_snapshot:  # or else it is another view of the same one
            self._older_snapshot = row.session.snapshot
        self.opened, self._last_snapshot = opened, opened.diff.snapshot
        if opened.is_review:
            ticked.move_to(opened.diff)
        self.files.has_ticks = opened.is_review
        self._show(opened.patch, () if opened.step else row.notes, ticked if opened.is_review else Ticks())
        self.follow(row)

    def follow(self, row: Row) -> None:
        """Show the notes as they are now, and say so if the session has moved on from what is shown."""
        if not self.opened:
            return
        if not self.opened.step and row.notes != self.view.notes:
            self.view.notes = row.notes
            self.view.lay_out()
        diff, snapshot = self.opened.diff, row.session.snapshot
        if snapshot == diff.snapshot:
            self._older_snapshot = None
        lines = wording.warnings(diff.warnings)
        if not self.opened.is_review:
            titles = [self.opened.step.title] if self.opened.step else []
            titles += ["Changes of whitespace are hidden."] * self.opened.hides_whitespace
            caution = [("This is not your review.  ", "warn bold"), *key_hint("d", "reviews all of the work")]
            lines[:0] = [caution, [("  ".join(titles), "accent bold")]]
        elif snapshot not in (None, diff.snapshot, self._older_snapshot):
            stale = ("▲ The session has changed since this diff.  ", "warn bold")
            lines.insert(0, [stale, *key_hint("D", "what is new  "), *key_hint("d", "all again")])
        if diff.since_review:
            what = "Only what has changed" if diff.files else "Nothing has changed"
            lines.append([(f"{what} since your last review.  ", "accent"), *key_hint("d", "shows all")])
        elif row.session.partly_landed and isinstance(diff, HunkDiff):
            lines.append([("Part of the work has landed. This is what is left.", "accent")])
        elif not diff.files:
            lines.append([("No other changes." if self.opened.hides_whitespace else "No changes.", "dim")])
        self._set_banner(lines)

    def _set_banner(self, lines: list[Line]) -> None:
        self.banner.show(lines)
        self.banner.display = bool(lines)

    def _show(self, patch: Patch, notes: Sequence[Note], ticked: Ticks) -> None:
        self.view.show(patch, notes, ticked)
        self.files.recount(len(patch.files))
        self.files.move_to(0)
        self.query_one("#file-panel").set_class(not patch.files, "empty")

    def action_step(self, by: int) -> None:
        self.files.action_move(by)

    def action_hunk(self, by: int) -> None:
        """From within a hunk, back means to its start."""
        patch, here = self.view.patch, self.view.line_index
        n = patch.hunks_until(here) if by > 0 else patch.hunks_until(here - 1) - 1
        if 0 <= n < len(patch.hunks):
            self.view.go_to_line(patch.hunks[n].start, above=1)
            self._say([(f"hunk {n + 1} of {len(patch.hunks)}", "dim")])
        else:
            self._say([(f"there is no {'later' if by > 0 else 'earlier'} hunk", "dim")])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Without a search, its keys mean what they do in the list."""
        return action != "match" or self.view.pattern is not None

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.screen.set_focus(self.view)
        await self.action_match(0)

    async def action_match(self, by: int) -> None:
        self._say(await self.search.go(by))

    def cancel(self) -> bool:
        """End the marking or the search. Returns whether there was one."""
        if self.view.mark is not None:
            self.action_mark()
        elif self.view.pattern or self.search.has_focus:
            self.search.end()
            self.screen.set_focus(self.view)
        else:
            return False
        return True

    def action_wrap(self) -> None:
        self.view.wraps = not self.view.wraps
        self.view.lay_out()

    def action_tick(self) -> None:
        """The hunk under the cursor. On a file's heading, or in the list of files, the whole file."""
        if self.files.has_ticks and (patch := self.view.patch).files:
            heading = patch.places_of(self.files.cursor).start
            self.view.ticked.toggle(patch, heading if self.files.has_focus else self.view.line_index)
            self.files.refresh()
            self.view.refresh()

    def action_mark(self) -> None:
        self.view.mark = self.view.cursor if self.view.mark is None else None
        self.view.focus().refresh()

    def action_split(self) -> None:
        self.view.split = not self.view.split
        self.view.lay_out()
