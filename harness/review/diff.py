"""A session's work as a diff. Reading all of it counts as the review."""

from collections.abc import Sequence
from contextlib import nullcontext

from harness.errors import HarnessError
from harness.git import trees
from harness.git.trees import FileChange
from harness.model import Model
from harness.review.measure import review_origin, reviewed_tree
from harness.sessions.records import editing, load_present
from harness.sessions.repository import Repository
from harness.sessions.schema import Record, Snapshot
from harness.sessions.snapshots import capture, keep, scratch_objects


class Diff(Model):
    snapshot: str
    files: list[FileChange]
    patch: str | None
    warnings: list[str]


def diff_session(
    repo: Repository,
    session: str,
    *,
    paths: Sequence[str] = (),
    patch: bool = True,
    binary: bool = False,
    since_review: bool = False,
    remember: bool = False,
) -> Diff:
    """With `remember`, a whole patch that the human asked for becomes the reviewed snapshot."""
    record = load_present(repo, session)
    remember = remember and patch and not paths and not repo.calling_agent
    with nullcontext(repo) if remember else scratch_objects(repo) as repo:
        captured = capture(repo, record)
        snapshot = captured.whole(session)
        old = _last_seen(repo, record, snapshot) if since_review else review_origin(repo, record, snapshot)
        diff = Diff(
            snapshot=snapshot.tree,
            files=trees.changed_files(repo.git, old, snapshot.tree, paths),
            patch=trees.patch(repo.git, old, snapshot.tree, paths, binary=binary) if patch else None,
            warnings=captured.warnings + [f"{path} has an unresolved conflict" for path in captured.unmerged],
        )
    if remember:
        mark_reviewed(repo, session, snapshot)
    return diff


def mark_reviewed(repo: Repository, session: str, snapshot: Snapshot) -> None:
    keep(repo, session, "reviewed", snapshot)
    with editing(repo, session) as record:
        record.reviewed = snapshot


def _last_seen(repo: Repository, record: Record, current: Snapshot) -> str:
    seen = record.reviewed or (record.landings[-1].snapshot if record.landings else None)
    if seen is None:
        raise HarnessError(
            "not_reviewed",
            f"session {record.id} has not been reviewed yet",
            f"review all of it: gz-ia session diff {record.id}",
        )
    return reviewed_tree(repo, seen, current)
