"""The approval inbox, as files that a sandboxed agent cannot write.

The supervisor puts a request in `asked/`. The first decision to reach `decided/` stands. The
supervisor then logs it, answers the agent and takes the request out of `asked/`.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from harness.core.errors import InputError
from harness.core.files import locked, write_atomically
from harness.project.repository import Repository
from harness.sessions.paths import all_ids, approval_action_lock, approval_path, approvals_lock
from harness.sessions.schema import FORMAT, Stored, now

Status = Literal["pending", "allowed", "denied", "withdrawn"]


class Approval(Stored):
    v: int = FORMAT
    id: str
    session: str
    ts: str
    tool: str
    input: dict[str, Any]
    """Whole, but for secrets: this is what the human agrees to."""
    answerable: bool = True
    """False for a question in the agent's own dialog, which only its terminal can answer."""
    action: str | None = None
    """What the approver's process is to carry out, if the agent does not act itself."""
    call: dict[str, Any] | None = None
    """The fields of the `drivers.Call` that it amounts to, if a rule could cover it."""
    status: Status = "pending"
    reason: str = ""
    rule: str | None = None
    """The rule that decided, if no human did."""
    decided: str | None = None
    result: dict[str, Any] | None = None
    """What came of the `action`."""

    def decision(self) -> dict[str, Any]:
        """The data of its `approval.decided` event."""
        outcome = {"result": self.result} if self.action else {}
        facts = {"decision": self.status, "allowed": self.status == "allowed", "reason": self.reason}
        return {"id": self.id, "tool": self.tool, **facts, "rule": self.rule, **outcome}


def new_id(repo: Repository) -> str:
    while _find(repo, candidate := os.urandom(3).hex()):
        pass
    return candidate


def post(repo: Repository, approval: Approval) -> None:
    _write(approval_path(repo, approval.session, "asked", approval.id), approval)


def asked(repo: Repository, session: str) -> list[Approval]:
    """The requests that the supervisor has not yet closed, oldest first, with any decision."""
    folder = approval_path(repo, session, "asked", "_").parent
    found = (_current(repo, session, path.stem) for path in folder.glob("[!.]*.json"))
    return sorted(filter(None, found), key=lambda approval: approval.ts)


def is_open(repo: Repository, approval: Approval) -> bool:
    return approval_path(repo, approval.session, "asked", approval.id).exists()


def close(repo: Repository, approval: Approval) -> None:
    approval_path(repo, approval.session, "asked", approval.id).unlink(missing_ok=True)


def find(repo: Repository, id: str) -> Approval:
    """Only a whole id counts: a prefix could come to mean another request."""
    if approval := _find(repo, id):
        return approval
    raise InputError("unknown_approval", f"there is no request {id!r}", "see what waits: gz-ia approval list")


def decision_on(repo: Repository, approval: Approval) -> Approval | None:
    return _read(approval_path(repo, approval.session, "decided", approval.id))


def decide(
    repo: Repository, approval: Approval, status: Status, reason: str = "", rule: str | None = None
) -> tuple[Approval, bool]:
    """The decision that stands, and whether it is this one."""
    with locked(approvals_lock(repo, approval.session)):
        if earlier := decision_on(repo, approval):
            return earlier, False
        outcome = {"status": status, "reason": reason, "rule": rule, "decided": now()}
        decided = approval.model_copy(update=outcome)
        store_decision(repo, decided)
        return decided, True


def store_decision(repo: Repository, approval: Approval) -> None:
    _write(approval_path(repo, approval.session, "decided", approval.id), approval)


def action_lock(repo: Repository, approval: Approval) -> Path:
    return approval_action_lock(repo, approval.session, approval.id)


def _find(repo: Repository, id: str) -> Approval | None:
    sessions = all_ids(repo) if re.fullmatch(r"[0-9a-f]{1,32}", id) else []
    return next(filter(None, (_current(repo, session, id) for session in sessions)), None)


def _current(repo: Repository, session: str, id: str) -> Approval | None:
    # Read the request first: it is deleted once the decision is stored.
    request = _read(approval_path(repo, session, "asked", id))
    return _read(approval_path(repo, session, "decided", id)) or request


def _read(path: Path) -> Approval | None:
    with suppress(FileNotFoundError, ValueError):
        return Approval.model_validate(json.loads(path.read_bytes()))
    return None


def _write(path: Path, approval: Approval) -> None:
    write_atomically(path, json.dumps(dict(approval), indent=1) + "\n")
