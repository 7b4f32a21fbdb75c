"""Notice an entry that has left the human's stash, which every worktree shares, during a run."""

import os
from collections.abc import Mapping
from contextlib import suppress

from harness.core.errors import HarnessError
from harness.git.merging import merge_trees
from harness.git.refs import resolve, set_refs
from harness.git.runner import Git
from harness.git.trees import changes, edit_tree
from harness.git.workfiles import working_entries
from harness.isolation.leaks.report import Leak
from harness.project.repository import Repository
from harness.sessions.paths import ref_name
from harness.sessions.records import load_all
from harness.sessions.schema import Record
from harness.worktrees.locate import open_worktree


def stash_entries(repo: Repository, record: Record) -> dict[str, str]:
    """The subject of each of the human's entries, by its commit. Those made in a session are not theirs."""
    listed = repo.git.maybe("log", "-g", "--no-show-signature", "--format=%H %s", "refs/stash", "--") or ""
    entries = (line.partition(" ") for line in listed.split("\n") if line)
    branches = {record.branch, *(other.branch for other in load_all(repo)[0])} if listed else ()
    ours = tuple(f"{on} {branch}: " for branch in branches for on in ("WIP on", "On"))
    return {commit: subject for commit, _, subject in entries if not subject.startswith(ours)}


def taken_entries(repo: Repository, record: Record, gone: Mapping[str, str]) -> dict[str, str]:
    """The entries of `gone` that the agent may have taken. Each gets a ref, so that `gc` keeps it.

    git does not say who took an entry. If its changes are in the checkout and not in the worktree,
    assume that the human did.
    """
    worktree = None
    with suppress(HarnessError):
        worktree = open_worktree(repo, record) if gone else None
    taken = {
        commit: subject
        for commit, subject in gone.items()
        if not _is_applied(repo.git, commit) or (worktree and _is_applied(worktree, commit))
    }
    for commit in taken:
        with suppress(HarnessError):
            set_refs(repo.git, {ref_name(record.id, "taken-stash", commit): commit})
    return taken


def stash_leak(commit: str, subject: str) -> Leak:
    message = (
        f"your stash lost the entry {commit[:12]} ({subject}) during the run, and its changes may show "
        f"as the agent's work; to put it back: git stash store {commit}"
    )
    return Leak("stash_taken", message)


def _is_applied(git: Git, commit: str) -> bool:
    """Whether applying the entry to the files on disk would change nothing."""
    try:
        stashed = {path: new for path, _, new in changes(git, f"{commit}^", commit)}
        if untracked := resolve(git, f"{commit}^3"):
            names = git.fields("ls-tree", "-r", "-z", "--name-only", untracked)
            if not all(os.path.lexists(git.cwd / name) for name in names):
                return False
        on_disk = edit_tree(git, commit, working_entries(git, stashed, store=True))
        merge = merge_trees(git, f"{commit}^", on_disk, commit)
    except (HarnessError, OSError):
        return False
    return merge.tree == on_disk and not merge.conflicts
