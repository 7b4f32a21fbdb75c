"""The two halves of `workflows.listing.describe_all`: asking git, and putting the answers together."""

from collections.abc import Sequence

from harness.errors import HarnessError
from harness.git.refs import resolve
from harness.sessions.repository import Repository
from harness.sessions.schema import Record
from harness.sessions.summary import Summary, summarise
from harness.workflows.listing import Session, view

Found = Summary | HarnessError | None


def measure_all(repo: Repository, records: Sequence[Record]) -> list[Found]:
    return [_measure(repo, record) for record in records]


def _measure(repo: Repository, record: Record) -> Found:
    if record.state in ("creating", "removed"):
        return None
    try:
        return summarise(repo, record, record.base.tracks and resolve(repo.git, record.base.tracks))
    except HarnessError as error:
        return error
    except FileNotFoundError:  # removed while we looked
        return None


def assemble(repo: Repository, records: Sequence[Record], found: Sequence[Found]) -> list[Session]:
    sessions = [view(repo, record, summary) for record, summary in zip(records, found, strict=True)]
    pairs = zip(sessions, found, strict=True)
    pending = [(s, set(f.paths)) for s, f in pairs if isinstance(f, Summary) and not s.landed]
    for session, paths in pending:
        session.overlaps = sorted(s.id for s, other in pending if s is not session and paths & other)
    return sessions
