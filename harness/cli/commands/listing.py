"""`session list` and `session show`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.core.output import Span
from harness.core.text import format_duration, one_line, plural
from harness.project.repository import find_repository

if TYPE_CHECKING:
    from harness.workflows.listing import Session

_STATE_STYLES = {
    "running": "cyan",
    "checking": "cyan",
    "needs_approval": "yellow bold",
    "idle": "yellow",
    "finished": "green",
    "failed": "red",
    "lost": "red",
    "removed": "dim",
}


def list_(
    all_: Annotated[bool, typer.Option("--all", "-a", help="Include removed sessions.")] = False,
    json: Json = False,
) -> None:
    """List the sessions, oldest first.

    Examples:
      gz-ia session list
      gz-ia session list --all --json
    """
    from harness.workflows.listing import list_sessions

    found = list_sessions(find_repository(), include_removed=all_)
    if json:
        output.print_json(found)
    elif found.sessions:
        print_sessions(found.sessions)
    else:
        output.tell("No sessions yet. Start one: gz-ia session new")
    for warning in found.warnings:
        output.warn(warning)


def show(session: SessionId = None, json: Json = False) -> None:
    """Show one session.

    Examples:
      gz-ia session show fix-login
    """
    from harness.workflows.listing import describe

    found = describe(*open_session(session))
    if json:
        output.print_json(found)
    else:
        print_session(found)


def print_sessions(sessions: "list[Session]") -> None:
    rows = [
        (
            (session.id, "bold"),
            _state(session),
            session.driver,
            session.mode,
            _changes(session),
            _age(session),
            one_line(session.task or ""),
        )
        for session in sessions
    ]
    output.table(("ID", "STATE", "DRIVER", "MODE", "CHANGES", "AGE", "TASK"), rows)
    for session in sessions:
        for warning in session.warnings:
            output.warn(f"{session.id}: {warning}")


def print_session(session: "Session") -> None:
    base = f"{session.base.ref or 'detached HEAD'} at {session.base.commit[:8]}"
    base += ", with your uncommitted edits" if session.with_changes else ""
    rows: dict[str, Span | None] = {
        "session": (session.id, "bold"),
        "state": _state(session),
        "reason": session.run.reason if session.run and session.state in ("failed", "lost") else None,
        "doing": session.activity,
        "task": one_line(session.task or "", 100),
        "queued": "; ".join(map(one_line, session.queued_messages)),
        "agent": ", ".join(filter(None, (session.driver, session.mode, session.model))),
        "sandbox": session.sandbox,
        "branch": session.branch,
        "base": base + (f", {plural(session.behind, 'commit')} behind" if session.behind else ""),
        "parent": session.parent,
        "path": session.path,
        "starts in": session.dir,
        "ports": f"{session.port}-{session.port + 9}",
        "changes": _changes(session) if session.changes.files else None,
        "conflicts": (", ".join(session.conflicts), "red") if session.conflicts else None,
        "check": session.check,
    }
    output.table((), [((label, "dim"), value) for label, value in rows.items() if value])
    for warning in session.warnings:
        output.warn(warning)
    if session.conflicts:
        output.hint(f"bring the conflict into the session, to resolve it: gz-ia session sync {session.id}")


def _state(session: "Session") -> Span:
    return session.state, _STATE_STYLES.get(session.state, "")


def _changes(session: "Session") -> str:
    changes = session.changes
    counts = f"{plural(changes.files, 'file')} +{changes.added} -{changes.deleted}" if changes.files else "-"
    counts += f" on {session.parent}" if session.parent else ""
    if session.conflicts:
        return f"{counts}, conflicts with {session.base.ref or 'HEAD'}"
    return counts + (", landed" if session.landed and changes.files else "")


def _age(session: "Session") -> str:
    from harness.sessions.schema import seconds_since

    return format_duration(seconds_since(session.created))
