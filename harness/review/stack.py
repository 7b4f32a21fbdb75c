"""Stacks: give a session its parent's work, and keep it from landing before that does."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.core.errors import HarnessError, listing
from harness.core.text import one_line
from harness.git.merging import merge_trees
from harness.git.trees import internal_commit, tree_of
from harness.project.repository import Repository
from harness.review.baseline import landing_baseline
from harness.review.pending import pending_at
from harness.review.preconditions import require_resolved
from harness.review.receipts import arrived_files
from harness.sessions.records import load_present
from harness.sessions.schema import Inherited, Record, Snapshot
from harness.worktrees.inherited import ancestors, inherited_beneath, lacking_files
from harness.worktrees.snapshots import capture

_MESSAGE = """The work of session {id}

{task}

Build on this commit. It is no part of your own work."""


class Stacked(NamedTuple):
    """A commit for a child to build on, and what it holds beyond the base."""

    commit: str
    inherited: list[Inherited]
    human_edits: list[str]
    warnings: list[str]


def start_from(repo: Repository, parent: Record) -> Stacked:
    """Exactly the parent's files."""
    snapshot, warnings = _work(repo, parent)
    return _as_it_is(repo, parent, snapshot, ())._replace(warnings=warnings)


def stack_on(repo: Repository, child: Record, tip: str) -> Stacked:
    """For a sync: what the base's `tip` would be after a get of each ancestor."""
    git, stack = repo.git, Stacked(tip, [], [], [])
    for parent in ancestors(repo, child):
        if _given_up(parent, _got_files(repo, parent, tip)):
            continue
        snapshot, warnings = _work(repo, parent)
        baseline = landing_baseline(repo, parent, snapshot, stack.commit)
        merge = merge_trees(git, baseline.tree, stack.commit, snapshot.tree)
        if merge.conflicts:
            warnings.append(
                f"session {parent.id} conflicts with what it builds on, so only its own files were brought; "
                f"to resolve that: gz-ia session sync {parent.id}"
            )
            stack = _as_it_is(repo, parent, snapshot, child.inherited)._replace(warnings=stack.warnings)
        else:
            stack = _with_work(repo, stack, parent, merge.tree, snapshot, child.inherited)
        stack.warnings.extend(warnings)
    return stack


def _work(repo: Repository, parent: Record) -> tuple[Snapshot, list[str]]:
    if parent.awaits_consent:
        raise HarnessError(
            "confirmation_required",
            f"session {parent.id} holds a pull request that you have not trusted, so nothing may build on it",
            f"to trust it: gz-ia session trust {parent.id}",
        )
    if parent.removal:
        return parent.removal.snapshot, []
    captured = capture(repo, load_present(repo, parent.id))
    require_resolved(repo, parent, captured)
    return captured.whole(parent.id), [f"{parent.id}: {warning}" for warning in captured.warnings]


def _as_it_is(repo: Repository, parent: Record, snapshot: Snapshot, known: Sequence[Inherited]) -> Stacked:
    beneath = Stacked(snapshot.fork, parent.inherited, parent.human_edits, [])
    return _with_work(repo, beneath, parent, snapshot.tree, snapshot, known)


def _with_work(
    repo: Repository, stack: Stacked, parent: Record, tree: str, read: Snapshot, known: Sequence[Inherited]
) -> Stacked:
    """A `known` commit is used again, so that a sync with nothing new changes nothing."""
    if tree == tree_of(repo.git, stack.commit):
        return stack
    work = next((x for x in known if (x.session, x.on, x.tree) == (parent.id, stack.commit, tree)), None)
    if not work:
        message = _MESSAGE.format(id=parent.id, task=one_line(parent.task or "It has no task.", 200))
        commit = internal_commit(repo.git, tree, stack.commit, message=message)
        work = Inherited(session=parent.id, commit=commit, on=stack.commit, tree=tree, ts=read.ts)
    work = work.model_copy(update={"source": read.tree})
    return stack._replace(commit=work.commit, inherited=[*stack.inherited, work])


def parents_first(repo: Repository, records: Sequence[Record]) -> list[Record]:
    ids = {record.id for record in records}
    return sorted(records, key=lambda record: sum(parent.id in ids for parent in ancestors(repo, record)))


def unlanded_parents(repo: Repository, child: Record, head: str) -> list[Record]:
    """The ancestors that still have to land some of what the child builds on."""
    latest = {work.session: work for work in child.inherited}
    return [p for p in ancestors(repo, child) if p.id in latest and _is_owed(repo, p, latest[p.id], head)]


def _is_owed(repo: Repository, parent: Record, work: Inherited, head: str) -> bool:
    absent, different = lacking_files(repo.git, work, head)
    if not absent and not different:
        return False
    got = _got_files(repo, parent, head)
    if _given_up(parent, got):
        return False
    snapshot = parent.removal.snapshot if parent.removal else capture(repo, parent).snapshot
    pending = set(pending_at(repo, parent, snapshot, head).paths)
    # A file that was got since the child took it has landed, in whatever form it had by then.
    settled = {path for path, ts in got.items() if ts >= work.ts}
    return bool(pending & (absent | different) - settled if got else pending)


def _got_files(repo: Repository, record: Record, head: str) -> dict[str, str]:
    """Each file that a get brought into the history of `head`, with the time of its latest snapshot."""
    return {
        path: landing.snapshot.ts
        for number, landing in enumerate(record.landings, 1)
        if not landing.undone
        for path in arrived_files(repo, record.landings[:number], head)
    }


def _given_up(parent: Record, got: Collection[str]) -> bool:
    """The human got a part of it, and removed the rest by force."""
    return bool(got and parent.removal and not parent.removal.all_got)


def require_parents_landed(repo: Repository, child: Record, head: str, along: Collection[str] = ()) -> None:
    """`along` are the sessions that land before it, in the same get."""
    owed = unlanded_parents(repo, child, head)
    if not (missing := [parent for parent in owed if parent.id not in along]):
        return
    sessions = [*(parent.id for parent in owed), child.id]
    raise HarnessError(
        "parent_not_landed",
        f"session {child.id} builds on work of {' and '.join(p.id for p in missing)} that has not landed; "
        "nothing was changed",
        *(f"{p.id} was removed; bring it back: gz-ia session restore {p.id}" for p in missing if p.removal),
        f"land them together: gz-ia session get {' '.join(sessions)}",
        f"or take that work out of {child.id}: gz-ia session sync {child.id} --onto {_branch(child)}",
        sessions=sessions,
    )


def _branch(record: Record) -> str:
    return record.base.ref or "HEAD"


def left_out_warnings(repo: Repository, child: Record, fork: str, tree: str) -> list[str]:
    """Name the inherited work that `tree` goes without."""
    return [
        listing(f"it was built on work of session {work.session} that is left out:", sorted(absent))
        for work in inherited_beneath(repo.git, child, fork)
        if (absent := lacking_files(repo.git, work, tree)[0])
    ]
