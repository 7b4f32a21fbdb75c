"""Measure a session's changes from the right tree, given what has already landed.

git's own merge base knows nothing of a squash. Measured from it, a line that landed and was edited again
would conflict with itself, and one that the agent took back would silently stay.
"""

from typing import NamedTuple

from harness.git.merging import merge_trees
from harness.git.refs import is_ancestor
from harness.git.trees import changes, edit_tree, tree_of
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
    for landing in reversed(record.landings):
        paths = [] if again or landing.undone else landed_paths(repo, landing, head, files)
        if not paths:
            gone.append(landing)
            continue
        # Once the session has merged the landing back in, the fork says all there is to say.
        if not set(paths) <= set(landed_paths(repo, landing, fork)):
            tree = merge_trees(git, landing.fork, _taken(repo, landing, paths), fork).tree
        break
    return Origin(fork, _without(repo, tree, fork, gone))


def review_origin(repo: Repository, record: Record, snapshot: Snapshot) -> str:
    """Where to measure all of the session's own work from, landed or not."""
    undone = [landing for landing in reversed(record.landings) if landing.undone]
    return _without(repo, snapshot.fork, snapshot.fork, undone)


def _without(repo: Repository, tree: str, fork: str, gone: list[Landing]) -> str:
    """A landing that was synced into the session and then taken back is the session's work again."""
    for landing in gone:
        reverted = landing.revert and is_ancestor(repo.git, landing.revert, fork)
        if not reverted and landed_paths(repo, landing, fork):
            tree = merge_trees(repo.git, landing.taken, tree, landing.base).tree
    return tree


def landed_paths(repo: Repository, landing: Landing, commit: str, files: str | None = None) -> list[str]:
    """Which of a landing's files `commit` has received: by its history, or else by its content."""
    if is_ancestor(repo.git, commit, landing.before) and not files:
        return []
    if landing.kind != "staged" and in_history(repo, landing, commit):
        return landing.files
    return contained_paths(repo, landing, files or commit)


def in_history(repo: Repository, landing: Landing, commit: str) -> bool:
    """The landing's own commit, or a rebased or amended copy that still has its trailer."""
    search = ("rev-list", "-1", "--fixed-strings", f"--grep={landing.holder}", commit, f"^{landing.before}")
    return is_ancestor(repo.git, landing.commit, commit) or bool(repo.git.text(*search))


def contained_paths(repo: Repository, landing: Landing, tree: str) -> list[str]:
    """The files to which landing once more would add nothing.

    People stage work in order to touch it up, so there a clash with the landed lines counts as having them.
    """
    git = repo.git
    once_more = merge_trees(git, landing.before, tree, landing.commit)
    clashing = set(once_more.conflicts)
    lacking = {change.path for change in changes(git, tree, once_more.tree)}
    lacking = lacking - clashing if landing.kind == "staged" else lacking | clashing
    touched = {change.path for change in changes(git, landing.before, tree)}
    return [path for path in landing.files if path in touched - lacking]


def _taken(repo: Repository, landing: Landing, paths: list[str]) -> str:
    absent = set(landing.files) - set(paths)
    if not absent:
        return landing.taken
    undone = {path: old for path, old, _ in changes(repo.git, landing.base, landing.taken) if path in absent}
    return edit_tree(repo.git, landing.taken, undone)


def reviewed_tree(repo: Repository, reviewed: Snapshot, current: Snapshot) -> str:
    """What the session would hold had it done nothing since the review but take in its base."""
    if reviewed.fork == current.fork:
        return reviewed.tree
    return merge_trees(repo.git, reviewed.fork, reviewed.tree, current.fork).tree
