"""Judge a race: check each session by itself, rank them, and keep one."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from harness.core.errors import HarnessError, InputError, listing, suggest
from harness.core.model import Model
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.review.check import check_work
from harness.review.lost_tests import lost_tests
from harness.sessions.records import is_live, load, load_all
from harness.sessions.schema import LIVE_STATES, Record, State
from harness.workflows.listing import Changes, Session, describe_all
from harness.workflows.lookup import find_sessions
from harness.workflows.metrics import session_metrics
from harness.workflows.remove import Removed, remove_sessions
from harness.worktrees.inherited import ancestors
from harness.worktrees.removal import plan_removal
from harness.worktrees.shell import CommandResult, Progress, silent
from harness.worktrees.snapshots import take_snapshot


class Compared(Model):
    id: str
    driver: str
    state: State
    check: Literal["passed", "failed"] | None = None
    """None if there is no check, or it could not run."""
    failed: CommandResult | None = None
    changes: Changes
    duration_s: float | None
    cost_usd: float | None
    last_message: str | None
    loses_tests: bool = False
    warnings: list[str]

    @property
    def rank(self) -> tuple[object, ...]:
        return (
            ("passed", None, "failed").index(self.check),
            not self.changes.files,
            self.loses_tests,
            self.state != "finished",
            self.changes.added + self.changes.deleted,
            self.cost_usd or 0,
            self.duration_s or 0,
        )


class Comparison(Model):
    group: str | None
    """The one that they are all in, if any."""
    sessions: list[Compared]
    """Best first."""
    warnings: list[str]


class KeepPlan(Model):
    session: str
    group: str
    others: list[str]
    warnings: list[str]


class Kept(Model):
    session: str
    group: str
    removed: list[str]
    results: list[Removed]


def find_rivals(repo: Repository, typed: Sequence[str], report: Progress = silent) -> list[str]:
    """One word is a group, or else a session that stands for its group."""
    if len(typed) > 1:
        return find_sessions(repo, typed, report)
    records = load_all(repo)[0]
    group, groups = typed[0], sorted({record.group for record in records if record.group})
    if group not in groups:
        try:
            (session,) = find_sessions(repo, typed, report)
        except InputError as error:
            if error.kind == "unknown_session" and groups:
                error.message = listing(f"there is no group or session {group!r}. The groups are:", groups)
                error.hints = [*suggest(group, groups), "see them all: gz-ia session list"]
            raise
        if not (group := load(repo, session).group or ""):
            return [session]
    if not (members := _members(records, group)):
        message = f"every session of the group {group} was removed"
        raise HarnessError("removed", message, f"see them: gz-ia session list --all --group {group}")
    return find_sessions(repo, members, report)


def _members(records: Sequence[Record], group: str) -> list[str]:
    return [record.id for record in records if record.group == group and record.state != "removed"]


def compare_sessions(repo: Repository, sessions: Sequence[str], progress: Progress = silent) -> Comparison:
    """What goes wrong with one session is a warning of its own, and the others are still compared."""
    repo.require_human("run the checks")
    has_check, records = bool(load_config(repo).check), [load(repo, session) for session in sessions]
    rows = []
    for number, (record, view) in enumerate(zip(records, describe_all(repo, records), strict=True), 1):
        rows.append(row := _row(repo, view))
        try:
            if view.snapshot:
                progress(f"{'checking' if has_check else 'reading'} {record.id} ({number} of {len(records)})")
                _judge(repo, record, row, has_check)
        except HarnessError as error:
            row.warnings.append(error.message)
    groups = {record.group for record in records}
    return Comparison(
        group=groups.pop() if len(groups) == 1 else None,
        sessions=sorted(rows, key=lambda row: row.rank),
        warnings=[] if has_check else ["no check is configured, so none of the work was checked"],
    )


def _row(repo: Repository, view: Session) -> Compared:
    shared = view.model_dump(
        include={"id", "driver", "state", "changes", "cost_usd", "last_message", "warnings"}
    )
    row = Compared(**shared, duration_s=session_metrics(repo, view.id).duration_s)
    if view.state in LIVE_STATES:
        row.warnings.append("its agent is still at work, so this may change")
    elif view.state in ("failed", "lost") and view.run:
        row.warnings.append(f"its run failed: {view.run.reason}")
    return row


def _judge(repo: Repository, record: Record, row: Compared, has_check: bool) -> None:
    snapshot = take_snapshot(repo, record)
    lost = lost_tests(repo.git, snapshot.fork, snapshot.tree)
    row.loses_tests, row.warnings = bool(lost), lost + row.warnings
    if has_check:
        result = check_work(repo, record, snapshot=snapshot)
        row.check, row.failed = "passed" if result.ok else "failed", result.failed
        if result.checkout_code:
            row.warnings.append(result.error().message)


def preview_keep(repo: Repository, session: str) -> KeepPlan:
    repo.require_human("remove a session")
    record = load(repo, session)
    if record.state == "removed":
        hint = f"bring it back first: gz-ia session restore {session}"
        raise HarnessError("removed", f"session {session} was removed", hint)
    if not record.group:
        message = f"session {session} is in no group, so there are no others to remove"
        raise InputError("invalid_input", message, "remove sessions by name: gz-ia session rm ID...")
    needed = {session, *(parent.id for parent in ancestors(repo, record))}
    others = [other for other in _members(load_all(repo)[0], record.group) if other not in needed]
    warnings = [f"{other} is still running, and will be stopped" for other in others if is_live(repo, other)]
    for other in find_sessions(repo, others):
        with suppress(HarnessError):  # it has no files to look at
            if not_kept := plan_removal(repo, load(repo, other)).removal.not_kept:
                warnings.append(listing(f"{other} holds what a removal cannot keep:", not_kept))
    return KeepPlan(session=session, group=record.group, others=others, warnings=warnings)


def keep(repo: Repository, plan: KeepPlan, progress: Progress = silent) -> Kept:
    results = remove_sessions(repo, plan.others, force=True, progress=progress, teardown_output=progress)
    removed = [result.session for result in results if result.removed]
    return Kept(session=plan.session, group=plan.group, removed=removed, results=results)
