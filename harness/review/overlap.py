"""Find sessions that are changing the same files, before either of them lands."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import PurePosixPath
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.core.model import Model
from harness.core.threads import side_by_side
from harness.git.merging import Merge, merger
from harness.git.refs import resolve
from harness.git.trees import changed_paths
from harness.project.repository import Repository
from harness.review.baseline import landing_baseline
from harness.sessions.records import load_all
from harness.sessions.schema import Record
from harness.worktrees.inherited import are_stacked
from harness.worktrees.snapshots import capture, scratch_objects


class Pair(Model):
    sessions: list[str]
    files: list[str]
    conflicts: list[str]


class Overlap(Model):
    pairs: list[Pair]
    warnings: list[str]


class _Work(NamedTuple):
    session: str
    head: str
    baseline: str
    tree: str
    paths: set[str]
    paths_and_folders: set[str]
    """The paths, and the folders above them."""


def find_overlap(repo: Repository, sessions: Sequence[str]) -> Overlap:
    """Compares the work that has not landed yet, committed or not."""
    records, problems = load_all(repo, sessions)
    head = resolve(repo.git, "HEAD")
    with scratch_objects(repo) as repo:
        works = []
        for record in sorted(records, key=lambda record: record.id):
            try:
                if record.has_worktree:
                    works.append(_pending(repo, record, head or record.base.commit))
            except HarnessError as error:
                problems[record.id] = error
        parents = {record.id: record.parent for record in load_all(repo)[0]}
        apart = [(a, b) for a, b in combinations(works, 2) if not are_stacked(parents, a.session, b.session)]
        merge = merger(repo.git)
        pairs = [pair for pair in side_by_side(lambda two: _compare(merge, *two), apart) if pair]
    return Overlap(pairs=pairs, warnings=[error.message for error in problems.values()])


def _pending(repo: Repository, record: Record, head: str) -> _Work:
    snapshot = capture(repo, record).snapshot
    baseline = landing_baseline(repo, record, snapshot, head).tree
    paths = changed_paths(repo.git, baseline, snapshot.tree)
    return _Work(
        record.id,
        head,
        baseline,
        snapshot.tree,
        paths,
        paths | {str(up) for path in paths for up in PurePosixPath(path).parents},
    )


def _compare(merge: Callable[[str, str, str], Merge], a: _Work, b: _Work) -> Pair | None:
    # The same file, or a file where the other has a folder.
    shared = {path for x, y in ((a, b), (b, a)) for path in x.paths & y.paths_and_folders}
    if not shared:
        return None
    if a.baseline == b.baseline:
        conflicts = set(merge(a.baseline, a.tree, b.tree).conflicts)
    else:  # they began at different commits, so land one and then the other
        first = merge(a.baseline, a.head, a.tree).tree
        conflicts = set(merge(b.baseline, first, b.tree).conflicts) & shared
    return Pair(sessions=[a.session, b.session], files=sorted(shared), conflicts=sorted(conflicts))
