"""The pull request that a session starts from, and that `session pr` then pushes to."""

from contextlib import suppress

from harness.core.errors import InputError
from harness.git.remotes import remote_names
from harness.git.runner import Git
from harness.github.client import blocking
from harness.github.errors import GitHubError
from harness.github.models import RepositoryName
from harness.github.names import parse_issue, remote_repository
from harness.github.pulls import PullDetails, PullSide, read_pull
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.sessions.schema import Base, PullOrigin
from harness.worktrees.pull_head import fetch_head
from harness.worktrees.shell import Progress


def fetch_pull(repo: Repository, typed: str, progress: Progress) -> tuple[PullOrigin, Base]:
    api_url = load_config(None).github.api_url
    try:
        name, number = parse_issue(typed, api_url)
    except InputError as error:
        if error.message.endswith("names no issue"):
            hint = "give --pr its number, OWNER/REPO#NUMBER or its URL"
            raise InputError(
                "invalid_input", error.message.replace("no issue", "no pull request"), hint
            ) from None
        raise
    found = blocking(read_pull(api_url, name, number)) if name else _by_number(repo.git, api_url, number)
    pull = PullOrigin(
        repository=str(found.target.repository),
        number=number,
        title=found.title,
        author=found.author,
        remote=remote_for(repo.git, api_url, found.target),
    )
    progress(
        f"fetching pull request #{number} of {pull.repository}" + ("" if found.open else ", which is closed")
    )
    return pull, Base(ref=f"pull/{number}", commit=fetch_head(repo.git, pull))


def _by_number(git: Git, api_url: str, number: int) -> PullDetails:
    """Origin's own, or else that of the `upstream` remote, as in a clone of a fork."""
    try:
        return blocking(read_pull(api_url, remote_repository(git, "origin", api_url), number))
    except GitHubError as error:
        if error.kind != "not_found" or not (upstream := _repository_of(git, "upstream", api_url)):
            raise
    return blocking(read_pull(api_url, upstream, number))


def remote_for(git: Git, api_url: str, side: PullSide) -> str:
    """The name of a remote for that repository, or else its URL, by the protocol that origin uses."""
    for remote in sorted(remote_names(git), key=lambda name: name != "origin"):
        if (name := _repository_of(git, remote, api_url)) and name.same_as(side.repository):
            return remote
    over_http = (git.maybe("config", "remote.origin.url") or "http").startswith("http")
    if url := (side.clone_url if over_http else side.ssh_url) or side.clone_url:
        return url
    raise InputError(
        "invalid_input", f"no remote leads to {side.repository}", "add one: git remote add NAME URL"
    )


def _repository_of(git: Git, remote: str, api_url: str) -> RepositoryName | None:
    with suppress(InputError):
        return remote_repository(git, remote, api_url)
    return None
