"""A page that keeps itself current: one read at a time, off the thread that draws."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from time import monotonic

from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.tui import wording
from harness.tui.data.rows import Row
from harness.tui.panes.summary import summary
from harness.tui.render.spans import Line
from harness.tui.render.widgets import Page
from harness.tui.threads import off_thread

_SELECTION_DELAY = 0.08
"""Seconds for which a session must stay selected before it is read, so that scrolling starts no git."""


@dataclass(frozen=True)
class Pane:
    reader: str
    """`module:function` in this package. It is imported on first use, by the thread that reads."""
    tail: bool = False
    """The end stays in view."""
    wraps: bool = True
    every: float | None = None
    """How often to read a live session again, if the pane can change while its record does not."""

    def read(self, repo: Repository, row: Row) -> list[Line]:
        module, _, name = self.reader.partition(":")
        reader: Callable[[Repository, Row], list[Line]] = getattr(
            import_module(f"{__package__}.{module}"), name
        )
        return reader(repo, row)


PANES = {
    "summary": Pane("summary:read_summary"),
    "events": Pane("timeline:read_timeline", tail=True, wraps=False),
    "screen": Pane("reports:read_screen", tail=True, wraps=False, every=0.5),
    "metrics": Pane("reports:read_metrics", every=2),
    "checkpoints": Pane("reports:read_checkpoints"),
    "transcript": Pane("transcript:read_transcript", tail=True),
}


class LivePage(Page):
    def __init__(self, repo: Repository, margin: str) -> None:
        super().__init__(margin=margin)
        self.reading = False
        self._repo = repo
        self._wanted: tuple[str, Row] | None = None
        self._wake = asyncio.Event()

    def on_mount(self) -> None:
        self.run_worker(self._keep_current())

    def follow(self, name: str, row: Row) -> None:
        if (name, row) == self._wanted:
            return
        if self._subject() != (name, row.id):
            at_once = summary(self._repo, row) if name == "summary" else []
            self.show(at_once, fresh=True, wraps=PANES[name].wraps, follows=PANES[name].tail)
        self._wanted, self.reading = (name, row), True
        self._wake.set()

    def show_fixed(self, lines: list[Line]) -> None:
        """Show fixed text, and read nothing."""
        self.show(lines, fresh=self._wanted is not None)
        self._wanted, self.reading = None, False

    def _subject(self) -> tuple[str, str] | None:
        return self._wanted and (self._wanted[0], self._wanted[1].id)

    async def _keep_current(self) -> None:
        interval = None
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), interval)
            settled = None
            while self._subject() != settled:
                settled = self._subject()
                await asyncio.sleep(_SELECTION_DELAY)
            self._wake.clear()
            interval = await self._read(*self._wanted) if self._wanted else None

    async def _read(self, name: str, row: Row) -> float | None:
        """Returns how soon to read again, if nothing changes."""
        pane, began = PANES[name], monotonic()
        try:
            lines = await off_thread(lambda: pane.read(self._repo, row))
        except HarnessError as error:
            known = [*summary(self._repo, row), ()] if name == "summary" else []
            lines = [*known, *wording.error_lines(error)]
        if self._subject() == (name, row.id):
            self.show(lines, wraps=pane.wraps, follows=pane.tail)
            self.reading = self._wake.is_set()
        # A busy agent changes its row all the time, and that must not keep git running all the time.
        pause_until = monotonic() + min(5, 4 * (monotonic() - began))
        while self._is_live(name, row.id) and monotonic() < pause_until:
            await asyncio.sleep(_SELECTION_DELAY)
        return pane.every if row.live else None

    def _is_live(self, name: str, session: str) -> bool:
        """By its latest row, so that the end of a run shows at once."""
        return bool(self._wanted and self._wanted[1].live and self._subject() == (name, session))
