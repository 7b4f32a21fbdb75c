"""A session's earlier states: one of its commits, or a checkpoint. Looking at these is never a review."""

import os
from collections.abc import Sequence

from harness.core.errors import InputError
from harness.git.history import CommitDetails, open_history
from harness.git.refs import resolve
from harness.git.runner import Git
from harness.project.repository import Repository
from harness.review.diff import Diff, DiffFormat, compare_trees
from harness.review.rewind import find_checkpoint
from harness.sessions.records import load_present
from harness.sessions.schema import Record
from harness.worktrees.base import fork_point
from harness.worktrees.locate import open_worktree
from harness.worktrees.readable import readable_sides


class PastDiff(Diff):
    """One of the two is set."""

    commit: CommitDetails | None = None
    checkpoint: int | None = None


def list_commits(repo: Repository, session: str) -> list[CommitDetails]:
    """The agent's commits, oldest first. As in `session read`, merges are left out."""
    record = load_present(repo, session)
    head, fork = _head_and_fork(repo, record, open_worktree(repo, record))
    with open_history(repo.git) as history:
        return history.commits("--no-merges", head, f"^{fork}")


def diff_commit(repo: Repository, session: str, revision: str, format: DiffFormat) -> PastDiff:
    """What one commit changed; a merge, against its first parent. `HEAD` means the session's."""
    record = load_present(repo, session)
    oid = _own_commit(repo, record, revision)
    with open_history(repo.git) as history:
        commit = history.commit(oid)
        old = history.commit(commit.parents[0]).tree if commit.parents else None
    old = old or repo.git.text("hash-object", "-t", "tree", "--stdin")  # the empty tree
    return PastDiff(**dict(compare_trees(repo, record, old, commit.tree, format)), commit=commit)


def diff_checkpoint(repo: Repository, session: str, n: int, format: DiffFormat) -> PastDiff:
    """All of the session's work as it was at that checkpoint."""
    record = load_present(repo, session)
    snapshot = find_checkpoint(record, n).snapshot
    return PastDiff(**dict(compare_trees(repo, record, snapshot.fork, snapshot.tree, format)), checkpoint=n)


def lines_after(repo: Repository, diff: Diff, path: str) -> Sequence[str]:
    """Every line of a file on the new side of a readable diff, so as to show more context around a hunk."""
    with (
        readable_sides(repo, diff.old_tree, diff.snapshot, [path]) as sides,
        open_history(sides.git) as history,
    ):
        entry = history.entry(sides.new, path)
        text = os.fsdecode(history.blob(entry.oid)) if entry and entry.is_regular else ""
    return text.removesuffix("\n").split("\n") if text else []


def _head_and_fork(repo: Repository, record: Record, worktree: Git) -> tuple[str, str]:
    head = resolve(worktree, "HEAD") or record.base.commit
    return head, fork_point(repo, record, [head])


def _own_commit(repo: Repository, record: Record, revision: str) -> str:
    """A commit that a rewind or an amend has dropped still counts, if a checkpoint holds it."""
    worktree = open_worktree(repo, record)
    hint = f"see its commits: gz-ia session read {record.id}"
    if not (oid := resolve(worktree, revision)):
        raise InputError("not_found", f"{revision!r} names no single commit in session {record.id}", hint)
    earlier = ((each.snapshot.parents[0], each.snapshot.fork) for each in reversed(record.checkpoints))
    for head, fork in dict.fromkeys([_head_and_fork(repo, record, worktree), *earlier]):
        if oid in repo.git.text("rev-list", head, f"^{fork}", "--").split():
            return oid
    raise InputError("not_found", f"{revision} is not one of the commits of session {record.id}", hint)
