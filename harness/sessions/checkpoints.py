"""Snapshots that a session can be rewound to."""

from harness.core.files import locked
from harness.project.repository import Repository
from harness.sessions.log import log_event
from harness.sessions.records import editing, load
from harness.sessions.schema import Checkpoint, Snapshot
from harness.sessions.snapshots import capture, keep


def add_checkpoint(
    repo: Repository, session: str, reason: str, snapshot: Snapshot | None = None
) -> Checkpoint | None:
    """Returns None if nothing has changed since the last one."""
    with locked(repo.private(session) / "checkpoints.lock"):
        record = load(repo, session)
        snapshot = snapshot or capture(repo, record).snapshot
        last = record.checkpoints[-1] if record.checkpoints else None
        if last and snapshot.same_as(last.snapshot):
            return None
        checkpoint = Checkpoint(n=last.n + 1 if last else 1, reason=reason, snapshot=snapshot)
        keep(repo, session, f"checkpoints/{checkpoint.n}", snapshot)
        with editing(repo, session) as record:
            record.checkpoints.append(checkpoint)
    log_event(repo, session, "checkpoint", n=checkpoint.n, snapshot=snapshot.tree, reason=reason)
    return checkpoint
