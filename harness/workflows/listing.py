"""Sessions as `list`, `show` and the dashboard report them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError
from harness.core.model import AppliedSandbox, Mode, Model
from harness.core.text import plural
from harness.core.threads import side_by_side
from harness.git.refs import list_refs, resolve
from harness.project.repository import Repository
from harness.review.left import remembered_left
from harness.review.pending import is_landed, remembered_pending
from harness.sessions.paths import worktree_path
from harness.sessions.queue import is_stalled
from harness.sessions.records import load
from harness.sessions.schema import NO_TOOLKITS, PullState, Record, Stage, State
from harness.workflows.selection import Selection, select
from harness.worktrees.counts import Measured, Summary, attempt, summarise_all
from harness.worktrees.inherited import are_stacked, has_parents_tree
from harness.worktrees.start_folder import lost_folder_warning


class BaseView(Model):
    ref: str | None
    commit: str


class PullView(Model):
    repository: str
    number: int
    trusted: bool


class PullStateView(Model):
    """As GitHub last said, at `ts`."""

    ts: str
    repository: str
    number: int
    url: str
    state: PullState
    checks: Literal["passed", "failed", "pending"] | None
    comments: int | None
    holds_all: bool = False
    """The session has nothing newer."""

    @property
    def in_words(self) -> str:
        checks = f", checks {self.checks}" if self.checks and self.state in ("open", "draft") else ""
        return f"#{self.number} {self.state}{checks}"


class Changes(Model):
    files: int
    added: int
    deleted: int


class RunView(Model):
    started: str
    finished: str | None
    interactive: bool
    detached: bool
    exit_code: int | None
    reason: str | None


class Session(Model):
    id: str
    driver: str
    mode: Mode
    model: str | None
    state: State
    stage: Stage | None
    branch: str
    path: str
    base: BaseView
    dir: str | None = None
    """Where in the worktree the agent starts, if not at the root."""
    with_changes: bool = False
    """It builds on uncommitted edits of the human's, which `base.commit` holds."""
    pr: PullView | None = None
    """The pull request that it began from."""
    pull_request: PullStateView | None = None
    """The one that `session pr` pushed to."""
    group: str | None = None
    parent: str | None = None
    """The session whose work it builds on."""
    host: str | None = None
    """Where it runs, if not on this machine. `path` is then a copy of its files."""
    parent_moved_on: bool = False
    """Its parent has newer work, which a sync would bring. Known only if the parent is listed too."""
    last_heard: str | None = None
    """When its host last reported on it."""
    after: list[str] = []
    """The sessions that it was queued to wait for."""
    reason: str | None = None
    """Why it failed, stopped, was lost or is unreachable, or why it is queued and will not start."""
    stalled: bool = False
    """It is queued, and nothing will start it until the human resumes it."""
    has_worktree: bool = True
    toolkits: list[str] = []
    """Those that its latest run got. Before the first, those that `-T` named."""
    port: int
    created: str
    task: str | None
    activity: str | None
    last_message: str | None
    queued_messages: list[str] = []
    """Sent to a headless run, and waiting for its next turn or the next run."""
    run: RunView | None
    sandbox: AppliedSandbox | None
    """What applied to the latest run; None before the first."""
    cost_usd: float | None
    rounds: int = 0
    """How often `--until-check` has checked its work, over all runs."""
    changes: Changes = Changes.model_construct(files=0, added=0, deleted=0)
    snapshot: str | None = None
    ahead: int | None = None
    behind: int | None = None
    landed: bool = False
    """The base or the checkout has everything that the session holds now."""
    changed_since_review: bool = False
    """It was reviewed, and its files are no longer the same."""
    partly_landed: bool = False
    left: Changes | None = None
    """What is still to get, if it has partly landed."""
    unresolved: list[str] = []
    """The files whose conflict is in its worktree, waiting to be resolved."""
    conflicts: list[str] = []
    """The files that conflict with its base now."""
    check: Literal["passed", "failed"] | None = None
    """The latest check, if the session has not changed since."""
    reviewed: bool = False
    """The human has seen the diff of all that it holds now."""
    overlaps: list[str] = []
    """Other sessions that change one of the same files. Filled in by `list` only."""
    warnings: list[str]


class SessionList(Model):
    sessions: list[Session]
    warnings: list[str] = []
    """Records that could not be read, and repairs that were made."""


def describe(repo: Repository, session: str) -> Session:
    return describe_all(repo, [load(repo, session)])[0]


def describe_each(repo: Repository, sessions: Sequence[str]) -> list[Session]:
    return describe_all(repo, [load(repo, session) for session in sessions])


def list_sessions(
    repo: Repository, include_removed: bool = False, selection: Selection | None = None
) -> SessionList:
    warnings: list[str] = []
    try:
        shown = select(
            repo, replace(selection or Selection(), removed=include_removed), report=warnings.append
        )
    except HarnessError as error:
        if error.kind != "unknown_group":
            raise
        return SessionList(sessions=[], warnings=[error.with_hints])
    return SessionList(sessions=describe_all(repo, shown), warnings=warnings)


def describe_all(repo: Repository, records: Sequence[Record]) -> list[Session]:
    return build_views(repo, records, measure_all(repo, records))


def measure_all(repo: Repository, records: Sequence[Record]) -> list[Measured]:
    """Ask git about several worktrees at once."""
    tracked = {record.base.tracks for record in records if record.base.tracks}
    tips = list_refs(repo.git, *tracked) if tracked else {}
    # A session with no base branch is compared with the checkout, where it would land.
    head = None if all(record.base.tracks for record in records) else resolve(repo.git, "HEAD")
    bases = {record.id: tips.get(record.base.tracks) if record.base.tracks else head for record in records}

    def with_gets(record: Record, summary: Summary) -> Summary:
        if summary.landed or is_landed(repo, record, summary.tree):  # staged, or on another branch
            return summary._replace(landed=True)
        return summary._replace(left=remembered_left(repo, record, summary.tree))

    def look(item: tuple[Record, Measured]) -> Measured:
        record, found = item
        return attempt(lambda: with_gets(record, found)) if isinstance(found, Summary) else found

    summaries = summarise_all(repo, records, bases, remembered_pending)
    return side_by_side(look, list(zip(records, summaries, strict=True)))


def build_views(repo: Repository, records: Sequence[Record], found: Sequence[Measured]) -> list[Session]:
    sessions = [view(repo, record, summary) for record, summary in zip(records, found, strict=True)]

    touching: dict[str, set[str]] = defaultdict(set)
    pending = [
        (s, f.paths) for s, f in zip(sessions, found, strict=True) if isinstance(f, Summary) and not s.landed
    ]
    rivals: dict[object, set[str]] = defaultdict(set)  # of a race's sessions, only one will land
    for session, paths in pending:
        rivals[session.group, session.task].add(session.id)
        for path in paths:
            touching[path].add(session.id)
    parents = {record.id: record.parent for record in records if record.parent}
    for session, paths in pending:
        others = set().union(*(touching[path] for path in paths))
        others -= rivals[session.group, session.task] if session.group and session.task else set()
        session.overlaps = sorted(other for other in others if not are_stacked(parents, session.id, other))
    unlanded = {s.id: s.snapshot for s, paths in pending if paths}
    for session, record in zip(sessions, records, strict=True):
        if record.parent and record.has_worktree and (tree := unlanded.get(record.parent)):
            session.parent_moved_on = not has_parents_tree(record, tree)
    return sessions


def view(repo: Repository, record: Record, summary: Measured = None) -> Session:
    """Without a summary this starts no git, and reports no changes."""
    run = record.run
    session = Session(
        **{name: getattr(record, name) for name in _COPIED},
        port=record.port and ((record.placement and record.placement.port) or record.port),
        path=str(worktree_path(repo, record)),
        base=BaseView(ref=record.base.ref, commit=record.base.commit),
        with_changes=record.base.commit in record.human_edits,
        pr=PullView.model_validate(record.pull, from_attributes=True) if record.pull else None,
        run=RunView.model_validate(run, from_attributes=True) if run else None,
        sandbox=run.sandbox if run else None,
        toolkits=run.toolkits if run else [name for name in record.toolkits if name != NO_TOOLKITS],
        cost_usd=record.totals.cost_usd,
        rounds=record.totals.rounds,
        warnings=record.warnings,
        state=record.shown_state,
    )
    session.after = record.queue.after if record.queue else []
    session.last_heard = record.placement.heard if record.placement else None
    if session.state == "unreachable":
        session.reason = record.there.unreachable
    if is_stalled(repo, record):
        session.stalled = True
        session.reason = session.reason or "the queue's process has ended, as after a kill or a reboot"
    if record.provisioned.setup_pending and record.has_worktree:
        session.warnings.append(f"setup has not finished; to run it again: gz-ia session resume {record.id}")
    if record.has_worktree:
        if record.awaits_consent:
            from harness.workflows.consent import consent_warning

            session.warnings += consent_warning(record)
        if record.dir and isinstance(summary, Summary):
            session.warnings += lost_folder_warning(Path(session.path), record)
    if record.queued_messages and record.state in ("finished", "failed", "stopped", "lost"):
        waiting = plural(len(record.queued_messages), "queued message")
        session.warnings.append(f"{waiting} will go to the next run: gz-ia session resume {record.id}")
    if known := record.known_pull:
        session.pull_request = PullStateView.model_validate(known, from_attributes=True)
        session.pull_request.holds_all = isinstance(summary, Summary) and summary.tree == known.tree
    if isinstance(summary, HarnessError):
        session.warnings.append(summary.with_hints)
    elif summary:
        session.changes = Changes(files=len(summary.paths), added=summary.added, deleted=summary.deleted)
        session.snapshot, session.ahead, session.behind = summary.tree, summary.ahead, summary.behind
        session.landed, session.conflicts = summary.landed, summary.conflicts
        session.reviewed = bool(record.reviewed and record.reviewed.tree == summary.tree)
        session.changed_since_review = bool(record.reviewed) and not session.reviewed
        session.unresolved = list(summary.unresolved)
        if left := summary.left:
            added, deleted = sum(file.added or 0 for file in left), sum(file.deleted or 0 for file in left)
            session.partly_landed, session.left = True, Changes(files=len(left), added=added, deleted=deleted)
        if record.checked and record.checked.snapshot == summary.tree:
            session.check = "passed" if record.checked.ok else "failed"
        session.warnings += summary.warnings
    session.warnings = [warning for warning in session.warnings if warning not in record.dismissed]
    return session


_COPIED = (
    *("id", "driver", "mode", "model", "host", "stage", "branch", "dir", "group", "created"),
    *("task", "parent", "reason", "has_worktree", "activity", "last_message", "queued_messages"),
)
