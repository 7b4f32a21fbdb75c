"""The main screen: the panes beneath the list, and the keys that start flows."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from harness.core.text import printable
from harness.project.repository import Repository
from harness.tui import bars
from harness.tui.actions import ACTIONS, FOR_SEVERAL, TABS
from harness.tui.data.rows import Notifications, Overview, Row
from harness.tui.detail import Detail
from harness.tui.list_screen import ListScreen
from harness.tui.panes.group import group_summary
from harness.tui.panes.welcome import WELCOME
from harness.tui.render.spans import Line, key_hint
from harness.tui.render.widgets import Bar

if TYPE_CHECKING:
    from harness.tui.data.poller import Poller

_BY_KEY = {action.key: action for action in ACTIONS}


class MainScreen(ListScreen):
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
        Binding("z", "zoom"),
        Binding("slash", "filter", priority=True),  # so that the very next key already goes to the filter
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
        super().__init__(repo, overview)
        self.footer, self.detail = Bar(id="footer", background="panel", margin=1), Detail(repo)
        self.loaded = asyncio.Event()
        self._flow_starting = False
        self._running_flows: set[tuple[str, str]] = set()

    @property
    def in_diff(self) -> bool:
        return self.detail.tab == "diff"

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
            if self.in_diff:  # a toast would cover the lines that are being read
                self.status.say([("; ".join(messages), "accent")])
            else:
                self.app.notify("\n".join(messages), markup=False, timeout=4)

    def show_notices(self, notices: Sequence[str]) -> None:
        if notices:
            self.app.notify(printable("\n".join(notices)), markup=False, timeout=10)

    def _follow(self) -> None:
        row = self.selected
        if self.loaded.is_set():
            self.poller.counter.select(row.id if row else None)
        no_match: list[Line] = [(), [("No session matches.  ", ""), *key_hint("escape", "clears the filter")]]
        was_reviewing = self.in_diff
        instead = group_summary(self.group) if self.group else no_match if self.filter_text else WELCOME
        self.detail.follow(row, instead)
        if was_reviewing and not self.in_diff:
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
        diff = self.detail.diff.kind if self.detail.diff and self.in_diff else None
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
        if not (unless_busy and self.in_diff):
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
        if self.table.ticked and key in FOR_SEVERAL and not self.in_diff:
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
        if self.in_diff or self.focused is self.detail.side_page:
            self.set_focus(self.table)
        self.detail.tab = name
        self._follow()

    def action_open(self) -> None:
        if self.group:
            self._open_groups ^= {self.group.name}
            self.update()
        elif self.selected and not self.in_diff:
            self.action_perform("a" if self.selected.requests else "d")

    def action_step(self, flow: str) -> None:
        if self.selected:
            self.action_begin(flow, once=True)

    def action_in_diff(self, flow: str) -> None:
        if self.in_diff:
            self.action_begin(flow)

    def action_back(self) -> None:
        diff = self.detail.diff if self.in_diff else None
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

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
        if not self.in_diff:
            self.set_focus(self.detail.page if self.has_class("zoomed") else self.table)
        self._follow()

    async def action_filter(self) -> None:
        if self.detail.diff and self.in_diff:
            self.detail.diff.search.begin()
        else:
            await super().action_filter()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "tick" or not self.in_diff
