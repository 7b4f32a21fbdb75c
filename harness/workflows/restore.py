"""Bring back a removed session, or one whose worktree has vanished in whole or in part."""

import os
import time
from contextlib import suppress

from harness.core.errors import HarnessError, listing
from harness.core.files import delete_folder, locked
from harness.core.model import Model
from harness.core.text import plural
from harness.git.runner import Git
from harness.git.trees import is_under
from harness.hosts.following import start_followers
from harness.project.config import load_config
from harness.project.repository import LOCK_REASON, Repository
from harness.sessions.log import log_event
from harness.sessions.paths import kept_ignored_files, work_lock, worktree_path
from harness.sessions.records import editing, is_live, load
from harness.sessions.schema import Record, Removal
from harness.workflows.consent import (
    Consent,
    agreed,
    cannot_ask,
    consent_warning,
    describe_stakes,
    trust_session,
)
from harness.workflows.create import require_free_branch_and_folder, stored_checkout
from harness.workflows.remove import remove_copy, remove_sessions
from harness.worktrees.checkout_code import checkout_code_warning
from harness.worktrees.folders import fill_worktree, prepare_checkout, register_worktree
from harness.worktrees.ignored import restore_ignored, save_ignored
from harness.worktrees.includes import included_paths
from harness.worktrees.lfs import left_as_pointers, return_lfs_objects, tolerating_missing_objects
from harness.worktrees.lifecycle import roll_back_creation
from harness.worktrees.locate import find_admin_dir, open_worktree
from harness.worktrees.ports import free_port, is_range_in_use
from harness.worktrees.provision import make_ready
from harness.worktrees.provisioned_files import ignored_entries, note_provisioned, own_paths
from harness.worktrees.refill import absent_copies, has_lost_files, refill
from harness.worktrees.removal import plan_removal
from harness.worktrees.repair import move_aside
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import add_checkpoint, capture
from harness.worktrees.switch import read_patterns, replace_files, set_merge_state, set_patterns


class Restored(Model):
    session: str
    restored: bool
    """False if it was there all along."""
    path: str
    warnings: list[str] = []


def restore_session(
    repo: Repository, session: str, progress: Progress = silent, *, consent: Consent = cannot_ask
) -> Restored:
    repo.require_human("restore a session")
    return_lfs_objects(repo, session)
    with locked(work_lock(repo, session)):
        record = load(repo, session)
        if record.queue and not record.queue.made:
            return _restore_record(repo, record)
        warnings = _move_stray_folder(repo, record)
    vanished = record.state != "removed" and not os.path.lexists(worktree_path(repo, record))
    if vanished and record.placement:
        remove_copy(repo, session)
    elif vanished:
        remove_sessions(repo, [session], force=True)
        warnings.append("its worktree was deleted, so edits made after its last snapshot are not in it")
    elif record.state != "removed" and is_live(repo, session) and has_lost_files(repo, record):
        from harness.workflows.control import stop

        stop(repo, [session])
    with locked(work_lock(repo, session)) as lock:
        record = load(repo, session)
        if record.state == "removed" and record.removal:
            warnings += _restore_removed(repo, record, record.removal, lock, progress)
        elif has_lost_files(repo, record):
            warnings += _restore_in_place(repo, record, progress)
        else:
            return Restored(session=session, restored=False, path=str(open_worktree(repo, record).cwd))
    log_event(repo, session, "session.restored")
    start_followers(repo, [load(repo, session)])
    if record.pull and record.awaits_consent and consent(describe_stakes(record.pull)):
        warnings += trust_session(repo, session, agreed, progress).warnings
    else:
        warnings += consent_warning(record) or checkout_code_warning(repo, load(repo, session))
    return Restored(session=session, restored=True, path=str(worktree_path(repo, record)), warnings=warnings)


def _restore_record(repo: Repository, record: Record) -> Restored:
    """It was queued and never started, so it has no worktree to bring back."""
    result = Restored(session=record.id, restored=bool(record.removal), path=str(worktree_path(repo, record)))
    if record.removal:
        with editing(repo, record.id) as stored:
            stored.state, stored.removal = record.removal.previous_state, None
        log_event(repo, record.id, "session.restored")
    result.warnings.append(f"it has no worktree until it starts: gz-ia session resume {record.id}")
    return result


def _move_stray_folder(repo: Repository, record: Record) -> list[str]:
    """A watcher may have made the folder again after git had let go of the worktree."""
    path = worktree_path(repo, record)
    plain = path.is_dir() and not path.is_symlink() and not os.path.lexists(path / ".git")
    if not plain or path.name != record.id or find_admin_dir(repo, record):
        return []
    if not any(path.iterdir()):
        path.rmdir()
        return []
    return [f"a folder had taken its worktree's place, and is now {move_aside(path, 'orphan')}"]


def _restore_removed(
    repo: Repository, record: Record, removal: Removal, lock: int, progress: Progress
) -> list[str]:
    if not (repo.common_dir / record.origin).is_dir():
        record.origin, record.origin_link = stored_checkout(repo), None
    require_free_branch_and_folder(repo, record)
    warnings = []
    if is_range_in_use(old := record.port):
        record.port = free_port(repo, at_random=True)
        warnings.append(f"its ports from {old} are in use, so GZ_IA_PORT is now {record.port}")
    with editing(repo, record.id) as stored:
        stored.port = record.port
        stored.origin, stored.origin_link, stored.state = record.origin, record.origin_link, "creating"
    try:
        git = _check_out(repo, record, removal, lock)
        warnings += _provision(repo, record, git, removal, set(), progress)
        set_merge_state(git, removal.snapshot.parents[1:])
        with editing(repo, record.id) as stored:
            stored.state, stored.removal = removal.previous_state, None
    except BaseException:
        try:
            _undo_setup(repo, record, progress)
        finally:
            roll_back_creation(repo, record)
        raise
    delete_folder(kept_ignored_files(repo, record.id))
    add_checkpoint(repo, record.id, "restored", removal.snapshot)
    return warnings + [f"not kept: {item}" for item in removal.not_kept]


def _undo_setup(repo: Repository, record: Record, progress: Progress) -> None:
    from harness.isolation.commands import sandbox_of
    from harness.isolation.teardown import tear_down

    with suppress(HarnessError, OSError):  # the error that stopped the restore is the one to report
        if not record.runs_nothing_here:
            path = open_worktree(repo, record).cwd
            tear_down(repo, path, record.port, sandbox_of(repo, [record]), progress)


def _check_out(repo: Repository, record: Record, removal: Removal, lock: int) -> Git:
    path, snapshot = worktree_path(repo, record), removal.snapshot
    prepare_checkout(repo, path.parent)
    target = ("--no-track", "-b", record.branch, removal.branch)
    git = tolerating_missing_objects(
        register_worktree(repo, path, LOCK_REASON + record.id, *target, lock=lock)
    )
    if snapshot.parents[0] != removal.branch:
        git.run("update-ref", "--no-deref", "HEAD", snapshot.parents[0])
    if removal.sparse and removal.sparse != read_patterns(git):
        set_patterns(git, removal.sparse)
    fill_worktree(git, lock=lock)
    replace_files(git, "HEAD", snapshot.raw, index=snapshot.raw)
    return git


def _restore_in_place(repo: Repository, record: Record, progress: Progress) -> list[str]:
    """Restore in place, so that what is in the folder stays, whether a snapshot could hold it or not."""
    known, written = refill(repo, record)
    git = tolerating_missing_objects(open_worktree(repo, record))
    plan = plan_removal(repo, record)
    add_checkpoint(repo, record.id, "restored", plan.removal.snapshot)
    store, has_setup = kept_ignored_files(repo, record.id), not record.host and bool(load_config(repo).setup)
    save_ignored(git.cwd, plan.ignored.keep, store)  # the hook or `setup` may write over them
    with editing(repo, record.id) as stored:
        stored.provisioned.setup_pending = has_setup
    try:
        warnings = _provision(repo, record, git, plan.removal, own_paths(repo, record, git), progress)
    except BaseException:
        restore_ignored(store, git.cwd)
        raise
    delete_folder(store)
    warnings.append(
        listing(
            f"put back {plural(len(written), 'file')}, without any edit after the last snapshot:", written
        )
    )
    if found := git.fields("diff-tree", "-r", "-z", "--name-only", known.raw, plan.removal.snapshot.raw):
        warnings.append(listing("these were found in the folder, and count as the session's work:", found))
    return warnings


def _provision(
    repo: Repository, record: Record, git: Git, removal: Removal, own: set[str], progress: Progress
) -> list[str]:
    """The hook and `setup` need the session's files and may change them, so we put those back after."""
    from harness.isolation.commands import strict_wrapper

    raw = removal.snapshot.raw
    known = set(record.provisioned.copied)
    wanted = absent_copies(repo, record, included_paths(repo, git.cwd.parent))
    try:
        setup, problem = [] if record.host else load_config(repo).setup, None
    except HarnessError as error:  # getting the work back must not depend on `setup`
        setup, problem = [], f"setup did not run: {error.message}"
    ready = make_ready(
        repo, record, git, list(wanted), setup, progress, strict_wrapper(repo, record, "restore")
    )
    if ready.failed:
        problem = f"setup failed: `{ready.failed.command}` exited with code {ready.failed.exit_code}"
    warnings = ready.warnings
    record.provisioned.copied = sorted(known | {path for path in ready.copied if not is_under(path, known)})
    current = capture(repo, record).snapshot.raw
    if current != raw or record.state == "removed":  # in place, the index is already right
        replace_files(git, current, raw, index=removal.staged, unmerged=removal.unmerged)
    own = {*own, *restore_ignored(kept_ignored_files(repo, record.id), git.cwd)}
    note_provisioned(repo, record, ignored_entries(repo, record, git), but=own)
    with editing(repo, record.id) as stored:
        stored.provisioned.copied = record.provisioned.copied
        stored.provisioned.finished_at = time.time()
        stored.provisioned.setup_pending = problem is not None
    if pointers := left_as_pointers(git, raw):
        fetch = f"gz-ia session exec {record.id} -- git lfs pull"
        warnings.append(listing(f"these hold only an LFS pointer; to fetch the content: {fetch}", pointers))
    return [*warnings, problem] if problem else warnings
