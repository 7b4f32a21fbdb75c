"""The lower part of the screen: the tabs, and the chosen pane of the selected session."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widget import Widget

from harness.project.repository import Repository
from harness.tui.actions import TABS, command_for
from harness.tui.data.rows import Row
from harness.tui.panes.live_page import LivePage
from harness.tui.render.spans import Line, Span
from harness.tui.render.widgets import Bar

if TYPE_CHECKING:
    from harness.tui.diff.pane import DiffPane, EarlierState, LoadedDiff

_TWO_PANES_WIDTH = 150


class Detail(Widget):
    def __init__(self, repo: Repository) -> None:
        super().__init__(id="detail")
        self.tab = "summary"
        self.row: Row | None = None
        self.tabs = Bar(id="tabs")
        self.page, self.side_page = LivePage(repo, " "), LivePage(repo, "│ ")
        self.diff: DiffPane | None = None
        """Created on first use, to keep its imports out of the first frame."""
        self.diff_token: object = None
        """A new object each time the diff opens. A result that arrives for an older one is dropped."""
        self._panes = Horizontal(self.page, self.side_page, id="panes")
        self._instead: list[Line] = []

    def compose(self) -> ComposeResult:
        yield self.tabs
        yield self._panes

    def follow(self, row: Row | None, instead: list[Line]) -> None:
        """`instead` is what to show with no session."""
        # Opening a diff is a review, so it does not follow the cursor to another session.
        if self.tab == "diff" and not (row and self.row and row.id == self.row.id and row.present):
            self.tab = "summary"
        self.row, self._instead = row, instead
        self.update()

    async def open_diff(self) -> object:
        assert self.diff
        self.tab = "diff"
        self.diff_token = diff_token = object()
        if not self.diff.is_attached:
            await self._panes.mount(self.diff)
        self.diff.clear()
        self.update()
        return diff_token

    def diff_shown(self, session: str) -> "LoadedDiff | None":
        showing = self.tab == "diff" and self.row and self.row.id == session
        return self.diff.opened if showing and self.diff else None

    def snapshot_shown(self, session: str) -> str | None:
        opened = self.diff_shown(session)
        return opened.diff.snapshot if opened else None

    def step_shown(self, session: str) -> "EarlierState | None":
        """The commit or checkpoint on screen, if that is what the diff pane shows."""
        opened = self.diff_shown(session)
        return opened.step if opened else None

    def update(self) -> None:
        row, reviewing = self.row, self.tab == "diff"
        zoomed = self.screen.has_class("zoomed")
        two = bool(row) and self.tab == "summary" and self.app.size.width >= _TWO_PANES_WIDTH and not zoomed
        self.tabs.display = bool(row) and not zoomed
        self.page.display, self.side_page.display = not reviewing, two
        whole = row and row.stamp  # the rows of the first frame have no stamp, and too few fields
        if row and whole and not reviewing:
            self.page.follow(self.tab, row)
        else:
            self.page.show_fixed([] if row else self._instead)
        if row and whole and two:
            self.side_page.follow("events", row)
        else:
            self.side_page.show_fixed([])
        if not reviewing:
            self.diff_token = None
        if self.diff and self.diff.is_attached:
            self.diff.display = reviewing
            if row and reviewing:
                self.diff.follow(row)
        self.show_tabs()

    def show_tabs(self) -> None:
        focused = self.screen.focused
        rule: Span = ("━", "accent") if focused and self in focused.ancestors else ("─", "rule")
        tabs: list[Span] = []
        between = [rule] * (self.app.size.width >= 88)  # or they would not all fit
        for n, name in enumerate(TABS, 1):
            before, after, roles = ("[", "]", "bold") if name == self.tab else (" ", " ", "dim")
            tabs += [*between, (before, "accent"), (f"{n} ", f"accent @{n}")]
            tabs += [(name.capitalize(), f"{roles} @{n}"), (after, "accent")]
        opened = self.row and self.diff_shown(self.row.id)
        command = " ".join([command_for(TABS[self.tab], self.row), *(opened.flags if opened else ())])
        self.tabs.show(tabs, [(f" $ {command} ", "dim"), rule], rule)

    def on_resize(self) -> None:
        self.update()
