"""Find the part of a session's work that has not landed yet."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.core.files import write_atomically
from harness.git.merging import merge_trees
from harness.git.refs import current_branch, resolve
from harness.git.trees import (
    Change,
    changed_paths,
    changes,
    changes_in_turn,
    edit_tree,
    internal_commit,
    only_paths,
)
from harness.git.workfiles import working_entries
from harness.project.repository import Repository
from harness.review.baseline import landing_baseline
from harness.review.receipts import arrived_files, gained_files
from harness.sessions.paths import pending_cache
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.human_edits import edits_beneath, never_committed
from harness.worktrees.inherited import inherited_beneath, lacking_files
from harness.worktrees.snapshots import scratch_objects


class Pending(NamedTuple):
    paths: list[str]
    """The files that a get would change, or conflict in."""
    conflicts: list[str]


def pending_at(repo: Repository, record: Record, snapshot: Snapshot, head: str) -> Pending:
    git, baseline = repo.git, landing_baseline(repo, record, snapshot, head)
    merge = merge_trees(git, baseline.tree, head, snapshot.tree)
    waiting: set[str] = set()
    if edits := edits_beneath(git, record, baseline.fork):  # work on top of them waits for their commit
        waiting = never_committed(git, edits, head) & changed_paths(git, baseline.tree, snapshot.tree)
    for work in inherited_beneath(git, record, baseline.fork) if not record.landings else ():
        waiting |= lacking_files(git, work, head)[0] & changed_paths(git, baseline.tree, snapshot.tree)
    paths = sorted({*merge.conflicts, *waiting, *changed_paths(git, head, merge.tree)})
    return Pending(paths, [path for path in merge.conflicts if path not in waiting])


def remembered_pending(repo: Repository, record: Record, snapshot: Snapshot, tip: str) -> Pending:
    """The same, for `list`: the merge is made once for each pair of trees."""
    cache = pending_cache(repo, record.id)
    key = [snapshot.tree, snapshot.fork, tip, *(f"{x.holder} {x.undone}" for x in record.landings)]
    with suppress(OSError, ValueError, TypeError):
        stored_key, *fields = json.loads(cache.read_bytes())
        if stored_key == key:
            return Pending(*fields)
    pending = pending_at(repo, record, snapshot, tip)
    with suppress(OSError):
        write_atomically(cache, json.dumps([key, *pending]), durable=False)
    return pending


def with_staged(repo: Repository, records: Sequence[Record], head: str) -> str:
    """`head`, or a commit on top of it with what `get --no-commit` brought that is still uncommitted."""
    git = repo.git
    staged = [
        record.landings[: number + 1]
        for record in records
        for number, landing in enumerate(record.landings)
        if landing.kind == "staged" and not landing.undone
    ]
    if not staged:
        return head
    brought = changes_in_turn(git, ((x.before, x.commit) for *_, x in staged))
    tree = edit_tree(git, head, working_entries(git, {path: new for path, _, new in brought}, store=True))
    if not (uncommitted := changes(git, head, tree)):
        return head
    commit, edited = internal_commit(git, tree, head), {change.path for change in uncommitted}
    if (waiting := _exactly_as_brought(uncommitted, brought)) == edited:
        return commit
    # The rest of the edits may be the human's own.
    for landings in reversed(staged):
        if not (edited - waiting).isdisjoint(landings[-1].files):
            waiting |= gained_files(git, landings[-1], head, tree)
        if not (edited - waiting).isdisjoint(landings[-1].files):
            waiting |= arrived_files(repo, landings, commit) - arrived_files(repo, landings, head)
    return internal_commit(git, only_paths(git, head, tree, waiting), head) if waiting & edited else head


def _exactly_as_brought(uncommitted: Sequence[Change], brought: Sequence[Change]) -> set[str]:
    """The files that the gets alone took from their committed version to the present one."""
    reached = {path: old for path, old, _ in uncommitted}
    for path, old, new in brought:
        if path in reached and reached[path] == old:
            reached[path] = new
    return {path for path, _, new in uncommitted if reached[path] == new}


def unlanded_paths(
    repo: Repository, record: Record, snapshot: Snapshot, *, staged_counts: bool = True
) -> list[str]:
    """Empty if the checkout, the session's base or a branch that it was got into has all of the work."""
    branches = (f"refs/heads/{landing.branch}" for landing in reversed(record.landings))
    missing: list[str] | None = None
    # Someone who has checked the session out, to try it, has not got it.
    here = "HEAD" if current_branch(repo.git) not in (None, record.branch) else None
    for ref in dict.fromkeys(filter(None, (here, record.base.tracks, *branches))):
        if head := resolve(repo.git, ref):
            head = with_staged(repo, [record], head) if ref == "HEAD" and staged_counts else head
            if not (paths := pending_at(repo, record, snapshot, head).paths):
                return []
            missing = missing or paths
    return missing or sorted(changed_paths(repo.git, snapshot.fork, snapshot.tree))


def is_landed(repo: Repository, record: Record, tree: str) -> bool:
    """Whether the latest get took all of `tree`, and its branch or the checkout still has that."""
    last = record.landings[-1] if record.landings else None
    if not last or last.taken != tree:
        return False
    with scratch_objects(repo) as repo:
        return not unlanded_paths(repo, record, last.snapshot)
