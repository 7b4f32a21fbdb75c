"""The supervisor's side of approvals: the inbox, and whoever answers on its own terminal."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol

from harness.core.files import is_locked
from harness.core.secrets import mask
from harness.runs.io.pipes import Outlet, first_of
from harness.runs.io.terminal import Terminal, drop_typed_keys, read_answer
from harness.runs.supervisor.recorder import Journal
from harness.runs.tool_host import Answer
from harness.sessions import approvals
from harness.sessions.approvals import Approval, Status
from harness.sessions.schema import now
from orchy import EventBus

_POLL = 0.1
_MOST_OPEN = 64
_PAUSE = 1.0


class Inbox:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._repo = journal, journal.repo
        self.open: dict[str, Approval] = {}
        self._changed = asyncio.Event()
        self._shut = ""

    async def ask(self, tool: str, input: dict[str, Any], *, action: str | None = None) -> Answer:
        if self._shut or len(self.open) >= _MOST_OPEN:
            return Answer(False, self._shut or "too many requests are waiting already")
        approval = self._post(tool, input, answerable=True, action=action)
        try:
            while not self._is_settled(approval):
                await asyncio.sleep(_POLL)
        finally:
            decided = self._close(approval, "withdrawn", "the agent stopped waiting")
        return Answer(decided.status == "allowed", decided.reason, decided.result)

    async def change(self) -> None:
        """Wait until a request is opened or closed."""
        self._changed.clear()
        await self._changed.wait()

    def dialog_opened(self, tool: str, input: dict[str, Any]) -> None:
        """The agent asks on its own screen, where it shows one question at a time."""
        self.dialog_closed(None)
        if not self._shut:
            self._post(tool, input, answerable=False)

    def dialog_closed(self, allowed: bool | None) -> None:
        status: Status = "withdrawn" if allowed is None else "allowed" if allowed else "denied"
        for approval in [approval for approval in self.open.values() if not approval.answerable]:
            self._close(approval, status, "settled in the agent's own dialog")

    def shut(self) -> None:
        """The run is ending, so nothing more may be allowed."""
        self._shut = "the run ended"
        for approval in list(self.open.values()):
            self._close(approval, "withdrawn", self._shut)

    def _post(self, tool: str, input: dict[str, Any], **kind: Any) -> Approval:
        journal = self._journal
        approval = Approval(
            id=approvals.new_id(self._repo),
            session=journal.record.id,
            ts=now(),
            tool=mask(tool),
            input=mask(input),
            **kind,
        )
        journal.advance()
        approvals.post(self._repo, approval)
        self.open[approval.id] = approval
        journal.publish(
            "approval.requested", id=approval.id, tool=tool, input=input, answerable=approval.answerable
        )
        journal.set_state(asking=True)
        self._changed.set()
        return approval

    def _is_settled(self, approval: Approval) -> bool:
        if not approvals.decision_on(self._repo, approval):
            return False
        return not (approval.action and is_locked(approvals.action_lock(self._repo, approval)))

    def _close(self, approval: Approval, status: Status, reason: str) -> Approval:
        """`status` counts only if no human was first."""
        decided, _ = approvals.decide(self._repo, approval, status, reason)
        if self.open.pop(approval.id, None):
            self._journal.publish("approval.decided", **decided.decision())
            self._journal.set_state(asking=bool(self.open))
            approvals.close(self._repo, approval)  # last: `allow` returns when it sees this
            self._changed.set()
        return decided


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
