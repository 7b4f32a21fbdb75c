"""Repair what a crash, a `git clean` or a move left behind, before a command relies on it.

`lookup.py` does this for every session that it finds. Call it yourself only after waiting or polling.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.git.trees import tree_of
from harness.project.repository import Repository
from harness.runs.recovery import close_lost_run
from harness.sessions.paths import landing_journal, on_host_mark, rewrite_journal, work_lock, worktree_path
from harness.sessions.records import editing, is_on_host, load
from harness.sessions.schema import Record
from harness.worktrees.folders import prepare_checkout
from harness.worktrees.lfs import return_lfs_objects
from harness.worktrees.lifecycle import roll_back_creation
from harness.worktrees.locate import find_admin_dir, linked_worktree, repair_links
from harness.worktrees.renames import follow_renames
from harness.worktrees.repair import move_aside
from harness.worktrees.setup import record_setup_changes


def recover(repo: Repository, sessions: Iterable[str]) -> list[str]:
    """Returns what was repaired. What cannot be is left for the command itself to report."""
    if repo.calling_agent or not os.access(repo.state, os.W_OK):
        return []
    notes = []
    if landing_journal(repo).exists():
        from harness.review.transaction import recover_landing

        notes += recover_landing(repo)
    present, placed = [], []
    for session in sessions:
        with suppress(HarnessError, BlockingIOError):
            record = _follow_moved_checkout(repo, load(repo, session))
            notes += _recover_session(repo, record)
            present += [record] if record.has_worktree else []
            placed += [record] if record.placement else []
    if placed:
        from harness.hosts.following import start_followers

        start_followers(repo, placed)
    if sessions:
        with suppress(HarnessError):
            notes += follow_renames(repo, present)
        with suppress(HarnessError):
            prepare_checkout(repo)
    return notes


def _recover_session(repo: Repository, record: Record) -> list[str]:
    if _unfinished(record):
        with locked(work_lock(repo, record.id), wait=False):
            record = load(repo, record.id)
            return [_finish_or_roll_back(repo, record)] if _unfinished(record) else []
    if record.host and not record.placement:
        _clear_stale_mark(repo, record.id)
    if not record.has_worktree:
        return []
    notes = []
    with suppress(HarnessError, FileNotFoundError):  # another command may be removing it right now
        if repair_links(repo, record):
            notes.append(f"repaired the link between session {record.id} and the repository")
    if rewrite_journal(repo, record.id).exists():
        from harness.review.rollback import recover_rewrite

        notes += recover_rewrite(repo, record)
    with suppress(OSError):
        return_lfs_objects(repo, record.id)
    close_lost_run(repo, record)
    return notes


def _clear_stale_mark(repo: Repository, session: str) -> None:
    """After a crash as its place was forgotten, nothing else would ever end its being live."""
    if is_on_host(repo, session):
        with locked(work_lock(repo, session), wait=False):
            if not load(repo, session).placement:
                on_host_mark(repo, session).unlink(missing_ok=True)


def _unfinished(record: Record) -> bool:
    return record.state == "creating" or bool(record.removal and not record.removal.done)


def _finish_or_roll_back(repo: Repository, record: Record) -> str:
    """The process that was making or removing this session has died."""
    if record.state != "creating":
        from harness.worktrees.removal import finish_removal

        return finish_removal(repo, record)
    path = worktree_path(repo, record)
    has_files = path.is_dir() and find_admin_dir(repo, record) is not None
    if has_files and record.provisioned.finished_at and not record.removal:
        before = (
            record.provisioned.setup[0] if record.provisioned.setup else tree_of(repo.git, record.base.commit)
        )
        record_setup_changes(repo, record, before, finished=False)
        return f"the setup of session {record.id} was interrupted; what it left is not counted as work"
    note = f"took back the half-made worktree of session {record.id}"
    if has_files and record.removal:
        # A restored worktree looks whole long before it is, so someone may have gone on working in it.
        aside = move_aside(path, "interrupted")
        (aside / ".git").unlink(missing_ok=True)
        note += f"; its files are in {aside}"
    roll_back_creation(repo, record)
    return note


def _follow_moved_checkout(repo: Repository, record: Record) -> Record:
    """Find the session's checkout again after `git worktree move`."""
    if record.origin_link and not os.path.isdir(record.origin):
        moved = linked_worktree(repo.common_dir / "worktrees" / record.origin_link)
        if moved and moved.is_dir():
            with editing(repo, record.id) as record:
                record.origin = str(moved)
    return record
