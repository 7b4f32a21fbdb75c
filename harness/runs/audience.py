"""Whoever watches a run from the supervisor's own terminal, and may answer requests there."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from harness.runs.inbox import Inbox
from harness.runs.pipes import Outlet
from harness.runs.terminal import Terminal, drop_typed_keys, read_answer
from harness.sessions.approvals import Approval
from orchy import EventBus


class Asker(Protocol):
    """Both methods may block: they are called in a thread."""

    def question(self, approval: Approval) -> str:
        """The text that presents a request."""

    def answer(self, approval: Approval, line: str) -> str:
        """Act on a line that the human typed. Returns what to ask next, or nothing."""


@dataclass
class Audience:
    outlet: Outlet = field(default_factory=Outlet)
    """Everything for the terminal goes through here, so that it stays in order."""
    screen: int = 1
    """The descriptor that an interactive agent draws on."""
    subscribe: Callable[[EventBus], None] = lambda bus: None
    started: Callable[[], None] = lambda: None
    asker: Asker | None = None
    """Without one, nothing is asked in place."""


async def ask_in_place(audience: Audience, inbox: Inbox, terminal: Terminal | None) -> None:
    """Put each request to the human, oldest first, until it is decided here or anywhere else."""
    screen = audience.screen if terminal else 2
    while asker := audience.asker:
        while not (approval := next((a for a in inbox.open.values() if a.answerable), None)):
            await inbox.change()
        text = await asyncio.to_thread(asker.question, approval)
        if approval.id not in inbox.open:
            continue
        async with terminal.borrowed(text) if terminal else nullcontext():
            dialog = asyncio.ensure_future(_converse(asker, approval, text, audience.outlet, screen))
            try:
                while approval.id in inbox.open:
                    await inbox.change()
            finally:
                dialog.cancel()
                await asyncio.gather(dialog, return_exceptions=True)


async def _converse(asker: Asker, approval: Approval, text: str, outlet: Outlet, screen: int) -> None:
    while text:
        drop_typed_keys()  # they were not meant for a question that nobody had seen
        outlet.write(screen, text.encode(errors="replace"))
        try:
            line = await read_answer()
        except asyncio.CancelledError:  # it was answered elsewhere
            drop_typed_keys()
            raise
        if line is None:
            return  # the request stays in the inbox
        text = await asyncio.to_thread(asker.answer, approval, line)
