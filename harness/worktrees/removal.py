"""Work out what a removal can keep of a worktree, and finish a removal that has begun."""

import os
from dataclasses import dataclass

from harness.core.errors import HarnessError
from harness.core.files import delete_folder
from harness.git.refs import resolve, special_refs
from harness.git.runner import Git
from harness.git.status import operation_in_progress
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.log import log_event
from harness.sessions.paths import index_cache, worktree_path
from harness.sessions.records import editing
from harness.sessions.schema import Record, Removal, now
from harness.worktrees.folders import delete_worktree, trash_path
from harness.worktrees.ignored import Ignored, sort_ignored
from harness.worktrees.index import staged_state
from harness.worktrees.last_known import last_known_state
from harness.worktrees.lifecycle import delete_branch
from harness.worktrees.locate import find_admin_dir, open_worktree
from harness.worktrees.provisioned_files import ignored_entries, own_files
from harness.worktrees.snapshots import capture, with_reasons
from harness.worktrees.switch import read_patterns

_AUTOSTASHES = ("rebase-merge/autostash", "rebase-apply/autostash")


@dataclass(frozen=True)
class RemovalPlan:
    removal: Removal
    ignored: Ignored
    not_kept: dict[str, str]
    """What blocks an unforced removal."""
    stashes: list[str]


def plan_removal(repo: Repository, record: Record) -> RemovalPlan:
    unmerged: list[str] = []
    stashes: list[str] = []
    if os.path.lexists(worktree_path(repo, record)):
        git, captured = open_worktree(repo, record), capture(repo, record)
        snapshot = captured.snapshot
        staged, unmerged = staged_state(git, index_cache(repo, record.id), if_unmerged=snapshot.raw)
        own = own_files(repo, record, ignored_entries(repo, record, git))
        ignored = sort_ignored(git.cwd, own, load_config(repo).keep_ignored_bytes)
        sparse = read_patterns(git)
        unfinished, stashes = _unfinished(git)
        nested = _repositories_in_tracked_folders(git, snapshot.raw)
        not_kept = captured.refused | captured.left_out | ignored.not_kept | nested | unfinished
    else:
        snapshot, staged = last_known_state(repo, record, find_admin_dir(repo, record))
        ignored, not_kept, sparse = Ignored(), {}, None
    removal = Removal(
        ts=now(),
        snapshot=snapshot,
        branch=resolve(repo.git, f"refs/heads/{record.branch}") or snapshot.parents[0],
        staged=staged,
        unmerged=unmerged,
        sparse=sparse,
        not_kept=with_reasons(
            not_kept | dict.fromkeys(ignored.caches, "a large cache, which can be rebuilt")
        ),
        previous_state="ready" if record.state == "creating" else record.state,
    )
    return RemovalPlan(removal, ignored, not_kept, stashes)


def _unfinished(git: Git) -> tuple[dict[str, str], list[str]]:
    """git keeps a rebase's progress, and the edits that it set aside, in a folder that will be deleted."""
    assert git.git_dir
    operation = operation_in_progress(git.git_dir)
    found = {f"an unfinished {operation}": "start it again"} if operation not in (None, "merge") else {}
    files = (git.git_dir / name for name in _AUTOSTASHES)
    stashes = [
        commit for file in files if file.is_file() and (commit := resolve(git, file.read_text().strip()))
    ]
    stashes += special_refs(git, "MERGE_AUTOSTASH").values()
    found |= {f"the autostash {oid[:8]}": f"after a restore: git stash apply {oid}" for oid in stashes}
    return found, stashes


def _repositories_in_tracked_folders(git: Git, tree: str) -> dict[str, str]:
    """`git status` does not mention these."""
    entries = (line.partition("\t") for line in git.fields("ls-tree", "-r", "-d", "-z", tree))
    folders = (path for header, _, path in entries if " tree " in header)
    return {f"{f}/.git": "a nested git repository" for f in folders if os.path.lexists(git.cwd / f / ".git")}


def finish_removal(repo: Repository, record: Record) -> str:
    """Finish a removal, or call it off if the worktree is still in place and may hold newer work."""
    assert record.removal
    path = worktree_path(repo, record)
    if os.path.lexists(path) and not trash_path(path).exists() and find_admin_dir(repo, record):
        with editing(repo, record.id) as stored:
            stored.state, stored.removal = record.removal.previous_state, None
        return f"called off the interrupted removal of session {record.id}"
    delete_worktree(repo, None, find_admin_dir(repo, record))
    delete_branch(repo, record.branch, record.removal.branch)
    try:
        delete_folder(trash_path(path))
    except OSError as error:
        raise HarnessError(
            "removal_failed",
            f"session {record.id} is saved, but {error.filename} could not be deleted: {error.strerror}",
            f"delete what is left yourself: {trash_path(path)}",
        ) from error
    with editing(repo, record.id) as stored:
        stored.removal = record.removal.model_copy(update={"done": True})
    log_event(repo, record.id, "session.removed", not_kept=record.removal.not_kept)
    return f"finished the interrupted removal of session {record.id}"
