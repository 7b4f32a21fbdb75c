"""The default title and body of a pull request, and the issue that it closes."""

from contextlib import suppress

from harness.core.errors import InputError
from harness.core.text import one_line
from harness.git.runner import Git
from harness.github.models import RepositoryName
from harness.github.names import parse_repository, remote_repository
from harness.sessions.schema import Record


def default_title(record: Record) -> str:
    first_line = (record.task or "").strip().partition("\n")[0]
    return one_line(first_line) or record.id


def linked_issue(git: Git, record: Record, api_url: str) -> tuple[RepositoryName, int] | None:
    """In any other repository, the same number is another issue. A record that names none means origin."""
    with suppress(InputError):
        if record.issue and record.issue_repository:
            return parse_repository(record.issue_repository, api_url), record.issue
        if record.issue:
            return remote_repository(git, "origin", api_url), record.issue
    return None


def default_body(record: Record, issue: tuple[RepositoryName, int] | None, target: RepositoryName) -> str:
    closes = issue and f"Closes {'' if issue[0].same_as(target) else issue[0]}#{issue[1]}"
    return "\n\n".join(part.strip() for part in (record.last_message, closes) if part)
