"""The supervisor's side of the approval inbox."""

import asyncio
from typing import Any

from harness.core.files import is_locked
from harness.core.secrets import mask
from harness.runs.host import Answer
from harness.runs.journal import Journal
from harness.sessions import approvals
from harness.sessions.approvals import Approval, Status
from harness.sessions.schema import now

_POLL = 0.1
_MOST_OPEN = 64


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
