"""`get --rm`: land sessions, then remove them."""

from collections.abc import Sequence

from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.review.get import GetResult
from harness.sessions.records import load
from harness.workflows.remove import remove_sessions


def not_yet_removed(repo: Repository, sessions: Sequence[str]) -> list[str]:
    """Leave out those that an earlier `get --rm` dealt with, so that repeating it is safe."""
    records = (load(repo, session) for session in sessions)
    return [r.id for r in records if not (r.state == "removed" and r.removal and r.removal.all_got)]


def remove_landed(repo: Repository, result: GetResult) -> None:
    """The work has landed whatever happens here, so a session that must stay is only a warning."""
    for got in result.results:
        try:
            remove_sessions(repo, [got.session])
            result.removed.append(got.session)
        except HarnessError as error:
            result.warnings.append(f"{got.session} was not removed: {error.message}")
