"""Reconstruct what a session held, after something other than gz-ia deleted its worktree."""

from pathlib import Path

from harness.git.index_copy import copy_index
from harness.git.merging import merge_trees
from harness.git.refs import resolve
from harness.git.runner import Git
from harness.git.trees import Entry, changes, edit_tree, set_entries, temporary_index, tree_of
from harness.project.repository import Repository
from harness.sessions.schema import Record, Snapshot, now
from harness.worktrees.base import fork_point
from harness.worktrees.exclusions import own_work


def last_known_state(repo: Repository, record: Record, admin: Path | None) -> tuple[Snapshot, str]:
    """A snapshot from the session's commits, its index and our latest snapshot; and the index as a tree."""
    git = repo.git
    known = [
        record.reviewed,
        record.placement.mirrored if record.placement else None,
        *(x.snapshot for x in record.checkpoints),
        *(x.snapshot for x in record.landings),
    ]
    latest = max(filter(None, known), key=lambda snapshot: snapshot.ts, default=None)
    head = (
        (admin and resolve(git, f"worktrees/{admin.name}/HEAD"))
        or resolve(git, f"refs/heads/{record.branch}")
        or (latest.parents[0] if latest else record.base.commit)
    )
    staged = (admin and _staged(git, admin)) or tree_of(git, head)
    raw, parents = staged, [head]
    if latest and latest.parents[0] == head:
        raw, parents = _combine(git, head, older=staged, newer=latest.raw), latest.parents
    elif latest:  # the agent has committed since
        raw = _combine(git, latest.parents[0], older=latest.raw, newer=staged)
    elif record.provisioned.setup:
        before, after = record.provisioned.setup
        raw = _combine(git, before, older=after, newer=staged)
    fork = fork_point(repo, record, parents)
    tree = own_work(repo, record, git, raw, fork).tree
    return Snapshot(ts=now(), tree=tree, raw=raw, parents=parents, fork=fork), staged


def _staged(git: Git, admin: Path) -> str | None:
    """A file with an unresolved conflict is taken from the session's side, if that has it."""
    with temporary_index(git) as (scratch, index):
        if not copy_index(admin / "index", index):
            return None
        resolved: dict[str, Entry] = {}
        for line in (scratch.maybe("ls-files", "--unmerged", "-z") or "").split("\0")[:-1]:
            header, _, path = line.partition("\t")
            mode, oid, stage = header.split(" ")
            if stage == "2" or path not in resolved:
                resolved[path] = Entry(mode, oid)
        if resolved:
            set_entries(scratch, resolved, like=oid)
        return scratch.maybe("write-tree")


def _combine(git: Git, ancestor: str, *, older: str, newer: str) -> str:
    merge = merge_trees(git, ancestor, older, newer)
    if not merge.conflicts:
        return merge.tree
    return edit_tree(git, older, {path: new for path, _, new in changes(git, ancestor, newer)})
