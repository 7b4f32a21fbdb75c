"""What an answer other than success means, and what to do about it."""

import math
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from httpx2 import Response

from harness.core.outside_messages import RATE_LIMITED, says
from harness.core.text import one_line
from harness.github.errors import GitHubError, Operation
from harness.github.tokens import GH_LOGIN
from orchy.retry import retry_after


def failure(operation: Operation, response: Response, body: object, source: str | None) -> GitHubError:
    """`source` is where the token came from, if there was a token."""
    status, said = response.status_code, _explanation(body) or response.reason_phrase
    cause = f"GitHub answered {status}: {said}"
    if (wait := _rate_limit(response, said)) is not None:
        when = (datetime.now(UTC) + timedelta(seconds=wait)).strftime("%Y-%m-%dT%H:%M:%SZ")
        return operation.error(
            "rate_limited",
            f"{cause}; come back in {wait} s, at {when}",
            *([] if source else ["with GITHUB_TOKEN set, the limit is 5,000 requests an hour, not 60"]),
            status=status,
            retry_after_s=wait,
            retry_at=when,
        )
    if status in (401, 403):
        needed = response.headers.get("x-accepted-github-permissions")
        hint = f"check that {source} is valid, and has access" if source else "set GITHUB_TOKEN"
        renew = ["renew it with gh auth login, or set GITHUB_TOKEN"] if source == GH_LOGIN else []
        return operation.error(
            "auth", cause, hint + (f" ({needed})" if needed else ""), *renew, status=status
        )
    if status == 410:
        hint = "it was deleted, or issues are off there, as in most forks: name the upstream repository"
        return operation.error("not_found", cause, hint, status=status)
    if status in (404, 451):
        access = f"{source} has no access to it" if source else "GITHUB_TOKEN is not set"
        hint = f"check the spelling; a private repository looks the same when {access}"
        return operation.error("not_found", cause, hint, status=status)
    if 300 <= status < 400:
        hint = "the repository has moved or was renamed: use its present name, also in git remote set-url"
        return operation.error("not_found", f"{cause}, which was not followed", hint, status=status)
    if 400 <= status < 500 and status != 408:
        return operation.error("invalid_input", cause, status=status)
    if status < 300:
        cause = f"the answer (HTTP {status}) is not what GitHub's API sends"
        return operation.error("temporary", cause, "check GITHUB_API_URL, and any proxy", status=status)
    return operation.error("temporary", cause, "try again in a while", status=status)


def _explanation(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    errors = body["errors"] if isinstance(body.get("errors"), list) else []
    details = [
        item.get("message") or f"{item.get('field')} is {item.get('code')}"
        if isinstance(item, dict)
        else item
        for item in errors
    ]
    return one_line("; ".join(str(part) for part in (body.get("message"), *details) if part), 400)


def _rate_limit(response: Response, said: str) -> int | None:
    """Seconds to wait. A limit and a missing permission share the status 403."""
    if response.status_code not in (403, 429):
        return None
    if (wait := retry_after(response.headers)) is not None:
        return math.ceil(wait)
    exhausted = response.headers.get("x-ratelimit-remaining") == "0"
    with suppress(KeyError, ValueError, OverflowError):
        if exhausted:
            return max(1, math.ceil(int(response.headers["x-ratelimit-reset"][:11]) - time.time()))
    return 60 if exhausted or response.status_code == 429 or says(said, RATE_LIMITED) else None
