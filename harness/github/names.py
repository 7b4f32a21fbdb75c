"""Which repository or issue is meant: `owner/name`, a URL, or a remote of the checkout."""

import re
from urllib.parse import urlsplit

from harness.core.errors import HarnessError, InputError
from harness.core.secrets import without_credentials
from harness.git.runner import Git
from harness.github.models import Query, RepositoryName
from harness.project.repository import Repository, find_repository

_OWNER = r"(?P<owner>[a-z0-9][\w-]{0,99})"
_NOT_DOTS = r"(?!\.\.?(?:\.git)?(?:[/?#]|$))"  # they would climb out of the request's path
_NAME = rf"{_OWNER}/{_NOT_DOTS}(?P<name>[\w.-]{{1,100}}?)(?:\.git)?"
_HOST = r"(?:[^/\s]*@)?(?P<host>[\w.-]+)"
_FORMS = (
    rf"{_NAME}/?",
    rf"(?:https?|ssh|git|git\+ssh)://{_HOST}(?::[0-9]+)?/{_NAME}(?:[/?#]\S*)?",
    rf"{_HOST}:/?{_NAME}/?",  # as scp writes it
    rf"(?P<host>[\w-]+(?:\.[\w-]+)+)/{_NAME}(?:[/?#]\S*)?",  # as a browser shows it
)
_HOW = "write OWNER/REPO, or the repository's https or ssh URL"


def parse_repository(text: str, api_url: str) -> RepositoryName:
    matches = (re.fullmatch(form, text.strip(), re.ASCII | re.IGNORECASE) for form in _FORMS)
    if not (match := next(filter(None, matches), None)):
        raise InputError("invalid_input", f"{without_credentials(text)!r} names no GitHub repository", _HOW)
    host = match.groupdict().get("host")
    if host and not _is_served(host.lower(), urlsplit(api_url).hostname or ""):
        # The same name on the configured server would be somebody else's repository.
        raise InputError(
            "invalid_input",
            f"that repository is on {host}, but the GitHub API in use is {without_credentials(api_url)}",
            f"for GitHub Enterprise Server, set GITHUB_API_URL=https://{host}/api/v3",
            "if the host is only an alias, write OWNER/REPO",
        )
    return RepositoryName(owner=match["owner"], name=match["name"])


def parse_issue(text: str, api_url: str) -> tuple[RepositoryName | None, int]:
    """From `7`, `#7`, `owner/name#7`, or the address of an issue's page."""
    number = r"0*(?P<number>[1-9][0-9]{0,9})"
    forms = (
        rf"(?P<where>\S+/\S+/\S+?)/(?:issues|pull)/{number}(?:[/?#]\S*)?",
        rf"(?:(?P<where>\S*)#)?{number}",
    )
    if not (match := next(filter(None, (re.fullmatch(form, text.strip()) for form in forms)), None)):
        raise InputError(
            "invalid_input",
            f"{without_credentials(text)!r} names no issue",
            "give its number, OWNER/REPO#NUMBER or its URL; to list them: gz-ia github issues",
        )
    return parse_repository(match["where"], api_url) if match["where"] else None, int(match["number"])


def resolve_repository(query: Query, api_url: str, repo: Repository | None) -> RepositoryName:
    if query.repository is not None:
        return parse_repository(
            f"{query.owner}/{query.repository}" if query.owner else query.repository, api_url
        )
    if query.owner:
        raise InputError("invalid_input", "an owner was given, but no repository", "give both, or neither")
    try:
        git = (repo or find_repository()).git
    except HarnessError as error:
        raise InputError("invalid_input", f"no repository was named, and {error.message}", _HOW) from error
    return remote_repository(git, "origin", api_url)


def remote_repository(git: Git, remote: str, api_url: str) -> RepositoryName:
    """`url.*.insteadOf` may expand a shorthand or lead to a mirror, so both spellings of the URL count."""
    spellings = (git.maybe("remote", "get-url", "--", remote), git.maybe("config", f"remote.{remote}.url"))
    problem = InputError(
        "invalid_input", f"there is no remote named {remote}", f"git remote add {remote} URL"
    )
    for url in filter(None, spellings):
        try:
            if ":" in url:  # or else it is a path, however much it looks like owner/name
                return parse_repository(url, api_url)
            problem = InputError("invalid_input", f"the remote {remote} is a local folder, {url}", _HOW)
        except InputError as error:
            problem = InputError("invalid_input", f"the remote {remote}: {error.message}", *error.hints)
    raise problem


def _is_served(host: str, api_host: str) -> bool:
    if "." not in host or host == api_host:  # a name with no dot is an alias from ~/.ssh/config
        return True
    local_proxy = api_host in ("localhost", "127.0.0.1", "::1")
    site = "github.com" if local_proxy else api_host.removeprefix("api.")
    return bool(re.fullmatch(rf"((www|ssh)\.)?{re.escape(site)}(-[\w-]+)?", host))
