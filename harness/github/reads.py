"""Use cases that read from GitHub. They return our own small models, whoever asks."""

from typing import Any

from harness.core.outside_messages import ISSUE_DELETED, says
from harness.github.client import connect
from harness.github.dates import time_window
from harness.github.errors import GitHubError, Operation
from harness.github.models import (
    MAX_LIMIT,
    Commit,
    CommitList,
    CommitQuery,
    Issue,
    IssueList,
    IssueQuery,
    Query,
    RepositoryName,
)
from harness.github.names import resolve_repository
from harness.github.repositories import describe
from harness.project.config import load_config
from harness.project.repository import Repository


def locate(query: Query, repo: Repository | None) -> tuple[str, RepositoryName]:
    """The API's address, which only the user can set, and the repository that is meant."""
    api_url = load_config(None).github.api_url
    with query.operation.checking_input():
        return api_url, resolve_repository(query, api_url, repo)


async def list_open_issues(
    query: IssueQuery, repo: Repository | None = None, *, human: bool = False
) -> IssueList:
    api_url, name = locate(query, repo)
    async with connect(api_url, Operation(query.purpose, str(name)), human=human) as client:
        # Full pages, since any number of the items may be pull requests and requests are rationed.
        issues, truncated = await client.collect(
            f"repos/{name}/issues", _unless_pull_request, query.limit, state="open", per_page=MAX_LIMIT
        )
    return IssueList(repository=name, issues=issues, truncated=truncated)


async def list_commits(
    query: CommitQuery, repo: Repository | None = None, *, human: bool = False
) -> CommitList:
    with query.operation.checking_input():
        window = time_window(query.since, query.until, query.last)
    api_url, name = locate(query, repo)
    async with connect(api_url, Operation(query.purpose, str(name)), human=human) as client:
        try:
            commits, truncated = await client.collect(
                f"repos/{name}/commits",
                _commit,
                query.limit,
                per_page=min(query.limit + 1, MAX_LIMIT),
                **window,
            )
        except GitHubError as error:
            if error.details.get("status") != 409:  # an empty repository
                raise
            commits, truncated = [], False
    return CommitList(repository=name, commits=commits, truncated=truncated)


async def read_issue(api_url: str, name: RepositoryName, number: int) -> tuple[Issue, str]:
    """An issue and its text. Only the human makes sessions, so only they come here."""
    async with connect(api_url, Operation(f"read issue #{number} of", str(name)), human=True) as client:
        issue, body = await client.get(
            f"repos/{name}/issues/{number}", lambda item: (_unless_pull_request(item), item.get("body"))
        )
    if not issue:
        raise client.operation.error(
            "invalid_input", "it is a pull request", "list the issues: gz-ia github issues"
        )
    return issue, str(body or "")


async def find_issue(
    api_url: str, origin: RepositoryName, upstream: RepositoryName | None, number: int
) -> tuple[RepositoryName, Issue, str]:
    """The issue that a bare number means: origin's own, or else, in a fork, that of the upstream."""
    try:
        return origin, *await read_issue(api_url, origin, number)
    except GitHubError as error:
        if error.kind not in ("not_found", "invalid_input"):
            raise
        async with connect(api_url, Operation(f"read issue #{number} of", str(origin)), human=True) as client:
            facts = await describe(client, origin)
        status = error.details.get("status")
        # A private origin is a 404 too, and then the upstream's issue would be the wrong one.
        lacks_it = not facts.has_issues or (status == 404 and facts.parent)
        switched_off = status == 410 and not says(error.details["cause"], ISSUE_DELETED)
        if not (lacks_it or switched_off) or not (other := upstream or facts.parent):
            raise
    return other, *await read_issue(api_url, other, number)


def _unless_pull_request(item: dict[str, Any]) -> Issue | None:
    if "pull_request" in item:
        return None
    return Issue(
        number=item["number"],
        title=item["title"],
        url=item["html_url"],
        author=(item.get("user") or {}).get("login"),
        labels=[label if isinstance(label, str) else label["name"] for label in item.get("labels") or ()],
        created=item.get("created_at"),
    )


def _commit(item: dict[str, Any]) -> Commit:
    author, committer = (item["commit"].get(role) or {} for role in ("author", "committer"))
    return Commit(
        sha=item["sha"],
        message=item["commit"]["message"],
        author=author.get("name") or (item.get("author") or {}).get("login"),
        date=author.get("date") or committer.get("date"),
        committed=committer.get("date"),
        url=item["html_url"],
    )
