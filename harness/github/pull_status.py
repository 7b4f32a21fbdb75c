"""What has become of a pull request: its state, its checks and its comments."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from harness.core.model import Model
from harness.core.text import one_line
from harness.github.client import GitHubClient, connect
from harness.github.errors import GitHubError, Operation
from harness.github.models import MAX_LIMIT, Limit, Query, RepositoryName
from harness.github.tokens import read_token, write_token
from harness.sessions.schema import PullState

_MOST_READ = 500  # of each kind, since GitHub lists most of them oldest first
_LONGEST_TEXT = 4_000
_MOST_ANNOTATED, _MOST_ANNOTATIONS = 5, 10

T = TypeVar("T")
Outcome = Literal["failed", "pending", "passed"]
_ORDER = ("failed", "pending", "passed")


class StatusQuery(Query):
    purpose = "read a pull request of"

    limit: Limit = MAX_LIMIT


class Check(Model):
    name: str
    state: Outcome
    text: str
    url: str | None
    id: int | None = None
    """Set if it has annotations to fetch."""


class Comment(Model):
    kind: Literal["review", "line", "comment"]
    author: str | None
    association: str | None
    """What GitHub says the author is to the repository, such as `member` or `none`."""
    verdict: str | None
    """Of a review: `approved`, `changes_requested` or `commented`."""
    path: str | None
    line: int | None
    outdated: bool
    text: str
    created: str
    url: str | None


class PullStatus(Model):
    repository: str
    number: int
    url: str
    state: PullState
    commit: str | None
    checks: list[Check] = []
    """Those that failed come first."""
    comments: list[Comment] = []
    """The newest, oldest first."""
    truncated: bool = False
    lacks_push: bool = False
    """It was merged without the last commit that `session pr` pushed."""
    warnings: list[str] = []

    @property
    def outcome(self) -> Outcome | None:
        return self.checks[0].state if self.checks else None


async def read_status(
    api_url: str, name: RepositoryName, which: int | str, pushed: str | None, limit: int
) -> PullStatus:
    """`which` is a number, or the OWNER:BRANCH that it was made from."""
    only_write = bool(write_token()) and not read_token(api_url, human=True)
    operation = Operation(StatusQuery.purpose, str(name))
    async with connect(api_url, operation, write=only_write, human=True) as client:
        number = which if isinstance(which, int) else await _find_number(client, name, which)
        status = await client.get(f"repos/{name}/pulls/{number}", lambda item: _status(name, item))

        async def some(
            path: str, read: Callable[[Any], T | None], most: int = _MOST_READ, **params: Any
        ) -> list[T]:
            """A token may be allowed to read a pull request, and not its checks."""
            try:
                found, more = await client.collect(
                    f"repos/{name}/{path}", read, most, per_page=MAX_LIMIT, **params
                )
            except GitHubError as error:
                if error.kind not in ("auth", "not_found"):
                    raise
                status.warnings.append(f"its {path.rpartition('/')[2]} are left out: {error.message}")
                return []
            status.truncated |= more
            return found

        checks: list[Check] = []
        if status.commit:
            commit = f"commits/{quote(status.commit, safe='')}"
            checks += await some(f"{commit}/check-runs", _check_run, within="check_runs")
            checks += await some(f"{commit}/status", _commit_status, within="statuses")
        checks.sort(key=lambda check: _ORDER.index(check.state))
        for check in [check for check in checks if check.id and check.state == "failed"][:_MOST_ANNOTATED]:
            notes = await some(f"check-runs/{check.id}/annotations", _annotation, _MOST_ANNOTATIONS)
            check.text = _shorten("\n".join([check.text, *notes]))
        comments = [
            *await some(f"pulls/{number}/reviews", _review),
            *await some(f"pulls/{number}/comments", _comment, sort="created", direction="desc"),
            *await some(f"issues/{number}/comments", _comment),
        ]
        if status.state == "merged" and pushed not in (None, status.commit):
            commits = await some(f"pulls/{number}/commits", lambda item: str(item["sha"]))
            status.lacks_push = bool(commits) and pushed not in commits
    status.checks, status.comments = checks[:limit], sorted(comments, key=lambda one: one.created)[-limit:]
    status.truncated |= max(len(checks), len(comments)) > limit
    return status


async def _find_number(client: GitHubClient, name: RepositoryName, head: str) -> int:
    found, _ = await client.collect(
        f"repos/{name}/pulls", lambda item: int(item["number"]), MAX_LIMIT, head=head, state="all"
    )
    if not found:
        raise client.operation.error("not_found", f"none was made from {head}", "open one: gz-ia session pr")
    return max(found)


def _status(name: RepositoryName, item: dict[str, Any]) -> PullStatus:
    merged, closed = item.get("merged") or item.get("merged_at"), item.get("state") == "closed"
    return PullStatus(
        repository=str(name),
        number=item["number"],
        url=item["html_url"],
        state="merged" if merged else "closed" if closed else "draft" if item.get("draft") else "open",
        commit=item["head"].get("sha"),
    )


def _check_run(item: dict[str, Any]) -> Check:
    conclusion, output = item.get("conclusion"), item.get("output") or {}
    passed = conclusion in ("success", "neutral", "skipped")
    return Check(
        name=one_line(item["name"], 200),
        state="passed" if passed else "failed" if conclusion else "pending",
        text=_shorten("\n".join(filter(None, map(output.get, ("title", "summary", "text"))))),
        url=item.get("html_url"),
        id=item["id"] if output.get("annotations_count") else None,
    )


def _commit_status(item: dict[str, Any]) -> Check:
    """The older kind of check, which many services still use."""
    state = item["state"]
    return Check(
        name=one_line(item["context"], 200),
        state="passed" if state == "success" else "pending" if state == "pending" else "failed",
        text=_shorten(item.get("description") or ""),
        url=item.get("target_url"),
    )


def _annotation(item: dict[str, Any]) -> str:
    return f"{item.get('path')}:{item.get('start_line')}: {item.get('message')}"


def _review(item: dict[str, Any]) -> Comment | None:
    verdict = item["state"].lower()
    if verdict in ("pending", "dismissed") or (verdict == "commented" and not item.get("body")):
        return None  # not sent yet, withdrawn, or only the cover of comments on lines
    return _comment(item).model_copy(update={"kind": "review", "verdict": verdict})


def _comment(item: dict[str, Any]) -> Comment:
    return Comment(
        kind="line" if item.get("path") else "comment",
        author=(item.get("user") or {}).get("login"),
        association=(item.get("author_association") or "").lower() or None,
        verdict=None,
        path=item.get("path"),
        line=item.get("line") or item.get("original_line"),
        outdated=bool(item.get("original_line") and not item.get("line")),
        text=_shorten(item.get("body") or ""),
        created=item.get("created_at") or item.get("submitted_at") or "",
        url=item.get("html_url"),
    )


def _shorten(text: str) -> str:
    text = text.strip()
    return f"{text[:_LONGEST_TEXT]}… [cut]" if len(text) > _LONGEST_TEXT else text
