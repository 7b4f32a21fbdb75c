"""Piece together a session whose worktree was deleted behind our back."""

from harness.git.merging import merge_trees
from harness.git.refs import resolve
from harness.git.trees import temporary_index, tree_of
from harness.sessions.fork import fork_point
from harness.sessions.repository import Repository
from harness.sessions.schema import Record, Snapshot, now
from harness.sessions.survey import copy_index
from harness.sessions.worktrees import find_admin_dir


def salvage(repo: Repository, record: Record) -> tuple[Snapshot, str]:
    """A snapshot from the session's commits, its index and our latest snapshot; and the index as a tree."""
    git, admin = repo.git, find_admin_dir(repo, record)
    known = [
        record.reviewed,
        *(x.snapshot for x in record.checkpoints),
        *(x.snapshot for x in record.landings),
    ]
    latest = max(filter(None, known), key=lambda snapshot: snapshot.ts, default=None)
    head = (
        (admin and resolve(git, f"worktrees/{admin.name}/HEAD"))
        or resolve(git, f"refs/heads/{record.branch}")
        or (latest.parents[0] if latest else record.base.commit)
    )
    with temporary_index(git) as (scratch, index):
        staged = admin and copy_index(admin / "index", index) and scratch.maybe("write-tree")
    staged = staged or tree_of(git, head)
    tree, parents = staged, [head]
    if latest and latest.parents[0] == head:
        merge = merge_trees(git, head, staged, latest.tree)
        tree, parents = latest.tree if merge.conflicts else merge.tree, latest.parents
    elif latest:  # the agent has committed since, so where the two disagree the commits are newer
        merge = merge_trees(git, latest.parents[0], staged, latest.tree)
        tree = staged if merge.conflicts else merge.tree
    fork = fork_point(repo, record, parents)
    return Snapshot(ts=now(), tree=tree, raw=tree, parents=parents, fork=fork), staged
