"""Read and follow a session's events."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from harness.core.text import call_subject, one_line
from harness.project.repository import Repository
from harness.sessions.log import Event, read_lines
from harness.sessions.paths import log_path
from harness.sessions.queue import is_stalled
from harness.sessions.records import is_live, load
from harness.workflows.recovery import recover

# The stored names mislead: PENDING reads as waiting.
_STAGE_WORDS = {"READ": "reading", "PENDING": "working", "FINISH": "ended"}


def stage_in_words(event: Event) -> str:
    stage = event.get("stage") or ""
    return _STAGE_WORDS.get(stage, stage)


def session_events(
    repo: Repository,
    session: str,
    *,
    follow: bool = False,
    offset: int = 0,
    each_poll: Callable[[], None] = lambda: None,
) -> Iterator[Event]:
    lines = session_lines(repo, session, follow=follow, offset=offset, each_poll=each_poll)
    return (event for event, _ in lines)


def session_lines(
    repo: Repository,
    session: str,
    *,
    follow: bool = False,
    offset: int = 0,
    each_poll: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Event, bytes]]:
    """Each event, and its line in the log. With `follow`, goes on until no run is live."""
    while True:
        # Asked before reading, so that the last events of a run are not missed.
        more = follow and (is_live(repo, session) or _is_on_its_way(repo, session))
        if follow:
            recover(repo, [session])  # closes the log of a run whose supervisor has died
        for event, line, offset in read_lines(log_path(repo, session), offset):  # noqa: B007, B020
            yield event, line
        if not more:
            return
        each_poll()
        time.sleep(0.2)


def summarise_event(event: Event) -> str:
    """One line that says what matters about an event."""
    data = event["data"]
    match event["type"]:
        case "session.created":
            words = [data.get("branch")]
        case "placed":
            words = [data.get("place")]
        case "run.started":
            words = [
                data.get("driver"),
                data.get("mode"),
                "interactive" if data.get("interactive") else "headless",
            ]
        case "run.finished":
            stage = data.get("failed_stage")
            words = [
                data.get("status"),
                data.get("state") in ("stopped", "lost") and f"({data['state']})",
                stage and ("before any change:" if stage == "READ" else "while working:"),
                data.get("reason"),
            ]
        case "message":
            words = [f"{data.get('role')}:", data.get("text")]
        case "tool.started" | "approval.requested":
            words = [data.get("tool"), gist(data.get("input"))]
        case "tool.finished":
            words = [data.get("tool"), "ok" if data.get("ok") else "failed", data.get("output")]
        case "approval.decided" if data.get("rule"):
            words = [data.get("tool"), data.get("subject"), f"({data.get('decision')} by {data['rule']})"]
        case "approval.decided":
            words = [data.get("tool"), data.get("decision"), data.get("reason")]
        case "note" | "leak":
            words = [data.get("message")]
        case "network.refused":
            words = [f"{data.get('host')}:{data.get('port')}", f"({data.get('reason')})"]
        case "checkpoint":
            words = [data.get("n"), data.get("reason")]
        case "check":
            words = ["passed" if data.get("ok") else "failed:", data.get("failed")]
        case "round.finished":
            words = [data.get("round"), "passed" if data.get("ok") else "failed:", data.get("command")]
        case "sync":
            conflicts = data.get("conflicts") or ()
            words = [
                data.get("source"),
                (data.get("commit") or "")[:8],
                conflicts and "conflicts:",
                *conflicts,
            ]
        case "rewind":
            words = [f"to checkpoint {data.get('n')}"]
        case "get" | "undo":
            words = [data.get("branch"), (data.get("commit") or "")[:8], *data.get("files", ())[:20]]
        case _:
            words = [f"{key}={value}" for key, value in data.items() if value not in (None, [], "")]
    return one_line(" ".join(str(word) for word in words if word), 200)


def gist(arguments: Any) -> Any:
    return call_subject(arguments) or arguments


def _is_on_its_way(repo: Repository, session: str) -> bool:
    record = load(repo, session)
    if record.state in ("creating", "queued"):
        return not is_stalled(repo, record)
    return is_live(repo, session)  # it may have started since the caller looked
