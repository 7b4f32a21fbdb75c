"""Show a host's requests in the inbox here, and tell it the answers."""

from contextlib import suppress
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.hosts.messages import Report, Request
from harness.project.repository import Repository
from harness.sessions import approvals
from harness.sessions.approvals import Approval
from harness.sessions.paths import approval_path, approvals_lock, worktree_path
from harness.sessions.records import editing
from harness.sessions.schema import Record

_ID_LENGTH = 6


def answers(repo: Repository, record: Record) -> dict[str, tuple[str, str]]:
    """The status and the reason of each request that is open here, by the host's id."""
    return {each.id[:_ID_LENGTH]: (each.status, each.reason) for each in approvals.asked(repo, record.id)}


def store(repo: Repository, record: Record, report: Report) -> None:
    """A request never changes once it is here, so the human's answer is to the one that they read."""
    still_open = {each.id[:_ID_LENGTH]: each for each in approvals.asked(repo, record.id)}
    for request in report.requests:
        ours = still_open.pop(request.id, None)
        if not ours and request.status == "pending":
            _post(repo, record, request, report.worktree)
        elif ours and request.status != "pending":  # it may have been withdrawn before our answer came
            outcome = request.model_dump(include={"status", "reason", "rule", "decided"})
            with locked(approvals_lock(repo, record.id)):
                approvals.store_decision(repo, ours.model_copy(update=outcome))
            approvals.close(repo, ours)
    for ours in still_open.values():
        _withdraw(repo, ours, "the host no longer asks")


def withdraw_all(repo: Repository, session: str, reason: str) -> None:
    for approval in approvals.asked(repo, session):
        _withdraw(repo, approval, reason)


def _withdraw(repo: Repository, approval: Approval, reason: str) -> None:
    approvals.decide(repo, approval, "withdrawn", reason)
    approvals.close(repo, approval)


def _post(repo: Repository, record: Record, request: Request, theirs: str) -> None:
    fields = request.model_dump(include={"id", "ts", "tool", "input", "answerable"})
    with suppress(HarnessError):
        approvals.find(repo, request.id)
        fields["id"] += approvals.new_id(repo)  # that id is another request's here
    if record.there.worktree != theirs:
        with editing(repo, record.id) as stored:
            stored.there.worktree = theirs
    ours = str(worktree_path(repo, record))
    call = _as_here(request.call.model_dump(), theirs, ours) if request.call else None
    if not approval_path(repo, record.id, "asked", fields["id"]).exists():
        approvals.post(repo, Approval(session=record.id, call=call, **fields))


def _as_here(call: dict[str, Any], theirs: str, ours: str) -> dict[str, Any]:
    """Its files and folder in our copy. The command stays, since a rule made of it must hold there."""

    def here(path: str | None) -> str | None:
        return ours + path.removeprefix(theirs) if path and f"{path}/".startswith(f"{theirs}/") else path

    return call | {"folder": here(call["folder"]), "edits": list(map(here, call["edits"]))}
