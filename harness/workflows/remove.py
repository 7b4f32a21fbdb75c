"""Remove a session's worktree and branch, keeping a way back."""

from collections.abc import Sequence
from contextlib import suppress

from harness.core.errors import HarnessError, listing
from harness.core.files import delete_folder, locked
from harness.core.model import Model
from harness.core.text import plural
from harness.git.refs import is_ancestor, set_refs
from harness.git.trees import internal_commit, tree_of
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.review.get import GetResult
from harness.review.hints import workable_hints
from harness.review.pending import unlanded_paths
from harness.sessions.log import log_event
from harness.sessions.paths import kept_ignored_files, ref_name, work_lock, worktree_path
from harness.sessions.records import editing, is_live, load
from harness.sessions.schema import Record, Removal, Snapshot, State, now
from harness.worktrees.folders import trash_path
from harness.worktrees.ignored import restore_ignored, save_ignored
from harness.worktrees.in_use import processes_using
from harness.worktrees.lfs import keep_lfs_objects
from harness.worktrees.refill import has_lost_files, refill
from harness.worktrees.removal import RemovalPlan, finish_removal, plan_removal
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import add_checkpoint, snapshot_commit, with_reasons


class Removed(Model):
    session: str
    removed: bool
    """False if it was removed already."""
    not_kept: list[str] = []
    warnings: list[str] = []


def remove_sessions(
    repo: Repository,
    sessions: Sequence[str],
    *,
    force: bool = False,
    even_in_use: bool = False,
    work_is_kept: bool = False,
    progress: Progress = silent,
    teardown_output: Progress = silent,
) -> list[Removed]:
    """If one of them is refused, none is removed. A failed `teardown` keeps that one and those after it.

    `work_is_kept` is for a host, whose other side has the work.
    """
    repo.require_human("remove a session")
    if not force and (len(sessions) > 1 or any(load(repo, session).is_waiting for session in sessions)):
        for record in (load(repo, session) for session in sessions):
            if record.state != "removed" and not _never_made(record):
                require_removable(repo, record, even_in_use=even_in_use)
    if any(load(repo, session).is_waiting for session in sessions):
        from harness.workflows.control import unqueue

        unqueue(repo, [session for session in sessions if not (force and is_live(repo, session))])
    return [
        _remove(repo, session, force, even_in_use, work_is_kept, progress, teardown_output)
        for session in sessions
    ]


def _remove(
    repo: Repository,
    session: str,
    force: bool,
    even_in_use: bool,
    work_is_kept: bool,
    progress: Progress,
    teardown_output: Progress,
) -> Removed:
    if force and is_live(repo, session):
        _stop(repo, session)
    with locked(work_lock(repo, session)) as lock:
        record = load(repo, session)
        if record.state == "removed":
            return Removed(session=session, removed=False)
        _require_idle(repo, record)
        not_kept_there, warnings = list[str](), list[str]()
        if record.placement:
            from harness.workflows.host_control import take_off_host

            if not force and record.has_worktree:
                require_removable(repo, record, even_in_use=even_in_use)
            not_kept_there, warnings = take_off_host(
                repo, record, lock, force=force, progress=teardown_output
            )
            record = load(repo, session)
        if _never_made(record):
            return _remove_record(repo, record, warnings)
        if force and has_lost_files(repo, record):
            refill(repo, record)
            record = load(repo, session)
        plan = (
            plan_removal(repo, record)
            if force or work_is_kept
            else require_removable(repo, record, even_in_use=even_in_use)
        )
        plan.removal.all_got = not force
        plan.removal.not_kept += not_kept_there
        if plan.removal.not_kept:
            progress(listing(f"session {session}: these cannot be kept:", plan.removal.not_kept))
        # Saved first, so that a `teardown` which cleans up too well loses nothing.
        path, store = worktree_path(repo, record), kept_ignored_files(repo, session)
        save_ignored(path, plan.ignored.keep, store)
        try:
            warnings += _tear_down(repo, record, plan, force, even_in_use, teardown_output)
        except BaseException:
            restore_ignored(store, path, only_missing=True)
            delete_folder(store)
            raise
        if (force or even_in_use) and (users := processes_using(path)):
            progress(
                listing(f"session {session}: these are left running without its worktree:", map(str, users))
            )
        _save_and_delete(repo, record, plan)
    return Removed(session=session, removed=True, not_kept=plan.removal.not_kept, warnings=warnings)


def remove_copy(repo: Repository, session: str) -> None:
    """For a restore of a worktree that has vanished. The session on its host goes on."""
    with locked(work_lock(repo, session)):
        if (record := load(repo, session)).state != "removed":
            _save_and_delete(repo, record, plan_removal(repo, record))


def _stop(repo: Repository, session: str) -> None:
    from harness.workflows.control import stop

    try:
        stop(repo, [session])
    except HarnessError:
        if not load(repo, session).host:
            raise
        from harness.workflows.host_control import give_up_following

        give_up_following(repo, session)


def _never_made(record: Record) -> bool:
    return bool(record.queue and not record.queue.made)


def _remove_record(repo: Repository, record: Record, warnings: list[str]) -> Removed:
    """It was queued and never started, so there is nothing to keep but its task."""
    commit = record.base.commit
    tree = tree_of(repo.git, commit)
    empty = Snapshot(ts=now(), tree=tree, raw=tree, parents=[commit], fork=commit)
    with editing(repo, record.id) as stored:
        previous: State = "failed" if stored.state == "failed" else "stopped"
        stored.removal = Removal(
            ts=now(), snapshot=empty, branch=commit, staged=tree, previous_state=previous, done=True
        )
        stored.state = "removed"
    log_event(repo, record.id, "session.removed", not_kept=[])
    return Removed(session=record.id, removed=True, warnings=warnings)


def _has_teardown(repo: Repository, record: Record) -> bool:
    return load_config(repo).has_teardown and not record.runs_nothing_here


def _tear_down(
    repo: Repository, record: Record, plan: RemovalPlan, force: bool, even_in_use: bool, progress: Progress
) -> list[str]:
    """Returns warnings. Unless `force`, raises if the session must stay."""
    if not _has_teardown(repo, record):
        return []
    from harness.isolation.commands import sandbox_of
    from harness.isolation.teardown import tear_down

    path, warnings = worktree_path(repo, record), []
    if not path.is_dir():
        return [f"session {record.id}: teardown did not run, because its worktree was gone"]
    try:
        tear_down(repo, path, record.port, sandbox_of(repo, [record]), progress)
    except HarnessError as error:
        warnings.append(f"session {record.id}: {error.message}")
        if not force:
            raise HarnessError(
                error.kind,
                f"session {record.id} is kept: {error.message}",
                *(error.hints or ["fix the cause, then repeat the command"]),
                f"or remove it anyway: gz-ia session rm --force {record.id}",
            ) from error
    if not (force or even_in_use) and (in_use := in_use_error(repo, record, before_teardown=False)):
        raise in_use
    # A server may have written as it ended, or the human meanwhile. That is not work, but it is kept.
    with suppress(HarnessError):
        after = plan_removal(repo, record)
        save_ignored(path, after.ignored.keep, kept_ignored_files(repo, record.id), add=True)
        if not after.removal.snapshot.same_as(plan.removal.snapshot):
            add_checkpoint(repo, record.id, "after teardown", after.removal.snapshot)
    return warnings


def require_removable(repo: Repository, record: Record, *, even_in_use: bool = False) -> RemovalPlan:
    _require_idle(repo, record)
    # Processes first: one that ended after we listed the files could have written one that we missed.
    in_use = None if even_in_use else in_use_error(repo, record)
    try:
        with workable_hints(repo):
            plan = require_nothing_to_lose(repo, record)
    except HarnessError as error:
        if in_use:  # --force overrides both, so name both
            error.message += f"\n{in_use.message}"
        raise
    if in_use:
        raise in_use
    return plan


def in_use_error(repo: Repository, record: Record, *, before_teardown: bool = True) -> HarnessError | None:
    pending = before_teardown and _has_teardown(repo, record)
    if not (users := processes_using(worktree_path(repo, record), before_teardown=pending)):
        return None
    return HarnessError(
        "in_use",
        listing(f"the worktree of session {record.id} is still in use:", map(str, users)),
        "end each process, or take it out of the folder, then repeat the command",
        f"or remove the session and leave them running: gz-ia session rm --force {record.id}",
        processes=[user._asdict() for user in users],
    )


def require_nothing_to_lose(repo: Repository, record: Record, *, staged_counts: bool = True) -> RemovalPlan:
    session, plan = record.id, plan_removal(repo, record)
    snapshot, tip = plan.removal.snapshot, plan.removal.branch
    unlanded = unlanded_paths(repo, record, snapshot, staged_counts=staged_counts)
    unlanded = [] if record.was_merged(snapshot.tree) else unlanded
    if not any(is_ancestor(repo.git, tip, commit) for commit in (snapshot.parents[0], snapshot.fork)):
        tree = tree_of(repo.git, tip)  # the agent has left its branch, and may have left work on it
        left = Snapshot(ts=now(), tree=tree, raw=tree, parents=[tip], fork=record.base.commit)
        unlanded = sorted({*unlanded, *unlanded_paths(repo, record, left, staged_counts=staged_counts)})
    force = f"gz-ia session rm --force {session}"
    lost = listing(f"session {session} holds what a removal cannot keep:", with_reasons(plan.not_kept))
    if unlanded:
        heading = f"session {session} holds {plural(len(unlanded), 'changed file')} that you have not got:"
        raise HarnessError(
            "unlanded_work",
            listing(heading, unlanded) + (f"\n{lost}" if plan.not_kept else ""),
            f"land the work: gz-ia session get {session}",
            f"or drop it: gz-ia session discard {session}",
            f"or remove it anyway (restore brings the work back): {force}",
            files=unlanded,
        )
    if plan.not_kept:
        raise HarnessError(
            "cannot_keep", lost, f"move them elsewhere, or lose them: {force}", files=list(plan.not_kept)
        )
    return plan


def _require_idle(repo: Repository, record: Record) -> None:
    if is_live(repo, record.id) and not record.is_waiting:
        raise HarnessError(
            "session_live",
            f"session {record.id} is live: its agent is still running",
            f"stop it first: gz-ia session stop {record.id}",
            f"or stop and remove it: gz-ia session rm --force {record.id}",
        )


def _save_and_delete(repo: Repository, record: Record, plan: RemovalPlan) -> None:
    removal, path = plan.removal, worktree_path(repo, record)
    delete_folder(trash_path(path))
    held = snapshot_commit(repo.git, removal.snapshot, removal.staged)
    kept = internal_commit(repo.git, removal.snapshot.tree, held, removal.branch, *plan.stashes)
    set_refs(repo.git, {ref_name(record.id, "removed"): kept})
    keep_lfs_objects(repo, record.id, removal.snapshot, kept)
    with editing(repo, record.id) as record:
        record.removal, record.state = removal, "removed"
    try:
        # One rename takes the whole worktree away, so no crash leaves half of one under its name.
        if path.exists():
            path.rename(trash_path(path))
    finally:
        finish_removal(repo, record)


def not_yet_removed(repo: Repository, sessions: Sequence[str]) -> list[str]:
    """Leave out those that an earlier `get --rm` dealt with, so that repeating it is safe."""
    records = (load(repo, session) for session in sessions)
    return [r.id for r in records if not (r.state == "removed" and r.removal and r.removal.all_got)]


def remove_landed(repo: Repository, result: GetResult, progress: Progress = silent) -> None:
    """The work has landed whatever happens here, so a session that must stay is only a warning."""
    for got in result.results:
        try:
            (removed,) = remove_sessions(repo, [got.session], teardown_output=progress)
            result.warnings += removed.warnings
            result.removed.append(got.session)
        except HarnessError as error:
            result.warnings.append(f"{got.session} was not removed: {error.message}")
