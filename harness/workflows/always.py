"""Answer a request for good: keep a rule, and see what else it settles."""

import time
from collections.abc import Sequence
from contextlib import suppress

from harness.core.errors import HarnessError, InputError
from harness.core.secrets import mask
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.runs.approval_rules import ApprovalRules
from harness.sessions import approvals
from harness.sessions.approvals import Approval, Status
from harness.sessions.records import load
from harness.sessions.rules import Effect
from harness.workflows import approve
from harness.workflows.approve import Decided
from harness.workflows.rules import Proposal, Scope, call_of, keep_always, propose_always

_PATIENCE = 5  # seconds; a supervisor may have read other rules than ours when it started


class Kept(Decided):
    proposal: Proposal
    settled: list[Approval]
    """The other requests that the rules have decided."""


def offers(repo: Repository, approval: Approval, effect: Effect) -> dict[Scope, Proposal]:
    """What "always" would keep in each scope. A request can be answered even if this fails."""
    with suppress(HarnessError, OSError):
        if for_session := propose_always(repo, approval, "session", effect):
            for_repo = propose_always(repo, approval, "repo", effect)
            return {"session": for_session, **({"repo": for_repo} if for_repo else {})}
    return {}


def require_proposal(repo: Repository, approval: Approval, scope: Scope, effect: Effect) -> Proposal:
    if proposal := propose_always(repo, approval, scope, effect):
        return proposal
    if approval.action:
        why = "a write to GitHub is always asked"
    elif not (call := call_of(approval)):
        why = f"rules do not apply to this use of {approval.tool}"
    elif effect == "deny":
        why = "the only deny rule for an edit stops every edit" if call.edits else "it is too long or unusual"
    else:
        why = "it is too long or unusual" if call.mcp_tool else _rules(repo, approval).why_not(call)
    raise InputError(
        "invalid_input",
        f"no rule can be kept for request {approval.id}: {why}; nothing was changed",
        f"answer it this once: gz-ia approval {effect} {approval.id}",
    )


def answer_always(repo: Repository, id: str, proposal: Proposal, reason: str = "") -> Kept:
    """Decide a request, and keep the rules that the human was shown."""
    status: Status = "allowed" if proposal.effect == "allow" else "denied"
    approval = approve.answerable(repo, id, status)
    waiting = [each for each in approve.pending(repo) if each.id != id]
    # The decision comes first, so that nothing is kept if the opposite one stands.
    approval, ours = approvals.decide(repo, approval, status, mask(reason))
    if approval.status == status:
        keep_always(repo, proposal)
    approve.conclude(repo, approval, ours, wanted=status)
    covered = [each for each in waiting if _is_covered(repo, each, proposal.effect)]
    return Kept(approval=approval, changed=ours, proposal=proposal, settled=_await_rules(repo, covered))


def _is_covered(repo: Repository, approval: Approval, effect: Effect) -> bool:
    call = call_of(approval)
    return bool(call and approval.answerable and _rules(repo, approval).decide(call).decision == effect)


def _await_rules(repo: Repository, covered: Sequence[Approval]) -> list[Approval]:
    """Each supervisor decides its own, since only it has the call with no secret masked."""
    deadline = time.monotonic() + _PATIENCE
    while any(approvals.is_open(repo, each) for each in covered) and time.monotonic() < deadline:
        time.sleep(0.02)
    return [decided for each in covered if (decided := approvals.decision_on(repo, each)) and decided.rule]


def _rules(repo: Repository, approval: Approval) -> ApprovalRules:
    return ApprovalRules(repo, load_config(repo), load(repo, approval.session))
