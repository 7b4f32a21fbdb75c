"""The main screen: the list, the panes beneath it, and the keys."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message
from textual.screen import Screen

from harness.core.text import printable
from harness.project.repository import Repository
from harness.tui import bars, wording
from harness.tui.actions import ACTIONS, FOR_SEVERAL, TABS
from harness.tui.data.groups import GroupRow, folded
from harness.tui.data.rows import Notifications, Overview, Row
from harness.tui.detail import Detail
from harness.tui.panes.group import group_summary
from harness.tui.panes.welcome import WELCOME
from harness.tui.render.spans import Line, key_hint
from harness.tui.render.widgets import Bar, Page
from harness.tui.status import Status
from harness.tui.table import SessionTable
from harness.workflows.sorting import SORT_KEYS, Order

if TYPE_CHECKING:
    from textual.widgets import Input

    from harness.tui.data.poller import Poller

_BY_KEY = {action.key: action for action in ACTIONS}


class MainScreen(Screen[None]):
    AUTO_FOCUS = None
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (110, "wide")]
    BINDINGS = [
        *(Binding(action.key, f"perform('{action.key}')") for action in ACTIONS),
        *(Binding(str(n), f"tab('{name}')") for n, name in enumerate(TABS, 1)),
        Binding("enter", "open"),
        Binding("escape", "back"),
        Binding(">", "step('history:newer_commit')"),
        Binding("}", "step('history:newer_checkpoint')"),
        Binding("i", "in_diff('notes:write_note')"),
        Binding("plus,equals_sign", "in_diff('history:widen')"),
        Binding("space", "tick"),
        Binding("A", "tick_all"),
        Binding("O", "sort"),
        Binding("z", "zoom"),
        Binding("slash", "filter", priority=True),  # so that the very next key already goes to the filter
        Binding("full_stop", "toggle_removed"),
        Binding("question_mark", "begin('help_and_quit:show_help')"),
        Binding("q,ctrl+c", "begin('help_and_quit:quit_dashboard')"),
        Binding("T", "app.switch_theme"),
        Binding("colon,ctrl+p", "app.command_palette"),
    ]

    class Changed(Message):
        """The poller has a new overview."""

    poller: "Poller"
    """Set by `connect`, so wait for `loaded` before using it."""

    def __init__(self, repo: Repository, overview: Overview) -> None:
        super().__init__()
        self.repo, self.overview, self.loaded = repo, overview, asyncio.Event()
        self.header, self.footer = (
            Bar(id="header", background="panel", margin=1),
            Bar(id="footer", background="panel", margin=1),
        )
        self.status, self.heading, self.problems = (
            Status(id="status", margin=1),
            Bar(id="heading"),
            Page(id="problems", margin=" "),
        )
        self.problems.can_focus = False
        self.table = SessionTable(self.heading)
        self.table.moved = self._moved
        self.detail = Detail(self.repo)
        self.filter_text, self.with_removed = "", False
        self.order: Order | None = None
        self.listed: list[Row] = []
        """The sessions that the filter lets through, in order."""
        self._open_groups: set[str] = set()
        self._filter: Input | None = None
        self._pending_selection: str | None = None
        self._flow_starting = False
        self._running_flows: set[tuple[str, str]] = set()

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

    def compose(self) -> ComposeResult:
        yield from (
            self.header,
            self.problems,
            self.heading,
            self.table,
            self.detail,
            self.status,
            self.footer,
        )

    def on_mount(self) -> None:
        self.update()
        self.set_focus(self.table)
        self.set_interval(10, self.update)  # so that the AGE column moves on

    def connect(self, poller: "Poller", run_flow: Callable[[str, Row | None], Awaitable[None]]) -> None:
        """Called after the first frame, once the rest of the dashboard has been imported."""
        self._run_flow = run_flow
        self.poller, self._notifications = poller, Notifications(poller.overview.rows)
        self.loaded.set()
        self.on_main_screen_changed()
        poller.start(lambda: self.post_message(self.Changed()))

    def on_main_screen_changed(self) -> None:
        already_shown, self.overview = len(self.overview.repairs), self.poller.overview
        self.update()
        self.show_notices(self.overview.repairs[already_shown:])
        if messages := self._notifications.unreported(self.overview.rows):
            self.app.bell()
            self.app.notify("\n".join(messages), markup=False, timeout=4)

    def show_notices(self, notices: Sequence[str]) -> None:
        if notices:
            self.app.notify(printable("\n".join(notices)), markup=False, timeout=10)

    def update(self) -> None:
        overview = self.overview
        rows = [row for row in overview.rows if self.with_removed or row.session.state != "removed"]
        self.listed = [row for row in rows if row.matches(self.filter_text)]
        if order := self.order:
            self.listed.sort(key=lambda row: SORT_KEYS[order](row.session))
        self.table.ticked &= {row.id for row in self.listed}  # nothing out of sight is acted on
        in_view = (self._pending_selection, self.detail.tab == "diff" and self.selected and self.selected.id)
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

    def _follow(self) -> None:
        row = self.selected
        if self.loaded.is_set():
            self.poller.counter.select(row.id if row else None)
        no_match: list[Line] = [(), [("No session matches.  ", ""), *key_hint("escape", "clears the filter")]]
        was_reviewing = self.detail.tab == "diff"
        instead = group_summary(self.group) if self.group else no_match if self.filter_text else WELCOME
        self.detail.follow(row, instead)
        if was_reviewing and self.detail.tab != "diff":
            self.set_focus(self.table)
        self._share_height()
        self.show_keys()

    def _share_height(self) -> None:
        """The diff and an agent's screen need the room more than the list does. Zoomed, it has one row."""
        height, zoomed = self.app.size.height, self.has_class("zoomed")
        self.header.display, self.heading.display = not zoomed, bool(self.table.rows) and not zoomed
        most = max(1, (height - 22) // 3) if self.detail.tab in ("diff", "screen") else (height - 5) * 2 // 5
        self.table.styles.height = min(len(self.table.rows), 1 if zoomed else max(1, most))

    def show_keys(self) -> None:
        if self._filter and self.focused is self._filter:
            self.footer.show(bars.hints({"enter": "keep the filter", "escape": "clear it"}))
            return
        removed = any(row.session.state == "removed" for row in self.overview.rows)
        diff = self.detail.diff.kind if self.detail.diff and self.detail.tab == "diff" else None
        keys = bars.footer(
            self.table.selected,
            self.app.size.width - 2,
            diff=diff,
            removed=removed,
            ticked=len(self.table.ticked),
        )
        self.footer.show(*keys)

    def select(self, session: str, *, unless_busy: bool = False) -> None:
        """Select a session, now or once it is listed. With `unless_busy`, not if a diff is open."""
        if not (unless_busy and self.detail.tab == "diff"):
            self._pending_selection = session
            if not any(row.id == session for row in self.table.rows):
                self._clear_filter()
            self.update()

    async def open_diff(self, session: str) -> object:
        self.select(session)
        diff_token = await self.detail.open_diff()
        self._follow()
        if self.detail.diff and self.detail.diff_token is diff_token:
            self.set_focus(self.detail.diff.view)
        return diff_token

    def leave_diff(self, session: str) -> None:
        if self.detail.snapshot_shown(session):
            self.action_tab("summary")

    def _moved(self) -> None:
        self._pending_selection = None
        self._follow()

    def on_resize(self) -> None:
        self._follow()

    def on_descendant_focus(self) -> None:
        if self._filter:
            self._filter.display = self.focused is self._filter
            self.status.display = not self._filter.display
        self.detail.show_tabs()
        self.show_keys()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._filter and self.focused is self._filter and event.widget is self.detail.tabs:
            self.set_focus(self.table)

    def action_perform(self, key: str) -> None:
        action, group = _BY_KEY[key], self.group
        if group and key in FOR_SEVERAL and not self.table.ticked:
            self.tick({row.id for row in group.members})
        if self.table.ticked and key in FOR_SEVERAL and self.detail.tab != "diff":
            self.action_begin(f"several:{FOR_SEVERAL[key]}", once=True)
        elif self.selected or not action.needs_session or (group and key == "N"):
            self.action_begin(action.flow, once=action.needs_session or key == "C")
        elif group and key == "r":
            self.action_begin("group:resume", once=True)
        elif group:
            self.status.say([("That is for one session.  ", "dim"), *key_hint("enter", "opens the group")])
        else:
            self.status.say([("There is no session to act on.  ", "dim"), *key_hint("n", "starts one")])

    def action_begin(self, flow: str, once: bool = False) -> None:
        """Start a flow. Keys are ignored until it runs, since they may be text typed ahead for its form."""
        id, group = self.table.selected.id if self.table.selected else "", self.group
        name = (flow, id)
        if self._flow_starting or not self.is_active or (once and name in self._running_flows):
            return

        async def perform() -> None:
            await self.loaded.wait()
            self._flow_starting = False
            try:
                await self._run_flow(flow, next((r for r in self.overview.rows if r.id == id), group))
            finally:
                self._running_flows.discard(name)

        self._flow_starting = True
        self._running_flows.add(name)
        self.run_worker(perform(), group="flows")

    def action_tab(self, name: str) -> None:
        if name == "diff":
            self.action_perform("d")
            return
        if self.detail.tab == "diff" or self.focused is self.detail.side_page:
            self.set_focus(self.table)
        self.detail.tab = name
        self._follow()

    def action_open(self) -> None:
        if self.group:
            self._open_groups ^= {self.group.name}
            self.update()
        elif self.selected and self.detail.tab != "diff":
            self.action_perform("a" if self.selected.requests else "d")

    def action_step(self, flow: str) -> None:
        if self.selected:
            self.action_begin(flow, once=True)

    def action_in_diff(self, flow: str) -> None:
        if self.detail.tab == "diff":
            self.action_begin(flow)

    def action_back(self) -> None:
        diff = self.detail.diff if self.detail.tab == "diff" else None
        if self.table.ticked and self.focused is self.table and not diff:
            self.tick(set())
        elif self.focused is self._filter or (self.focused is self.table and self.filter_text and not diff):
            self._clear_filter()
            self.update()
        elif diff and diff.cancel():
            self.show_keys()
            return
        elif self.has_class("zoomed"):
            self.action_zoom()
            return
        elif diff or self.focused is self.table:
            self.action_tab("summary")
        self.set_focus(self.table)

    def tick(self, sessions: set[str]) -> None:
        self.table.ticked = sessions
        self.update()

    def action_tick(self) -> None:
        if (row := self.table.selected) and self.detail.tab != "diff":
            ids, ticked = (
                {each.id for each in (self.group.members if self.group else [row])},
                self.table.ticked,
            )
            self.tick(ticked - ids if ids <= ticked else ticked | ids)
            self.table.action_move(1)

    def action_tick_all(self) -> None:
        listed = {row.id for row in self.listed}
        self.tick(set() if self.table.ticked == listed else listed)

    async def action_sort(self) -> None:
        await self.loaded.wait()
        orders = [None, *SORT_KEYS]
        self.order = orders[(orders.index(self.order) + 1) % len(orders)]
        self.update()
        command = f"$ gz-ia session list --sort {self.order}" if self.order else ""
        self.status.say([(f"sorted by {self.order or 'who needs you'}", "")], [(command, "dim")])

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
        if self.detail.tab != "diff":
            self.set_focus(self.detail.page if self.has_class("zoomed") else self.table)
        self._follow()

    def action_toggle_removed(self) -> None:
        self.with_removed = not self.with_removed
        self.update()

    async def action_filter(self) -> None:
        from harness.tui.dialogs.fields import Field

        if self.detail.diff and self.detail.tab == "diff":
            self.detail.diff.search.begin()
            return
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
