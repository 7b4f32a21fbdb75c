"""Measure a session's changes from the right tree, given what has already landed.

git's own merge base knows nothing of a squash. Measured from it, a line that landed and was edited again
would conflict with itself, and one that the agent took back would silently stay.
"""

from collections.abc import Collection
from typing import NamedTuple

from harness.git.merging import Merge, merge_trees
from harness.git.refs import resolve
from harness.git.trees import changes, edit_tree, tree_of
from harness.review.receipts import absent_paths, landed_paths
from harness.sessions.fork import fork_point
from harness.sessions.repository import Repository
from harness.sessions.schema import Landing, Record, Snapshot


class Origin(NamedTuple):
    fork: str
    tree: str
    """What the checkout already has of the session. The rest is yet to land."""


def landing_origin(
    repo: Repository,
    record: Record,
    snapshot: Snapshot,
    head: str,
    files: str | None = None,
    *,
    again: bool = False,
) -> Origin:
    """Where to measure from for a get onto the commit `head`. `files` is its tree with staged landings."""
    git = repo.git
    fork = fork_point(repo, record, snapshot.parents, head, snapshot.fork)
    tree, gone = tree_of(git, fork), []
    newest_first = iter(reversed(record.landings))
    for landing in newest_first:
        paths = set() if again else set(landed_paths(repo, landing, head, files))
        if not paths:
            gone.append(landing)
            continue
        # Once the session has merged the landing back in, the fork says all there is to say.
        if not paths <= set(landed_paths(repo, landing, fork)):
            taken = _without(repo, landing.taken, landing, set(landing.files) - paths)
            tree = merge_trees(git, landing.fork, taken, fork).tree
        break
    # A landing that was synced into the session and then taken back is the session's work again.
    for landing in gone:
        tree = _without(repo, tree, landing, landed_paths(repo, landing, fork))
    # What a get took includes the earlier ones, of which the human may have dropped some.
    for landing in newest_first:
        if not landing.undone and (
            missing := set(landing.files) - set(landed_paths(repo, landing, head, files))
        ):
            tree = _without(repo, tree, landing, missing & absent_paths(repo, landing, files or head))
    return Origin(fork, tree)


def review_origin(repo: Repository, record: Record, snapshot: Snapshot) -> str:
    """Where to measure all of the session's own work from, landed or not."""
    tree = snapshot.fork
    for landing in reversed(record.landings):
        if synced := set(landed_paths(repo, landing, snapshot.fork)):
            head = resolve(repo.git, "HEAD") or snapshot.fork
            tree = _without(repo, tree, landing, synced - set(landed_paths(repo, landing, head)))
    return tree


def _without(repo: Repository, tree: str, landing: Landing, paths: Collection[str]) -> str:
    """`tree`, less what the landing did to `paths`. A file that has since built on it stays as it is."""
    if not paths:
        return tree
    merge = merge_trees(repo.git, landing.taken, tree, landing.base)
    # The landing's files are named as in the checkout, where the human may have moved them.
    whole = len(paths) == len(landing.files)
    reverted = {
        path: new
        for path, _, new in changes(repo.git, tree, merge.tree)
        if (whole or path in paths) and path not in merge.conflicts
    }
    return edit_tree(repo.git, tree, reverted)


def as_reviewed(repo: Repository, reviewed: Snapshot, current: Snapshot) -> Merge:
    """What the session would hold had it done nothing since the review but take in its base."""
    if reviewed.fork == current.fork:
        return Merge(reviewed.tree)
    return merge_trees(repo.git, reviewed.fork, reviewed.tree, current.fork)
