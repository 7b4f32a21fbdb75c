"""A pull request: what GitHub already has, and opening one."""

from contextlib import suppress
from typing import Any

from harness.github.client import connect
from harness.github.errors import GitHubError, Operation
from harness.github.models import RepositoryName
from harness.github.writes import Journal, acting_account, send_once
from harness.model import Model
from harness.sessions.repository import Repository
from harness.text import one_line


class PullRequest(Model):
    api_url: str
    repository: RepositoryName
    source_owner: str
    """Who owns the repository that the branch is pushed to."""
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
        return self.source_owner.lower() != self.repository.owner.lower()

    @property
    def head(self) -> str:
        return f"{self.source_owner}:{self.branch}" if self.from_fork else self.branch

    def journal(self, action: str, session: tuple[Repository, str], **more: Any) -> Journal:
        facts = {
            "repository": str(self.repository),
            "head": self.head,
            "base": self.base,
            "account": self.account,
        }
        return Journal({"action": action, **facts, **more}, session)


async def look_up(
    request: PullRequest, *, issue: tuple[RepositoryName, int] | None, pushed_before: bool
) -> PullRequest:
    """Fill in the account, the default base, the issue's title, and a pull request that is open already."""
    found, path = request.model_copy(), f"repos/{request.repository}"
    async with connect(request.api_url, request.operation, write=True) as client:
        found.account = await acting_account(client)
        if pushed_before:
            head = f"{request.source_owner}:{request.branch}"
            existing, _ = await client.collect(f"{path}/pulls", _identity, 1, head=head, state="open")
            if existing:
                found = found.model_copy(update=existing[0])
        if not found.base:
            found.base = await client.get(path, lambda repository: str(repository["default_branch"]))
        if issue and not found.url:
            with suppress(GitHubError):  # the task's first line will do
                found.title = await client.get(
                    "repos/{}/issues/{}".format(*issue), lambda item: one_line(item["title"], 256)
                )
    return found


async def create(request: PullRequest, session: tuple[Repository, str]) -> PullRequest:
    content = request.model_dump(include={"title", "body", "base", "draft"}) | {"head": request.head}
    journal = request.journal("pull_request", session, title=request.title, body=request.body)
    async with connect(request.api_url, request.operation, write=True) as client:
        created = await send_once(client, f"repos/{request.repository}/pulls", content, journal)
    return request.model_copy(update={"number": created.get("number"), "url": created.get("html_url")})


def _identity(item: dict[str, Any]) -> dict[str, Any]:
    base = {"base": item["base"]["ref"]} if "base" in item else {}
    return {"number": int(item["number"]), "url": str(item["html_url"]), **base}
