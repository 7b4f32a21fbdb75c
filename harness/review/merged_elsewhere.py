"""Find work that reached the base without a get, as by a pull request that was squashed."""

from harness.git.merging import merge_trees
from harness.git.runner import Git
from harness.git.trees import changed_paths, tree_of
from harness.review.receipts import unmarked_commits
from harness.sessions.schema import Snapshot

_MOST_COMMITS = 50


def merged_elsewhere(git: Git, snapshot: Snapshot, fork: str, head: str) -> str | None:
    """The session's files, or else its last commit's, if one commit of `head` completed all of that work."""
    if fork == head:
        return None
    for tree in dict.fromkeys((snapshot.tree, tree_of(git, snapshot.parents[0]))):
        paths = changed_paths(git, fork, tree)
        commits = unmarked_commits(git, head, {fork}, sorted(paths)) if paths else []
        for commit in commits[:_MOST_COMMITS]:
            if _holds(git, fork, commit, tree, paths) and not _holds(git, fork, f"{commit}^", tree, paths):
                return tree
    return None


def _holds(git: Git, fork: str, commit: str, work: str, paths: set[str]) -> bool:
    if not paths <= changed_paths(git, fork, commit):  # much cheaper than the merge
        return False
    merge = merge_trees(git, fork, commit, work)
    return not merge.conflicts and merge.tree == tree_of(git, commit)
