"""Put back the files that a worktree has lost, and leave alone all that is still in it."""

import os
from collections.abc import Iterable, Iterator

from harness.core.errors import HarnessError
from harness.core.files import delete_folder
from harness.git.runner import join_nul
from harness.git.trees import is_under, temporary_index
from harness.project.repository import Repository
from harness.sessions.paths import worktree_path
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.folders import trash_path
from harness.worktrees.last_known import last_known_state
from harness.worktrees.lfs import tolerating_missing_objects
from harness.worktrees.locate import repair_links, verified_worktree
from harness.worktrees.missing_files import missing_files
from harness.worktrees.snapshots import add_checkpoint, require_files


def has_lost_files(repo: Repository, record: Record) -> bool:
    """Whether the folder is there, but not what belongs in it."""
    try:
        require_files(repo, record)
    except HarnessError as error:
        return error.kind == "worktree_missing" and os.path.lexists(worktree_path(repo, record))
    return False


def refill(repo: Repository, record: Record) -> tuple[Snapshot, list[str]]:
    """Returns what the session was known to hold, and the files written. The caller holds the work lock."""
    git = tolerating_missing_objects(verified_worktree(repo, record))
    known, _ = last_known_state(repo, record, git.git_dir)
    # Files that are still in the folder are not replaced, so keep our version of them in a checkpoint.
    add_checkpoint(repo, record.id, "before restore", known)
    missing, scratch = missing_files(git, known.raw), trash_path(git.cwd)
    # Files are renamed into place, so a crash leaves none half written. `.git` comes back last: while it
    # is missing, other commands know that the absent files are lost, and not deleted by the agent.
    (git.cwd / ".git").unlink(missing_ok=True)
    delete_folder(scratch)
    try:
        with temporary_index(git) as (copy, _):
            copy.run("read-tree", known.raw)
            options = (f"--prefix={scratch}/", "-z", "--stdin")
            copy.run("checkout-index", *options, stdin=join_nul(missing), patient=True)
        for path in missing:
            (git.cwd / path).parent.mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(git.cwd / path):
                (scratch / path).rename(git.cwd / path)
    finally:
        delete_folder(scratch)
    repair_links(repo, record)
    return known, missing


def absent_copies(repo: Repository, record: Record, included: Iterable[str]) -> Iterator[str]:
    """`included`, with a copied folder that is partly there replaced by what it lacks."""
    root = worktree_path(repo, record)
    for path in included:
        folders = (side.is_dir() and not side.is_symlink() for side in (root / path, repo.checkout / path))
        if all(folders) and is_under(path, record.provisioned.copied):
            yield from absent_copies(repo, record, (f"{path}/{n}" for n in os.listdir(repo.checkout / path)))
        else:
            yield path
