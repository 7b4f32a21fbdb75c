"""Where a session's own work begins."""

from collections.abc import Sequence

from harness.git.merging import merge_commits
from harness.git.refs import is_ancestor, merge_bases, resolve
from harness.git.trees import internal_commit
from harness.sessions.repository import Repository
from harness.sessions.schema import Record


def fork_point(repo: Repository, record: Record, parents: Sequence[str], *also: str) -> str:
    """The newest commit that the session shares with its base, or with `also`.

    The recorded base commit counts even if its branch has since dropped it, so that what the human amended
    away does not come back as the session's work.
    """
    git, start = repo.git, record.base.commit
    if list(parents) == [start]:
        return start
    tip = record.base.tracks and resolve(git, record.base.tracks)
    own = parents[0] if len(parents) == 1 else internal_commit(git, parents[0], *parents)
    shared = merge_bases(git, own, start, *filter(None, (tip, *also)))
    fork, *others = dict.fromkeys(_before_merges(repo, record, commit) for commit in shared or [start])
    for other in others:
        if is_ancestor(git, fork, other):
            fork = other
        elif not is_ancestor(git, other, fork):
            fork = internal_commit(git, merge_commits(git, fork, other).tree, fork, other)
    return fork


def _before_merges(repo: Repository, record: Record, commit: str) -> str:
    """`get --merge` puts the agent's commits on the base branch, but they remain the session's work."""
    for landing in reversed(record.landings):
        if (
            landing.kind == "merge"
            and is_ancestor(repo.git, commit, landing.snapshot.parents[0])
            and not is_ancestor(repo.git, commit, landing.fork)
        ):
            return landing.fork
    return commit
