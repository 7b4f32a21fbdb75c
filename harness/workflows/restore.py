"""Bring back a removed session, or one whose worktree has vanished."""

import os
import time

from harness.config import load_config
from harness.errors import HarnessError
from harness.files import locked
from harness.git.runner import Git
from harness.model import Model
from harness.sessions.checkpoints import add_checkpoint
from harness.sessions.commands import Progress, silent
from harness.sessions.ignored import restore_ignored
from harness.sessions.layout import (
    delete_folder,
    fill_worktree,
    prepare_checkout,
    register_worktree,
    replace_files,
    set_merge_state,
)
from harness.sessions.lifecycle import roll_back_creation
from harness.sessions.log import log_event
from harness.sessions.provisioning import furnish, included_paths, run_until_failure
from harness.sessions.records import editing, load, work_lock, worktree_path
from harness.sessions.repository import LOCK_REASON, Repository
from harness.sessions.schema import Record, Removal
from harness.sessions.snapshots import capture
from harness.sessions.worktrees import open_worktree, session_environment
from harness.workflows.create import require_room, stored_origin
from harness.workflows.remove import remove_sessions


class Restored(Model):
    session: str
    restored: bool
    """False if it was there all along."""
    path: str
    warnings: list[str] = []


def restore_session(repo: Repository, session: str, progress: Progress = silent) -> Restored:
    repo.require_human("restore a session")
    record, warnings = load(repo, session), []
    if record.state != "removed" and not os.path.lexists(worktree_path(repo, record)):
        remove_sessions(repo, [session], force=True)
        warnings.append("its worktree was deleted, so edits made after its last snapshot are not in it")
    with locked(work_lock(repo, session)) as lock:
        record = load(repo, session)
        if record.state != "removed" or not record.removal:
            return Restored(session=session, restored=False, path=str(open_worktree(repo, record).cwd))
        if not (repo.common_dir / record.origin).is_dir():
            record.origin, record.origin_link = stored_origin(repo), None
        require_room(repo, record)
        with editing(repo, session) as stored:
            stored.origin, stored.origin_link, stored.state = record.origin, record.origin_link, "creating"
        try:
            warnings += _rebuild(repo, record, record.removal, lock, progress)
        except BaseException:
            roll_back_creation(repo, record)
            raise
        delete_folder(repo.private(session) / "ignored")
    log_event(repo, session, "session.restored")
    add_checkpoint(repo, session, "restored", record.removal.snapshot)
    warnings += [f"not kept: {item}" for item in record.removal.not_kept]
    return Restored(session=session, restored=True, path=str(worktree_path(repo, record)), warnings=warnings)


def _rebuild(repo: Repository, record: Record, removal: Removal, lock: int, progress: Progress) -> list[str]:
    path, snapshot = worktree_path(repo, record), removal.snapshot
    prepare_checkout(repo, path.parent)
    target = ("--no-track", "-b", record.branch, removal.branch)
    git = register_worktree(repo, path, LOCK_REASON + record.id, *target, lock=lock)
    if snapshot.parents[0] != removal.branch:
        git.run("update-ref", "--no-deref", "HEAD", snapshot.parents[0])
    fill_worktree(git, lock=lock)
    # The snapshot goes in before `setup`, which needs it, and again afterwards, so that it has the last word.
    replace_files(git, "HEAD", snapshot.raw, index=snapshot.raw)
    copied, warnings = furnish(repo, git, included_paths(repo, path.parent), progress)
    record.provisioned.copied = sorted({*record.provisioned.copied, *copied})
    problem = _set_up_again(repo, record, git, progress)
    replace_files(
        git, capture(repo, record).snapshot.raw, snapshot.raw, index=removal.staged, unmerged=removal.unmerged
    )
    set_merge_state(git, snapshot.parents[1:])
    provisioned_at = time.time()
    time.sleep(0.02)  # file times come from a coarser clock, and these files must count as the session's
    restore_ignored(repo.private(record.id) / "ignored", path)
    with editing(repo, record.id) as stored:
        stored.provisioned.copied = record.provisioned.copied
        stored.provisioned.finished_at = provisioned_at
        stored.provisioned.setup_pending = problem is not None
        stored.state, stored.removal = removal.previous_state, None
    return [*warnings, problem] if problem else warnings


def _set_up_again(repo: Repository, record: Record, git: Git, progress: Progress) -> str | None:
    """Returns what went wrong. Getting the work back must not depend on `setup`."""
    try:
        commands = load_config(repo).setup
    except HarnessError as error:
        return f"setup did not run: {error.message}"
    failed = run_until_failure("setup", commands, git.cwd, session_environment(repo, record), progress)
    return f"setup failed: `{failed.command}` exited with code {failed.exit_code}" if failed else None
