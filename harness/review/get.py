"""Bring reviewed work into the human's checkout."""

import os
from collections.abc import Sequence

from harness.core.errors import HarnessError
from harness.core.model import Model
from harness.core.text import one_line, printable
from harness.git.refs import set_refs
from harness.git.trees import FileChange, changes, internal_commit, tree_of
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.review.check import require_passing
from harness.review.commits import user_commit, verified_message
from harness.review.diff import count_as_reviewed
from harness.review.hints import workable_hints
from harness.review.plan import GetOptions, GetPlan, GetStep, plan_get, plan_sources
from harness.review.preconditions import checked_out
from harness.review.read import commits_since
from harness.review.receipts import TRAILER
from harness.review.refusals import staged_work_error
from harness.review.transaction import Move, hold_landing_lock, move_checkout, require_clear
from harness.review.without_edits import replay_commits
from harness.sessions.paths import ref_name
from harness.sessions.records import load
from harness.sessions.schema import Landing, now
from harness.worktrees.inherited import is_borrowed
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import snapshot_commit


class Got(Model):
    session: str
    commit: str | None
    """None if nothing was committed."""
    files: list[str]
    changes: list[FileChange]
    snapshot: str


class GetResult(Model):
    landed: bool
    branch: str | None
    results: list[Got]
    warnings: list[str]
    removed: list[str] = []


def preview_get(repo: Repository, sessions: Sequence[str], options: GetOptions) -> GetPlan:
    """What `get` would land. It refuses whatever `get` would refuse, short of running hooks and checks."""
    repo.require_human("get a session's work")
    with workable_hints(repo, options):
        plan = plan_get(repo, sessions, options)
        if plan.lands:
            _require_landable(repo, plan)
    return plan


def _require_landable(repo: Repository, plan: GetPlan) -> None:
    if plan.staged and plan.options.kind != "staged":
        raise staged_work_error(plan.steps[0].record.id)
    if plan.options.check:
        load_config(repo).check  # noqa: B018 (refuses an untrusted command before the human is asked)
    try:
        require_clear(repo.git, plan.start, changes(repo.git, plan.start, plan.tree))
    except HarnessError:
        with hold_landing_lock(repo):  # what is in the way may be another get, half way through
            if not _is_stale(repo, plan):
                require_clear(repo.git, plan.start, changes(repo.git, plan.start, plan.tree))


def get(repo: Repository, plan: GetPlan, progress: Progress = silent) -> GetResult:
    """Land the previewed snapshots, all or none, on wherever the branch is by now."""
    repo.require_human("get a session's work")
    with hold_landing_lock(repo) as lock:
        checked = None
        while True:
            if _is_stale(repo, plan):
                plan = _replan(repo, plan)
            if not plan.lands:
                return describe_plan(plan)
            if not plan.options.check or checked == plan.tree:
                break
            with workable_hints(repo, plan.options):
                require_passing(repo, plan, progress)  # takes a while, in which the human may commit
            checked = plan.tree
        landings = _commit_steps(repo, plan)
        tip = list(landings.values())[-1].commit
        target = plan.head if plan.options.kind == "staged" else tip
        move = Move(
            action="get",
            branch=plan.branch,
            head=plan.head,
            target=target,
            old=plan.start,
            new=plan.tree,
            landings=landings,
        )
        move_checkout(repo, move, lock)
        for session, landing in () if plan.options.hunks else landings.items():
            count_as_reviewed(repo, load(repo, session), landing)
    return describe_plan(plan, landings)


def _is_stale(repo: Repository, plan: GetPlan) -> bool:
    landed_since = any(load(repo, step.record.id).landings != step.record.landings for step in plan.steps)
    return landed_since or checked_out(repo) != (plan.branch, plan.head)


def _replan(repo: Repository, plan: GetPlan) -> GetPlan:
    fresh = plan_sources(repo, plan.sources, plan.options)
    if fresh.branch != plan.branch or (fresh.staged and not plan.staged and fresh.lands):
        raise HarnessError("head_moved", "your checkout has changed since the preview", "repeat the command")
    return fresh


def describe_plan(plan: GetPlan, landings: dict[str, Landing] | None = None) -> GetResult:
    commits = {session: x.commit for session, x in (landings or {}).items() if x.kind != "staged"}
    results = [
        Got(
            session=step.record.id,
            commit=commits.get(step.record.id),
            files=[file.path for file in step.files],
            changes=step.files,
            snapshot=step.snapshot.tree,
        )
        for step in plan.steps
    ]
    return GetResult(landed=bool(landings), branch=plan.branch, results=results, warnings=plan.warnings)


def _commit_steps(repo: Repository, plan: GetPlan) -> dict[str, Landing]:
    git, kind = repo.git, plan.options.kind
    before = internal_commit(git, plan.start, plan.head) if plan.staged else plan.head
    landings: dict[str, Landing] = {}
    refs: dict[str, str] = {}
    for step in (step for step in plan.steps if step.files):
        session = step.record.id
        # A fresh message makes this commit's id unique, even for the same snapshot within one second.
        parts = snapshot_commit(git, step.snapshot, step.baseline.tree, step.taken)
        held = internal_commit(git, step.taken, parts, step.baseline.fork, message=os.urandom(8).hex())
        if kind == "staged":
            commit = internal_commit(git, step.tree, before)
        else:
            parents = [before, _agent_history(repo, step, before)] if kind == "merge" else [before]
            commit = user_commit(git, step.tree, parents, _message(repo, plan, step, held))
        landings[session] = Landing(
            ts=now(),
            kind=kind,
            branch=plan.branch,
            before=before,
            commit=commit,
            fork=step.baseline.fork,
            base=step.baseline.tree,
            taken=step.taken,
            holder=held,
            snapshot=step.snapshot,
            files=[path for file in step.files for path in file.paths],
        )
        name = ref_name(session, "landings", held[:12])
        refs |= {name: held, f"{name}-result": commit}
        before = commit
    set_refs(git, refs)
    return landings


def _agent_history(repo: Repository, step: GetStep, onto: str) -> str:
    """The agent's commits, and one more for what it left uncommitted. Its branch does not move."""
    head, *merging = step.snapshot.parents
    tree = step.snapshot.tree
    if is_borrowed(repo.git, step.record, step.baseline.fork):
        earlier = [x.snapshot.parents[0] for x in step.record.landings if not x.undone]
        commits = [c.sha for c in commits_since(repo, step.snapshot, step.baseline.fork, onto, *earlier)]
        head, merging, tree = replay_commits(repo, commits, step.baseline.tree, onto), [], step.tree
    if not merging and tree_of(repo.git, head) == tree:
        return head
    message = f"Add the uncommitted work of session {step.record.id}\n"
    return user_commit(repo.git, tree, [head, *merging], message)


def _message(repo: Repository, plan: GetPlan, step: GetStep, held: str) -> str:
    trailer = f"{TRAILER}: {step.record.id} {held}"
    message = f"{(plan.options.message or default_message(repo, plan, step)).strip()}\n"
    message = _with_trailer(repo, message, trailer)
    if plan.options.verify:
        message = verified_message(repo, message)
    return message if held in message else _with_trailer(repo, message, trailer)


def _with_trailer(repo: Repository, message: str, trailer: str) -> str:
    options = ("--no-divider", "--if-exists=add", "--if-missing=add", "--trailer", trailer)
    return repo.git.text("interpret-trailers", *options, stdin=os.fsencode(message)) + "\n"


def default_message(repo: Repository, plan: GetPlan, step: GetStep) -> str:
    """The agent's own message if one commit is all there is; else the task, over the agent's subjects."""
    record = step.record
    if plan.options.kind == "merge":
        return f"Merge session {record.id}"
    earlier = [x.snapshot.parents[0] for x in record.landings if not x.undone]
    commits = (
        [] if plan.options.is_partial else commits_since(repo, step.snapshot, step.baseline.fork, *earlier)
    )
    if len(commits) == 1 and tree_of(repo.git, commits[0].sha) == step.snapshot.tree:
        return printable(repo.git.text("rev-list", "-1", "--no-commit-header", "--format=%B", commits[0].sha))
    task = (record.task or "").strip().partition("\n")[0]
    subject = one_line(task) or f"Apply session {record.id}"
    return printable("\n".join([subject, "", *(f"- {commit.subject}" for commit in commits)]))
