"""The fork: the newest commit in a session's history that came from its base."""

from collections.abc import Iterable, Sequence

from harness.git.merging import merge_commits
from harness.git.refs import is_ancestor, merge_bases, resolve
from harness.git.runner import Git
from harness.git.trees import internal_commit
from harness.project.repository import Repository
from harness.sessions.schema import Record


def fork_point(repo: Repository, record: Record, parents: Sequence[str], *also: str) -> str:
    """`parents` are the session's HEAD and merge heads. Commits of `also` count as the base's too.

    So does each earlier fork, even if the base has dropped it since: what the human amended or reset away
    must not come back as the session's work.
    """
    git, start = repo.git, record.base.commit
    if list(parents) == [start]:
        return start
    tip = record.base.tracks and resolve(git, record.base.tracks)
    own = parents[0] if len(parents) == 1 else internal_commit(git, parents[0], *parents)
    current = {start, *also, *([tip] if tip else [])}
    # `get --merge` puts the agent's commits on the base, but they remain the session's work.
    merged = [(x.snapshot.parents[0], x.fork) for x in record.landings if x.kind == "merge"]
    found = _below_own_commits(git, merge_bases(git, own, *current), merged)
    snapshots = [*(x.snapshot for x in record.checkpoints), *(x.snapshot for x in record.landings)]
    snapshots += filter(None, [record.reviewed])
    if earlier := {snapshot.fork for snapshot in snapshots} - current - set(found):
        dropped = set(merge_bases(git, own, *earlier, *found)) - set(found)
        found += _below_own_commits(git, dropped, [(x.parents[0], x.fork) for x in snapshots])
    return _newest(git, found) if found else start


def _below_own_commits(git: Git, commits: Iterable[str], histories: Sequence[tuple[str, str]]) -> list[str]:
    """Replace each of the session's own commits by the fork beneath it. A history is a HEAD and its fork."""
    found = list(commits)
    for head, fork in dict.fromkeys(reversed(histories)):
        found = [
            below
            for commit in found
            for below in (merge_bases(git, commit, fork) if is_ancestor(git, commit, head) else [commit])
        ]
    return found


def _newest(git: Git, commits: Sequence[str]) -> str:
    """The one that contains the others, or else a merge of them."""
    fork, *others = dict.fromkeys(commits)
    for other in others:
        if is_ancestor(git, fork, other):
            fork = other
        elif not is_ancestor(git, other, fork):
            fork = internal_commit(git, merge_commits(git, fork, other).tree, fork, other)
    return fork
