"""The human's side of the approval inbox."""

import time

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.core.model import Model
from harness.core.secrets import mask
from harness.hosts.following import start_followers
from harness.project.repository import Repository
from harness.runs.recovery import close_lost_run
from harness.sessions import approvals
from harness.sessions.approvals import Approval
from harness.sessions.paths import all_ids, worktree_path
from harness.sessions.records import is_live, is_on_host, load, load_all
from harness.workflows import proposed_comments
from harness.workflows.request_text import Line, input_lines
from harness.worktrees.shell import Progress, silent

_PATIENCE = 30


class Decided(Model):
    approval: Approval
    changed: bool
    """False if it had been decided this way before."""


def pending(repo: Repository) -> list[Approval]:
    """What waits for an answer in every session, oldest first."""
    live = [session for session in all_ids(repo) if is_live(repo, session)]
    start_followers(repo, load_all(repo, [session for session in live if is_on_host(repo, session)])[0])
    asked = [approval for session in live for approval in approvals.asked(repo, session)]
    return sorted((approval for approval in asked if approval.status == "pending"), key=lambda a: a.ts)


def allow(repo: Repository, id: str, progress: Progress = silent) -> Decided:
    """Let one request through, once. A write to GitHub is sent from this process."""
    approval = answerable(repo, id, "allowed")
    if approval.status != "pending" or not approval.action:
        return conclude(repo, *approvals.decide(repo, approval, "allowed"), wanted="allowed")
    if exact := proposed_comments.prepare(repo, approval):
        progress(exact)
    failure = None
    with locked(approvals.action_lock(repo, approval)):
        approval, ours = approvals.decide(repo, approval, "allowed")
        if ours:
            try:
                approval.result = proposed_comments.carry_out(repo, approval)
            except HarnessError as error:
                failure, approval.result = error, {"error": mask(error.as_json())}
            approvals.store_decision(repo, approval)
    decided = conclude(repo, approval, ours, wanted="allowed")
    if failure:
        raise failure
    return decided


def deny(repo: Repository, id: str, reason: str = "") -> Decided:
    """The agent is told the reason, and goes on."""
    approval = answerable(repo, id, "denied")
    return conclude(repo, *approvals.decide(repo, approval, "denied", mask(reason)), wanted="denied")


def spell_out(repo: Repository, approval: Approval) -> list[Line]:
    """The whole request, line by line. For a write to GitHub this may ask GitHub who would act."""
    # After an upgrade, a supervisor of the first release passes its own class, which has fewer fields.
    approval = Approval.model_validate(dict(approval))
    if approval.action and (exact := proposed_comments.describe(repo, approval)):
        return [(line, "text") for line in exact.split("\n")]
    return input_lines(approval, worktree_path(repo, load(repo, approval.session)) if approval.call else None)


def answerable(repo: Repository, id: str, wanted: str) -> Approval:
    """The request, unless it cannot be decided that way from here."""
    repo.require_human("answer a request")
    close_lost_run(repo, record := load(repo, approvals.find(repo, id).session))
    start_followers(repo, [record])  # which takes the answer to a host
    approval = approvals.find(repo, id)
    if approval.status == "pending" and not approval.answerable:
        raise HarnessError(
            "not_answerable",
            f"request {id} cannot be {wanted} from here: the agent is asking in its own dialog",
            where_to_answer(repo, approval),
        )
    if approval.status != "pending":
        _require_status(approval, wanted)
    elif record.placement and record.shown_state == "unreachable":
        message = f"request {id} was not answered: {record.placement.unreachable}"
        raise HarnessError("unreachable", message, "the agent waits; answer it when the host is back")
    return approval


def where_to_answer(repo: Repository, approval: Approval) -> str:
    """The next step for a request that is not answerable from the inbox."""
    run, attach = load(repo, approval.session).run, f"gz-ia session attach {approval.session}"
    if run and run.detached:
        return f"answer it there: {attach}"
    return "answer it in the terminal that the session runs in (only a detached one can be attached to)"


def conclude(repo: Repository, approval: Approval, ours: bool, *, wanted: str) -> Decided:
    _require_status(approval, wanted)
    # Return only once the supervisor has moved the state on, so that a `wait` can follow.
    deadline = time.monotonic() + _PATIENCE
    while (
        approvals.is_open(repo, approval) and is_live(repo, approval.session) and time.monotonic() < deadline
    ):
        if load(repo, approval.session).shown_state == "unreachable":
            break  # the answer is stored, and goes when the host is back
        time.sleep(0.02)
    return Decided(approval=approval, changed=ours)


def _require_status(approval: Approval, wanted: str) -> None:
    if approval.status != wanted:
        why = f" ({approval.reason})" if approval.reason else ""
        raise HarnessError(
            "already_decided",
            f"request {approval.id} was already {approval.status}{why}; nothing was changed",
            "see what still waits: gz-ia approval list",
        )
