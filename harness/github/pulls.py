"""A pull request: what GitHub already has, and opening one."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from harness.core.model import Model
from harness.core.text import one_line
from harness.github.client import GitHubClient, connect
from harness.github.errors import GitHubError, Operation
from harness.github.models import MAX_LIMIT, RepositoryName
from harness.github.names import parse_repository
from harness.github.repositories import describe
from harness.github.writes import WriteLog, acting_account, send_once
from harness.project.repository import Repository


class PullRequest(Model):
    api_url: str
    repository: RepositoryName
    source: RepositoryName
    """The repository that the branch is pushed to."""
    branch: str
    base: str | None
    title: str = ""
    body: str = ""
    draft: bool = False
    account: str | None = None
    number: int | None = None
    url: str | None = None
    """Set once it exists."""

    @property
    def operation(self) -> Operation:
        return Operation("open a pull request in", str(self.repository))

    @property
    def from_fork(self) -> bool:
        return not self.source.same_as(self.repository)

    @property
    def head(self) -> str:
        return f"{self.source.owner}:{self.branch}" if self.from_fork else self.branch

    def journal(self, action: str, session: tuple[Repository, str], **more: Any) -> WriteLog:
        facts = {
            "repository": str(self.repository),
            "head": self.head,
            "base": self.base,
            "account": self.account,
        }
        return WriteLog({"action": action, **facts, **more}, session)


class ExistingPullRequest(Model):
    """A pull request that GitHub has for a branch."""

    number: int
    url: str
    branch: str
    base: str | None
    open: bool
    commit: str | None
    merged_at: datetime | None
    merge_commit: str | None


class LookupResult(Model):
    request: PullRequest
    closed: list[ExistingPullRequest]
    """Merged or not, newest first."""
    parent: RepositoryName | None
    """What the repository is a fork of."""


class PullSide(Model):
    repository: RepositoryName
    branch: str
    clone_url: str | None
    ssh_url: str | None


class PullDetails(Model):
    url: str
    title: str
    author: str
    open: bool
    target: PullSide
    source: PullSide | None
    """None if its fork was deleted."""
    maintainers_may_push: bool


async def read_pull(api_url: str, name: RepositoryName, number: int, *, write: bool = False) -> PullDetails:
    """With `write`, by the token that `session pr` needs anyway. Only the human comes here."""

    def side(item: dict[str, Any]) -> PullSide:
        found = item.get("repo") or {}
        return PullSide(
            repository=parse_repository(found.get("full_name", str(name)), ""),
            branch=item["ref"],
            clone_url=found.get("clone_url"),
            ssh_url=found.get("ssh_url"),
        )

    def read(item: dict[str, Any]) -> PullDetails:
        return PullDetails(
            url=item["html_url"],
            title=one_line(item.get("title") or "", 256),
            author=one_line((item.get("user") or {}).get("login") or "an unknown author"),
            open=item.get("state") != "closed",
            target=side(item["base"]),
            source=side(item["head"]) if item["head"].get("repo") else None,
            maintainers_may_push=item.get("maintainer_can_modify", True),
        )

    operation = Operation(f"read pull request #{number} of", str(name))
    async with connect(api_url, operation, write=write, human=True) as client:
        return await client.get(f"repos/{name}/pulls/{number}", read)


async def look_up(
    request: PullRequest, *, issue: tuple[RepositoryName, int] | None, pushed_as: Iterable[str]
) -> LookupResult:
    """Fill in the account, present names, the default base, the issue's title and an open pull request."""
    async with connect(request.api_url, request.operation, write=True) as client:
        found = request.model_copy(update={"account": await acting_account(client)})
        target = await describe(client, request.repository)
        found.repository = target.name
        found.source = (await describe(client, request.source) if request.from_fork else target).name
        earlier = [pull for branch in pushed_as for pull in await _made_from(client, found, branch)]
        if current := next((pull for pull in earlier if pull.open and pull.branch == found.branch), None):
            found.number, found.url, found.base = current.number, current.url, current.base or found.base
        if not found.base:
            found.base = await client.get(f"repos/{target.name}", lambda body: str(body["default_branch"]))
        if issue and not found.url:
            with suppress(GitHubError):  # the task's first line will do
                found.title = await client.get(
                    "repos/{}/issues/{}".format(*issue), lambda item: one_line(item["title"], 256)
                )
    closed = sorted((pull for pull in earlier if not pull.open), key=lambda pull: -pull.number)
    return LookupResult(request=found, closed=closed, parent=target.parent)


async def create(request: PullRequest, session: tuple[Repository, str]) -> PullRequest:
    content = request.model_dump(include={"title", "body", "base", "draft"}) | {"head": request.head}
    if request.from_fork and request.source.owner.lower() == request.repository.owner.lower():
        content["head_repo"] = str(request.source)  # the owner in `head` cannot tell the two apart
    journal = request.journal("pull_request", session, title=request.title, body=request.body)
    async with connect(request.api_url, request.operation, write=True) as client:
        created = await send_once(client, f"repos/{request.repository}/pulls", content, journal)
    return request.model_copy(update={"number": created.get("number"), "url": created.get("html_url")})


async def _made_from(client: GitHubClient, request: PullRequest, branch: str) -> list[ExistingPullRequest]:
    def read(item: dict[str, Any]) -> ExistingPullRequest | None:
        head = item.get("head") or {}
        if not request.source.same_as((head.get("repo") or {}).get("full_name", request.source)):
            return None  # from another repository of the same owner
        return ExistingPullRequest(
            number=item["number"],
            url=item["html_url"],
            branch=branch,
            base=(item.get("base") or {}).get("ref"),
            open=item.get("state") != "closed",
            commit=head.get("sha"),
            merged_at=item.get("merged_at"),
            merge_commit=item.get("merge_commit_sha"),
        )

    query: dict[str, Any] = {
        "head": f"{request.source.owner}:{branch}",
        "state": "all",
        "per_page": MAX_LIMIT,
    }
    return (await client.collect(f"repos/{request.repository}/pulls", read, MAX_LIMIT, **query))[0]
