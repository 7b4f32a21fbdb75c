"""Hide warnings that the human has read. The log keeps a leak, and `get` still names it."""

from collections.abc import Sequence
from contextlib import suppress

from harness.core.errors import HarnessError, InputError
from harness.project.repository import Repository
from harness.review.read import read_session
from harness.sessions.records import editing, load
from harness.workflows.listing import measure_all, view


def dismissible(repo: Repository, session: str) -> list[str]:
    """The warnings that `show` and `read` give now. An error is not one: it goes when it is mended."""
    record = load(repo, session)
    (summary,) = measure_all(repo, [record])
    found = view(repo, record, None if isinstance(summary, HarnessError) else summary).warnings
    with suppress(HarnessError):
        found += read_session(repo, session).warnings
    return list(dict.fromkeys(found))


def dismiss(repo: Repository, session: str, texts: Sequence[str] = ()) -> list[str]:
    """Those that contain one of `texts`, or all. Returns the ones that were shown until now."""
    repo.require_human("dismiss a warning")
    shown = dismissible(repo, session)
    with editing(repo, session) as record:
        for text in texts:
            if not (text.strip() and any(text in warning for warning in (*shown, *record.dismissed))):
                hint = f"see its warnings: gz-ia session show {session}"
                raise InputError("not_found", f"no warning of session {session} says {text!r}", hint)
        chosen = [warning for warning in shown if not texts or any(text in warning for text in texts)]
        record.dismissed = list(dict.fromkeys([*record.dismissed, *chosen]))
    return chosen


def show_again(repo: Repository, session: str) -> list[str]:
    repo.require_human("bring back a warning")
    with editing(repo, session) as record:
        dismissed, record.dismissed = record.dismissed, []
    return dismissed
