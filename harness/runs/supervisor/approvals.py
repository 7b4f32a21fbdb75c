"""A run's open requests: post each to the inbox, and wait for its decision."""

import asyncio
from typing import Any

from harness.core.files import is_locked
from harness.core.secrets import mask
from harness.runs.supervisor.recorder import Recorder
from harness.runs.tool_host import Answer
from harness.sessions import approvals
from harness.sessions.approvals import Approval, Status
from harness.sessions.schema import now

_POLL = 0.1
_MOST_OPEN = 64


class Inbox:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._repo = recorder, recorder.repo
        self.open: dict[str, Approval] = {}
        self._changed = asyncio.Event()
        self._closed_reason = ""

    async def ask(self, tool: str, input: dict[str, Any], *, action: str | None = None) -> Answer:
        if self._closed_reason or len(self.open) >= _MOST_OPEN:
            return Answer(False, self._closed_reason or "too many requests are waiting already")
        approval = self._post(tool, input, answerable=True, action=action)
        try:
            while not self._is_done(approval):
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
        if not self._closed_reason:
            self._post(tool, input, answerable=False)

    def dialog_closed(self, allowed: bool | None) -> None:
        status: Status = "withdrawn" if allowed is None else "allowed" if allowed else "denied"
        for approval in [approval for approval in self.open.values() if not approval.answerable]:
            self._close(approval, status, "settled in the agent's own dialog")

    def close_all(self) -> None:
        """The run is ending, so nothing more may be allowed."""
        self._closed_reason = "the run ended"
        for approval in list(self.open.values()):
            self._close(approval, "withdrawn", self._closed_reason)

    def _post(self, tool: str, input: dict[str, Any], **fields: Any) -> Approval:
        recorder = self._recorder
        approval = Approval(
            id=approvals.new_id(self._repo),
            session=recorder.record.id,
            ts=now(),
            tool=mask(tool),
            input=mask(input),
            **fields,
        )
        recorder.enter_pending_stage()
        approvals.post(self._repo, approval)
        self.open[approval.id] = approval
        recorder.publish(
            "approval.requested", id=approval.id, tool=tool, input=input, answerable=approval.answerable
        )
        recorder.set_state(asking=True)
        self._changed.set()
        return approval

    def _is_done(self, approval: Approval) -> bool:
        if not approvals.decision_on(self._repo, approval):
            return False
        return not (approval.action and is_locked(approvals.action_lock(self._repo, approval)))

    def _close(self, approval: Approval, status: Status, reason: str) -> Approval:
        """`status` applies only if the human has not decided already."""
        decided, _ = approvals.decide(self._repo, approval, status, reason)
        if self.open.pop(approval.id, None):
            self._recorder.publish("approval.decided", **decided.decision())
            self._recorder.set_state(asking=bool(self.open))
            approvals.close(self._repo, approval)  # last: `allow` returns when it sees this
            self._changed.set()
        return decided
