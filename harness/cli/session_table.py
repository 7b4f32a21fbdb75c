"""The table of sessions that `list`, `wait` and `batch` print."""

import os
import sys
from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from harness.core import output
from harness.core.output import Span
from harness.core.text import columns, format_duration, one_line, plural

if TYPE_CHECKING:
    from harness.workflows.listing import Session

_STATE_STYLES = {
    "running": "cyan",
    "checking": "cyan",
    "needs_approval": "yellow bold",
    "idle": "yellow",
    "unreachable": "yellow",
    "finished": "green",
    "failed": "red",
    "lost": "red",
    "removed": "dim",
}


def print_sessions(sessions: "list[Session]", *, reasons_as_warnings: bool = False) -> None:
    """A column that is empty in every row is left out."""
    if not sessions:
        return
    rows = [_cells(session) for session in sessions]
    titles = [title for title in rows[0] if title == "TASK" or any(row[title] for row in rows)]
    titles = _fitting(titles, rows) if sys.stdout.isatty() else titles
    output.table(titles, [[row[title] or "-" * (title != "TASK") for title in titles] for row in rows])
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for session in sessions:
        if session.reason and session.state != "removed":
            alike[session.state, session.reason].append(session.id)
    for (state, reason), ids in alike.items():
        who = ", ".join(ids[:3]) + (f" and {len(ids) - 3} more" if ids[3:] else "")
        if reasons_as_warnings:
            output.warn(f"{who} {state}: {reason}")
        else:
            output.say(
                (who, "bold"), " ", (state, _STATE_STYLES.get(state, "")), f": {one_line(reason, 300)}"
            )
    for session in sessions:
        for warning in session.warnings:
            output.warn(f"{session.id}: {warning}")
    for step in dict.fromkeys(carry_on_hint(session) for session in sessions if session.stalled):
        output.hint(step)


def _fitting(titles: list[str], rows: list[dict[str, Span | None]]) -> list[str]:
    """Leave out the columns that say the least, until a row fits the terminal."""

    def width(title: str) -> int:
        cells = [title, *(row[title] or "" for row in rows)]
        return 2 + max(columns(cell if isinstance(cell, str) else cell[0]) for cell in cells)

    widths = {title: 12 if title == "TASK" else width(title) for title in titles}
    for title in ("MODE", "DRIVER", "GROUP", "AGE"):
        if sum(widths.values()) > os.get_terminal_size().columns > 0:
            widths.pop(title, None)
    return list(widths)


def _cells(session: "Session") -> dict[str, Span | None]:
    return {
        "ID": (session.id, "bold"),
        "STATE": state_span(session),
        "GROUP": session.group,
        "HOST": host_text(session),
        "DRIVER": session.driver,
        "MODE": session.mode,
        "CHANGES": changes_text(session),
        "CHECK": session.check and (session.check, "green" if session.check == "passed" else "red"),
        "PR": session.pull_request.in_words if session.pull_request else None,
        "COST": None if session.cost_usd is None else f"${session.cost_usd:.2f}",
        "REVIEWED": ("yes" if session.reviewed else "no") if _has_work(session) else None,
        "AGE": _age(session),
        "TASK": one_line(session.task or ""),
    }


def print_count(sessions: "list[Session]") -> None:
    needs = Counter(filter(None, map(_need, sessions)))
    if total := needs.total():
        details = ", ".join(f"{count} {need}" for need, count in needs.most_common())
        output.say(
            (f"{total} of {len(sessions)} {'needs' if total == 1 else 'need'} you", "bold"), f": {details}"
        )
    elif unknown := sum(session.state == "unreachable" for session in sessions):
        output.say((f"Nothing is known to need you; {unknown} out of reach.", "dim"))
    else:
        output.say(("Nothing needs you.", "dim"))


def _need(session: "Session") -> str | None:
    if session.stalled:
        return "paused"
    if session.state in ("needs_approval", "idle"):
        return "idle" if session.state == "idle" else "awaiting approval"
    if (pull := session.pull_request) and pull.holds_all and pull.state != "closed":
        return "with failing checks" if pull.checks == "failed" and pull.state != "merged" else None
    if session.state in ("failed", "lost") and not (session.changes.files and session.landed):
        return session.state
    if session.state in ("ready", "finished", "stopped") and _has_work(session):
        if session.conflicts or session.unresolved:
            return "to resolve"
        return "to land" if session.reviewed else "to review"
    return "not started" if session.state == "stopped" and not session.run else None


def _has_work(session: "Session") -> bool:
    return bool(session.changes.files) and not session.landed


def carry_on_hint(session: "Session") -> str:
    which = f"--group {session.group}" if session.group else "--state queued"
    return f"to carry on: gz-ia session resume {which}"


def state_span(session: "Session") -> Span:
    return session.state, _STATE_STYLES.get(session.state, "")


def host_text(session: "Session") -> str | None:
    """A host reports on a live run every few seconds, so a longer silence means that we may be behind."""
    from harness.sessions.schema import LIVE_STATES, seconds_since

    silence = seconds_since(session.last_heard) if session.last_heard else 0
    if silence and (session.state == "unreachable" or (session.state in LIVE_STATES and silence > 30)):
        return f"{session.host}, heard {format_duration(silence)} ago"
    return session.host


def changes_text(session: "Session") -> str:
    changes = session.changes
    counts = f"{plural(changes.files, 'file')} +{changes.added} -{changes.deleted}" if changes.files else "-"
    if left := session.left:
        counts = f"partly landed, {plural(left.files, 'file')} +{left.added} -{left.deleted} left"
    counts += f" on {session.parent}" if session.parent else ""
    counts += ", which has newer work" if session.parent_moved_on else ""
    if session.unresolved:
        return f"{counts}, unresolved"
    if session.conflicts:
        return f"{counts}, conflicts with {session.base.ref or 'HEAD'}"
    return counts + (", landed" if session.landed and changes.files else "")


def _age(session: "Session") -> str:
    from harness.sessions.schema import seconds_since

    return format_duration(seconds_since(session.created))
