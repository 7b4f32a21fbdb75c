"""What every write to GitHub shares: knowing who will act, sending once, and keeping a record."""

import asyncio
from contextlib import suppress
from typing import Any

import httpx2

from harness.core.files import user_state_dir
from harness.core.secrets import WRITE_TOKEN
from harness.github.client import UNSURE, GitHubClient
from harness.github.errors import GitHubError
from harness.project.repository import Repository
from harness.sessions.log import append, log_event, make_event


async def acting_account(client: GitHubClient) -> str | None:
    """Whose write token it is. None for an app's token, which belongs to no user."""
    try:
        return await client.get("user", lambda user: str(user["login"]))
    except GitHubError as error:
        if error.kind != "rate_limited" and error.details.get("status") in (403, 404):
            return None
        raise


def account_label(account: str | None) -> str:
    return account or f"the owner of {WRITE_TOKEN}"


def quoted(text: str) -> str:
    """Marks every line, so that none can pass for a part of the preview around it."""
    return "\n".join(f"  │ {line}" for line in text.split("\n"))


class WriteLog:
    """Logs one write in the user's own log, and in its session's if it has one."""

    def __init__(self, facts: dict[str, Any], session: tuple[Repository, str] | None = None) -> None:
        self._facts = facts
        self._session = session

    def record(self, outcome: str, **more: Any) -> None:
        data = {**self._facts, "outcome": outcome, **more}
        session = self._session[1] if self._session else None
        append(user_state_dir() / "events.jsonl", make_event(session, None, "github.write", data))
        if self._session:
            log_event(*self._session, "github.write", **data)


async def send_once(
    client: GitHubClient, path: str, content: dict[str, Any], journal: WriteLog
) -> dict[str, Any]:
    journal.record("sending")  # first: what cannot be put on record is not sent
    try:
        created = await client.post(path, content)
    except GitHubError as error:
        unsure = error.kind == "temporary" and not isinstance(error.__cause__, httpx2.ConnectError)
        if unsure:
            error.hints = [UNSURE]
        error.details["outcome"] = "unknown" if unsure else "failed"
        with suppress(OSError):
            journal.record(error.details["outcome"], error={"kind": error.kind, "message": error.message})
        raise
    except asyncio.CancelledError:
        with suppress(OSError):
            journal.record(
                "unknown", error={"kind": "cancelled", "message": "cancelled while it was being sent"}
            )
        raise
    with suppress(OSError):  # an error now would invite sending it again
        journal.record("sent", url=created.get("html_url"))
    return created
