"""The branch that a session builds on, and the fork: the newest of its commits that the session has."""

from collections.abc import Iterable, Sequence

from harness.core.errors import InputError
from harness.git.merging import merge_commits
from harness.git.refs import current_branch, is_ancestor, merge_bases, resolve, set_refs
from harness.git.runner import Git
from harness.git.trees import internal_commit
from harness.project.repository import Repository
from harness.sessions.paths import ref_name
from harness.sessions.records import editing
from harness.sessions.schema import Base, Record


def find_base(repo: Repository, typed: str | None) -> Base:
    commit = resolve(repo.git, typed or "HEAD")
    if commit is None and resolve(repo.git, "HEAD") is None:
        raise InputError(
            "no_commit",
            "this repository has no commit yet, and a session starts from one",
            'make one: git add -A && git commit -m "Initial commit"',
        )
    if commit is None:
        from harness.worktrees.remote_base import find_remote_base

        return find_remote_base(repo.git, str(typed))
    if typed in (None, "HEAD", "@"):
        branch = current_branch(repo.git)
        return Base(ref=branch, commit=commit, tracks=branch and f"refs/heads/{branch}")
    if tip := resolve(repo.git, f"refs/heads/{typed}"):  # a tag of the same name must not win
        return Base(ref=typed, commit=tip, tracks=f"refs/heads/{typed}")
    tracks = repo.git.maybe("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", str(typed))
    return Base(ref=typed, commit=commit, tracks=tracks or None)


def current_base(repo: Repository, record: Record) -> Base:
    """Where the base is now. A session with no base branch follows the checkout, where it would land."""
    if not record.base.tracks:
        return find_base(repo, None)
    if tip := resolve(repo.git, record.base.tracks):
        return record.base.model_copy(update={"commit": tip})
    raise InputError(
        "unknown_base",
        f"{record.base.ref}, the base of session {record.id}, no longer exists",
        f"give it another: gz-ia session sync {record.id} --onto BRANCH",
    )


def set_base(repo: Repository, session: str, base: Base) -> None:
    set_refs(repo.git, {ref_name(session, "base"): base.commit})
    with editing(repo, session) as record:
        record.base = base


def fork_point(
    repo: Repository, record: Record, parents: Sequence[str], *also: str, known: str | None = None
) -> str:
    """`parents` are the session's HEAD and merge heads. Commits of `also` count as the base's too.

    So does each earlier fork, even if the base has dropped it since: what the human amended or reset away
    must not come back as the session's work. Nor must a parent's work, even if the agent rewrote its commit.
    `known` is the fork that a snapshot recorded.
    """
    git, start = repo.git, record.base.commit
    if list(parents) == [start]:
        return start
    tip = record.base.tracks and resolve(git, record.base.tracks)
    own = parents[0] if len(parents) == 1 else internal_commit(git, parents[0], *parents)
    current = {start, *also, *filter(None, [tip, known])}
    # `get --merge` puts the agent's commits on the base, but they remain the session's work.
    merged = [(x.snapshot.parents[0], x.fork) for x in record.landings if x.kind == "merge"]
    found = _below_own_commits(git, merge_bases(git, own, *current), merged)
    snapshots = [*(x.snapshot for x in record.checkpoints), *(x.snapshot for x in record.landings)]
    snapshots += filter(None, [record.reviewed])
    if earlier := {snapshot.fork for snapshot in snapshots} - current - set(found):
        dropped = set(merge_bases(git, own, *earlier, *found)) - set(found)
        found += _below_own_commits(git, dropped, [(x.parents[0], x.fork) for x in snapshots])
    given = known or start
    if given not in found and any(is_ancestor(git, work.commit, given) for work in record.inherited):
        found.append(given)
    return _newest(git, found) if found else start


def _below_own_commits(git: Git, commits: Iterable[str], histories: Sequence[tuple[str, str]]) -> list[str]:
    """Replace each of the session's own commits by its fork. Each history is a (HEAD, fork) pair."""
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
