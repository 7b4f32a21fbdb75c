"""The upper part of the main screen: which sessions are listed, in what order, and which are ticked."""

from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.screen import Screen

from harness.project.repository import Repository
from harness.tui import bars, wording
from harness.tui.data.groups import GroupRow, folded
from harness.tui.data.rows import Overview, Row
from harness.tui.render.widgets import Bar, Page
from harness.tui.status import Status
from harness.tui.table import SessionTable
from harness.workflows.sorting import SORT_KEYS, Order

if TYPE_CHECKING:
    from textual.widgets import Input


class ListScreen(Screen[None]):
    BINDINGS = [
        Binding("space", "tick"),
        Binding("A", "tick_all"),
        Binding("O", "sort"),
        Binding("full_stop", "toggle_removed"),
    ]

    def __init__(self, repo: Repository, overview: Overview) -> None:
        super().__init__()
        self.repo, self.overview = repo, overview
        self.header = Bar(id="header", background="panel", margin=1)
        self.status, self.heading = Status(id="status", margin=1), Bar(id="heading")
        self.problems = Page(id="problems", margin=" ")
        self.problems.can_focus = False
        self.table = SessionTable(self.heading)
        self.table.moved = self._moved
        self.filter_text, self.with_removed = "", False
        self.order: Order | None = None
        self.listed: list[Row] = []
        """The sessions that the filter lets through, in order."""
        self._open_groups: set[str] = set()
        self._filter: Input | None = None
        self._pending_selection: str | None = None

    @property
    def in_diff(self) -> bool:
        raise NotImplementedError

    def _follow(self) -> None:
        """Bring the rest of the screen into line with the selection."""
        raise NotImplementedError

    @property
    def selected(self) -> Row | None:
        return None if self.group else self.table.selected

    @property
    def group(self) -> GroupRow | None:
        """The group whose row has the cursor. No session is selected then."""
        return row if isinstance(row := self.table.selected, GroupRow) else None

    @property
    def ticked_rows(self) -> list[Row]:
        return [row for row in self.listed if row.id in self.table.ticked]

    def update(self) -> None:
        overview = self.overview
        rows = [row for row in overview.rows if self.with_removed or row.session.state != "removed"]
        self.listed = [row for row in rows if row.matches(self.filter_text)]
        if order := self.order:
            self.listed.sort(key=lambda row: SORT_KEYS[order](row.session))
        self.table.ticked &= {row.id for row in self.listed}  # nothing out of sight is acted on
        in_view = (self._pending_selection, self.in_diff and self.selected and self.selected.id)
        self._open_groups |= {
            row.session.group for row in self.listed if row.session.group and row.id in in_view
        }
        shown = self.listed if self.filter_text else folded(self.listed, self._open_groups)
        self.table.show(shown, self._pending_selection)
        if self.table.selected and self.table.selected.id == self._pending_selection:
            self._pending_selection = None
        self.header.show(
            *bars.header(self.repo.checkout.name, overview, self.filter_text, self.with_removed, self.order)
        )
        self.problems.show(wording.warnings(overview.problems))
        self.problems.display = bool(overview.problems)
        self._follow()

    def _moved(self) -> None:
        self._pending_selection = None
        self._follow()

    def tick(self, sessions: set[str]) -> None:
        self.table.ticked = sessions
        self.update()

    def action_tick(self) -> None:
        if row := self.table.selected:
            ticked = self.table.ticked
            ids = {each.id for each in (self.group.members if self.group else [row])}
            self.tick(ticked - ids if ids <= ticked else ticked | ids)
            self.table.action_move(1)

    def action_tick_all(self) -> None:
        listed = {row.id for row in self.listed}
        self.tick(set() if self.table.ticked == listed else listed)

    def action_sort(self) -> None:
        orders = [None, *SORT_KEYS]
        self.order = orders[(orders.index(self.order) + 1) % len(orders)]
        self.update()
        command = f"$ gz-ia session list --sort {self.order}" if self.order else ""
        self.status.say([(f"sorted by {self.order or 'who needs you'}", "")], [(command, "dim")])

    def action_toggle_removed(self) -> None:
        self.with_removed = not self.with_removed
        self.update()

    async def action_filter(self) -> None:
        from harness.tui.dialogs.fields import Field

        if not self._filter:
            self._filter = Field(placeholder="name, state, driver, mode or task")
            await self.mount(self._filter, before=self.status)
        self._filter.display = True
        self.set_focus(self._filter)

    def _clear_filter(self) -> None:
        self.filter_text = ""
        if self._filter:
            self._filter.clear()

    def on_input_changed(self, event: "Input.Changed") -> None:
        self.filter_text = event.value.strip()
        self.update()

    def on_input_submitted(self) -> None:
        self.set_focus(self.table)
