"""Format a session's state, counts, cost and age. None relies on colour alone."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from harness.core.errors import HarnessError
from harness.core.text import format_duration, one_line
from harness.tui.data.rows import STATES, Row
from harness.tui.render.spans import HANG, Line, Span, paragraph

if TYPE_CHECKING:
    from harness.git.trees import FileChange

_LETTERS = {"added": ("A", "good"), "deleted": ("D", "bad"), "renamed": ("R", "accent")}


def state(row: Row) -> Span:
    if row.session.partly_landed and row.rank == 4:
        return "↳ partly", "warn"
    landed = row.session.landed and row.rank == 4
    return ("↳ landed", "dim") if landed else STATES[row.session.state]


def activity(row: Row) -> Span | None:
    """What the agent is doing or asking for, or why it failed."""
    session = row.session
    if row.out_of_reach:
        return one_line(session.reason or "", 200), "warn"
    if row.requests:
        from harness.workflows.logs import summarise_event

        request = row.requests[0]
        asked = {"type": "approval.requested", "data": {"tool": request.tool, "input": request.input}}
        return relative_paths(row, summarise_event(asked)), "warn"
    if session.reason and (session.state in ("failed", "lost", "queued") or not session.run):
        return one_line(session.reason, 200), "bad"
    return (
        (relative_paths(row, one_line(session.activity, 200)), "accent")
        if row.live and session.activity
        else None
    )


def relative_paths(row: Row, text: str) -> str:
    """Drop the worktree's path from file names. It would fill the column and hide the name."""
    return text.replace(f"{row.session.path}/", "")


def counts(added: int | None, deleted: int | None) -> list[Span]:
    if added is None:
        return [("binary", "dim")]
    return [(f"+{added}", "good" if added else "dim"), (f" -{deleted}", "bad" if deleted else "dim")]


def file_line(file: "FileChange") -> list[Span]:
    letter = _LETTERS.get(file.status, ("M", "warn"))
    return [letter, (" ", ""), HANG, (" → ".join(file.paths) + "  ", ""), *counts(file.added, file.deleted)]


def money(dollars: float) -> str:
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:.2f}"


def age(timestamp: str) -> str:
    """Without seconds, so that an idle list is not redrawn every second."""
    try:
        seconds = (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()
    except (ValueError, TypeError):
        return "?"
    return format_duration(seconds) if seconds >= 60 else "now"


def span_of_time(seconds: float) -> str:
    if seconds < 60:
        return f"{max(0, seconds):.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def warnings(messages: Sequence[str]) -> list[Line]:
    return [line for message in messages for line in paragraph(message, "warn", [("▲ ", "warn")])]


def error_lines(error: HarnessError) -> list[Line]:
    hints = [line for hint in error.hints for line in paragraph(hint, "", [("hint: ", "accent")])]
    return [*paragraph(error.message), *([()] if hints else []), *hints]
