"""A run's requests: put each to the rules, or else post it to the inbox and wait for its decision."""

import asyncio
import os
from dataclasses import asdict
from typing import Any

from drivers import Call
from harness.core.files import is_locked
from harness.core.secrets import mask
from harness.rules.decide import Verdict
from harness.runs.approval_rules import ApprovalRules
from harness.runs.supervisor.recorder import Recorder
from harness.runs.tool_host import Answer
from harness.sessions import approvals
from harness.sessions.approvals import Approval, Status
from harness.sessions.schema import now

_POLL = 0.1
_MOST_OPEN = 64


class Inbox:
    def __init__(self, recorder: Recorder, rules: ApprovalRules) -> None:
        self._recorder, self._repo, self._rules = recorder, recorder.repo, rules
        self.open: dict[str, Approval] = {}
        self._changed = asyncio.Event()
        self._closed_reason = ""
        self._routine: dict[str, Call | None] = {}
        """The open requests that autonomous mode would not have asked, and their calls."""

    def by_rule(self, call: Call) -> Answer | None:
        """The answer of a rule, which is logged. None if no rule decides."""
        if not (verdict := self._verdict(call)):
            return None
        allowed = verdict.decision == "allow"
        if allowed:
            self._recorder.enter_pending_stage()
        self._recorder.publish(
            "approval.decided",
            id=os.urandom(4).hex(),  # longer than a request's id, so it is never taken for one
            tool=call.tool,
            decision="allowed" if allowed else "denied",
            allowed=allowed,
            reason=verdict.reason,
            rule=verdict.rule,
            subject=call.command or ", ".join(call.edits) or call.mcp_tool,
        )
        return Answer(allowed, verdict.reason)

    async def ask(
        self,
        tool: str,
        input: dict[str, Any],
        *,
        action: str | None = None,
        call: Call | None = None,
        human_only: bool = False,
    ) -> Answer:
        """`human_only` marks what is asked in autonomous mode too."""
        rules = self._rules.current()
        if call and (answer := self.by_rule(call)):
            return answer
        if self._closed_reason or len(self.open) >= _MOST_OPEN:
            return _undecided(self._closed_reason or "too many requests are waiting already")
        approval = self._post(tool, input, answerable=True, action=action, call=call and mask(asdict(call)))
        if not human_only:
            self._routine[approval.id] = call
        try:
            while not self._is_done(approval):
                await asyncio.sleep(_POLL)
                if call and rules != (rules := self._rules.current()):
                    self._settle_by_rule(approval, call)
        finally:
            decided = self._close(approval, "withdrawn", "the agent stopped waiting")
        if decided.status == "withdrawn":
            return _undecided(decided.reason)
        return Answer(decided.status == "allowed", decided.reason, decided.result)

    def allow_waiting(self, reason: str) -> list[str]:
        """Allow what autonomous mode would not have asked. Returns the ids."""
        allowed = []
        for id, call in list(self._routine.items()):
            if call:  # a deny rule may have been kept a moment ago
                self._settle_by_rule(self.open[id], call)
            if self._close(self.open[id], "allowed", reason).status == "allowed":
                allowed.append(id)
        return allowed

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

    def _verdict(self, call: Call) -> Verdict | None:
        """Deny holds in every mode. Allow only answers what supervised mode would ask."""
        verdict = self._rules.decide(call)
        may_allow = self._recorder.record.mode == "supervised" and not self._closed_reason
        return verdict if verdict.decision == "deny" or (verdict.decision == "allow" and may_allow) else None

    def _settle_by_rule(self, approval: Approval, call: Call) -> None:
        if verdict := self._verdict(call):
            status: Status = "allowed" if verdict.decision == "allow" else "denied"
            approvals.decide(self._repo, approval, status, mask(verdict.reason), mask(verdict.rule))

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
        self._routine.pop(approval.id, None)
        if self.open.pop(approval.id, None):
            self._recorder.publish("approval.decided", **decided.decision())
            self._recorder.set_state(asking=bool(self.open))
            approvals.close(self._repo, approval)  # last: `allow` returns when it sees this
            self._changed.set()
        return decided


def _undecided(reason: str) -> Answer:
    """The agent remembers this when it is resumed, and must not take it for the human's refusal."""
    return Answer(False, f"{reason}, so nobody has decided, and you may ask again later")
