"""The baseline: the tree that a session's changes are measured from.

One rule gives it. Start from the fork, take out every get that the fork has, and put in every get that the
checkout has. What then differs between the baseline and the session is its own work that has not landed.
"""

from collections.abc import Iterator
from typing import NamedTuple

from harness.git.merging import Merge, merge_keeping_ours, merge_trees
from harness.git.refs import is_ancestor, resolve
from harness.git.runner import Git
from harness.git.trees import Entry, changed_paths, changes, edit_tree, only_paths, tree_of, write_blob
from harness.project.repository import Repository
from harness.review.merged_elsewhere import merged_elsewhere
from harness.review.receipts import Receipt, receipts
from harness.sessions.schema import Landing, Record, Snapshot
from harness.worktrees.base import fork_point

_UNKNOWN = "gz-ia cannot tell what this file held"


class Baseline(NamedTuple):
    fork: str
    tree: str


def landing_baseline(
    repo: Repository, record: Record, snapshot: Snapshot, head: str, *, again: bool = False
) -> Baseline:
    """For a get onto the commit `head`. With `again`, a get counts only where its lines still stand."""
    fork = fork_point(repo, record, snapshot.parents, head, known=snapshot.fork)
    if not record.landings and not again and (merged := merged_elsewhere(repo.git, snapshot, fork, head)):
        return Baseline(fork, merged)
    return Baseline(fork, _baseline(repo, record, fork, head, again=again))


def _baseline(repo: Repository, record: Record, fork: str, head: str, *, again: bool = False) -> str:
    git, tree = repo.git, tree_of(repo.git, fork)
    differing = []
    for in_fork, in_head in _receipts_since_parting(repo, record, fork, head, use_history=not again):
        if in_head.covers_earlier and in_head.landing.fork == fork:
            tree = in_head.landing.taken  # the same rule, as that get worked it out
            break
        # Take the get out: its lines, and its whole change to files where only the fork's history has it.
        landing, both = in_fork.landing, in_fork.arrived & in_head.arrived
        tree = _apply(git, tree, in_fork.tree, in_fork.rest)
        tree = _apply(
            git,
            tree,
            landing.commit,
            _part(git, landing.commit, landing.before, in_fork.arrived - both, landing),
        )
        differing.append((in_fork, in_head, both))
    for in_fork, in_head, both in reversed(differing):
        # Put the get in, the same way. If both sides have it, restore the fork's version.
        landing = in_head.landing
        for old, new, paths in (
            (landing.before, landing.commit, in_head.arrived - both),
            (in_head.rest, in_head.tree, set(landing.files) - both),
            (in_fork.rest, in_fork.tree, both),
        ):
            tree = _apply(git, tree, old, _part(git, old, new, paths, landing))
    return tree


def _receipts_since_parting(
    repo: Repository, record: Record, fork: str, head: str, *, use_history: bool = True
) -> Iterator[tuple[Receipt, Receipt]]:
    """For each get, newest first, what the fork and the checkout have. Stops at one that both built on."""
    if fork == head or not record.landings:
        return
    sides = (receipts(repo, record.landings, side, use_history=use_history) for side in (fork, head))
    for in_fork, in_head in zip(*sides, strict=True):
        if in_fork.covers_earlier and in_head.covers_earlier:
            return
        yield in_fork, in_head


def _part(git: Git, old: str, new: str, paths: set[str], landing: Landing) -> str:
    """`old`, with `paths` as in `new`. All of a get is just `new`, since its files may have moved."""
    if not paths or old == new:
        return old
    return new if paths.issuperset(landing.files) else only_paths(git, old, new, paths)


def _apply(git: Git, tree: str, old: str, new: str) -> str:
    """On a conflict, make the baseline differ from both sides, so that the get reports it."""
    if old == new:
        return tree
    merge = merge_trees(git, old, tree, new)
    if not merge.conflicts:
        return merge.tree
    # Markers do that for text. A deleted or binary file has none.
    sides = {stage.split(" ")[1] for stage in merge.stages}
    marked = {path for path, _, entry in changes(git, tree, merge.tree) if entry and entry.oid not in sides}
    unknown = Entry("100644", write_blob(git, f"{_UNKNOWN}\n".encode()))
    return edit_tree(git, merge.tree, dict.fromkeys(set(merge.conflicts) - marked - {"."}, unknown))


def uncertain_files(git: Git, work: str, tree: str) -> list[str]:
    """Where `tree`, which is `work` with parts of a baseline, has what such a conflict left behind."""
    search = ("--name-only", "-z", "--no-renames", f"-G^(<{{7,}} [0-9a-f]{{40,}}|{_UNKNOWN})", work, tree)
    return git.fields("diff-tree", "-r", *search)


def review_start(repo: Repository, record: Record, snapshot: Snapshot) -> str:
    """Where all of the session's own work begins, landed or not: the fork, less the gets taken back since."""
    git, fork = repo.git, snapshot.fork
    head = resolve(git, "HEAD") if record.landings else None
    if not head or (is_ancestor(git, fork, head) and not any(x.undone for x in record.landings)):
        return fork
    tree = fork
    for in_fork, in_head in _receipts_since_parting(repo, record, fork, head):
        landing = in_fork.landing
        gone = set(landing.files) - in_head.arrived - changed_paths(git, in_head.rest, in_head.tree)
        tree = merge_keeping_ours(
            git, in_fork.tree, tree, _part(git, in_fork.tree, in_fork.rest, gone, landing)
        )
    return tree


def as_reviewed(repo: Repository, record: Record, reviewed: Snapshot, current: Snapshot) -> Merge:
    """The reviewed snapshot plus later syncs: what the session holds if the agent did no more."""
    if reviewed.fork == current.fork:
        return Merge(reviewed.tree)
    baseline = _baseline(repo, record, reviewed.fork, current.fork)
    return merge_trees(repo.git, baseline, reviewed.tree, current.fork)
