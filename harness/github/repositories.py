"""What GitHub says of a repository, which a remote's URL cannot."""

from typing import Any

from harness.core.model import Model
from harness.github.client import GitHubClient
from harness.github.errors import GitHubError
from harness.github.models import RepositoryName
from harness.github.names import parse_repository


class RepositoryInfo(Model):
    name: RepositoryName
    """Its present name, after any rename or transfer."""
    parent: RepositoryName | None = None
    """What it is a fork of."""
    has_issues: bool = True


async def describe(client: GitHubClient, name: RepositoryName) -> RepositoryInfo:
    """A token may be unable to see a fork that git can push to. The name is then all that we know."""

    def read(body: Any) -> RepositoryInfo:
        if "full_name" not in body and "parent" not in body:
            return RepositoryInfo(name=name)
        parent = body.get("parent")
        return RepositoryInfo(
            name=parse_repository(body.get("full_name", str(name)), ""),
            parent=parse_repository(parent["full_name"], "") if parent else None,
            has_issues=body.get("has_issues", True),
        )

    try:
        return await client.get(f"repos/{name}", read)
    except GitHubError as error:
        if error.kind not in ("not_found", "auth"):
            raise
        return RepositoryInfo(name=name)
