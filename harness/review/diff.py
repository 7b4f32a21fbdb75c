"""A session's work as a diff. Reading all of it counts as the review."""

from collections.abc import Sequence
from contextlib import nullcontext

from harness.errors import HarnessError
from harness.git import trees
from harness.git.trees import FileChange
from harness.model import Model
from harness.review.measure import as_reviewed, review_origin
from harness.sessions.records import editing, load_present
from harness.sessions.repository import Repository
from harness.sessions.schema import Landing, Record, Snapshot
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
            warnings=captured.warnings,
        )
    if remember:
        mark_reviewed(repo, session, snapshot)
    return diff


def mark_reviewed(repo: Repository, session: str, snapshot: Snapshot) -> None:
    keep(repo, session, "reviewed", snapshot)
    with editing(repo, session) as record:
        record.reviewed = snapshot


def count_as_reviewed(repo: Repository, record: Record, landing: Landing) -> None:
    """A get's preview extends an earlier review, but only to the files that it brought."""
    snapshot = landing.snapshot
    if record.reviewed and landing.taken != snapshot.tree:
        seen = as_reviewed(repo, record.reviewed, snapshot)
        brought = {path: new for path, _, new in trees.changes(repo.git, landing.base, landing.taken)}
        tree = trees.edit_tree(repo.git, seen.tree, brought)
        conflicts = sorted({*record.reviewed.conflicts, *seen.conflicts} - set(brought))
        snapshot = snapshot.model_copy(
            update={"tree": tree, "raw": tree, "conflicts": conflicts, "ts": record.reviewed.ts}
        )
    if record.reviewed:
        mark_reviewed(repo, record.id, snapshot)


def _last_seen(repo: Repository, record: Record, current: Snapshot) -> str:
    last = record.landings[-1] if record.landings else None
    seen = record.reviewed or (last and last.snapshot.model_copy(update={"tree": last.taken}))
    if not seen:
        raise HarnessError(
            "not_reviewed",
            f"session {record.id} has not been reviewed yet",
            f"review all of it: gz-ia session diff {record.id}",
        )
    return as_reviewed(repo, seen, current).tree
