"""How one session's files differ from another's. Looking at this is never a review."""

from harness.project.repository import Repository
from harness.review.diff import Diff, DiffFormat, compare_trees
from harness.sessions.records import load, load_present
from harness.sessions.schema import Record, Snapshot
from harness.worktrees.snapshots import scratch_objects, take_snapshot


def diff_against(repo: Repository, session: str, other: str, format: DiffFormat) -> Diff:
    """The patch turns the files of `other` into those of `session`. Either may have been removed."""
    record, rival = load(repo, session), load(repo, other)
    with scratch_objects(repo) as repo:
        old, new = _files(repo, rival), _files(repo, record)
        diff = compare_trees(repo, record, old.tree, new.tree, format)
    if old.fork != new.fork:
        diff.warnings.append(
            f"{session} and {other} build on different commits, and that difference shows too"
        )
    return diff


def _files(repo: Repository, record: Record) -> Snapshot:
    return record.removal.snapshot if record.removal else take_snapshot(repo, load_present(repo, record.id))
