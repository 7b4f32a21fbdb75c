"""Whoever watches a run from the supervisor's own terminal, and may answer requests there."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from harness.runs.inbox import Inbox
from harness.runs.pipes import Outlet, first_of
from harness.runs.terminal import Terminal, drop_typed_keys, read_answer
from harness.sessions.approvals import Approval
from orchy import EventBus

_PAUSE = 1.0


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

    def show(text: str) -> None:
        audience.outlet.write(audience.screen if terminal else 2, text.encode(errors="replace"))

    while asker := audience.asker:
        while not (approval := next((a for a in inbox.open.values() if a.answerable), None)):
            await inbox.change()
        text = await asyncio.to_thread(asker.question, approval)
        if approval.id not in inbox.open:
            continue
        async with terminal.borrowed(text) if terminal else nullcontext():
            await _converse(asker, inbox, approval, text, show)


async def _converse(
    asker: Asker, inbox: Inbox, approval: Approval, text: str, show: Callable[[str], None]
) -> None:
    async def decided() -> None:
        while approval.id in inbox.open:
            await inbox.change()

    while text and approval.id in inbox.open:
        drop_typed_keys()  # they were not meant for a question that nobody had seen
        show(text)
        line = await first_of(read_answer(), decided())
        if line is None:
            await decided()
            # A "y" that is on its way must not land on the next question, nor on the agent.
            show("\n(no answer is needed any more)\n")
            await asyncio.sleep(_PAUSE)
            drop_typed_keys()
            return
        text = await asyncio.to_thread(asker.answer, approval, line)
    await decided()
