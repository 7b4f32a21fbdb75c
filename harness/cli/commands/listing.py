"""`session list` and `session show`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.cli.filters import InGroup, InState, Since, selection_from
from harness.cli.session_table import (
    carry_on_hint,
    changes_text,
    host_text,
    print_count,
    print_sessions,
    state_span,
)
from harness.core import output
from harness.core.output import Span
from harness.core.text import one_line, plural
from harness.project.repository import find_repository
from harness.workflows.sorting import SORT_KEYS, Order

if TYPE_CHECKING:
    from harness.workflows.listing import Session


def list_(
    all_: Annotated[bool, typer.Option("--all", "-a", help="Include removed sessions.")] = False,
    group: InGroup = None,
    state: InState = None,
    since: Since = None,
    sort: Annotated[
        Order | None, typer.Option("--sort", help="In this order. The most changes or cost come first.")
    ] = None,
    json: Json = False,
) -> None:
    """List the sessions, oldest first, and count those that need you.

    Examples:
      gz-ia session list
      gz-ia session list --group tonight --state failed,lost
      gz-ia session list --since 12h --sort cost
      gz-ia session list --all --json
    """
    from harness.workflows.listing import list_sessions

    selection = selection_from(group, state, since)
    found = list_sessions(find_repository(), all_, selection)
    if sort:
        found.sessions.sort(key=SORT_KEYS[sort])
    if json:
        output.print_json(found)
    elif found.sessions:
        print_sessions(found.sessions)
    elif selection.filters:
        output.tell("No session matches.")
    else:
        output.tell("No sessions yet. Start one: gz-ia session new")
    for warning in found.warnings:
        output.warn(warning)
    if found.sessions and not json:
        print_count(found.sessions)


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


def print_session(session: "Session") -> None:
    base = f"{session.base.ref or 'detached HEAD'} at {session.base.commit[:8]}"
    base += ", with your uncommitted edits" if session.with_changes else ""
    rows: dict[str, Span | None] = {
        "session": (session.id, "bold"),
        "state": state_span(session),
        "reason": session.reason,
        "host": host_text(session),
        "group": session.group,
        "after": ", ".join(session.after),
        "doing": session.activity,
        "task": one_line(session.task or "", 100),
        "queued": "; ".join(map(one_line, session.queued_messages)),
        "agent": ", ".join(filter(None, (session.driver, session.mode, session.model))),
        "sandbox": session.sandbox,
        "branch": session.branch,
        "base": base + (f", {plural(session.behind, 'commit')} behind" if session.behind else ""),
        "parent": session.parent,
        "copy here" if session.host else "path": session.path if session.port else None,
        "starts in": session.dir,
        "ports": f"{session.port}-{session.port + 9}" if session.port else None,
        "changes": changes_text(session) if session.changes.files else None,
        "conflicts": (", ".join(session.conflicts), "red") if session.conflicts else None,
        "unresolved": (", ".join(session.unresolved), "red") if session.unresolved else None,
        "check": session.check,
        "rounds": str(session.rounds or ""),
        "pull request": f"{pull.in_words}: {pull.url}" if (pull := session.pull_request) else None,
    }
    output.table((), [((label, "dim"), value) for label, value in rows.items() if value])
    for warning in session.warnings:
        output.warn(warning)
    if session.state == "unreachable":
        output.hint(f"it goes on there; to see what is wrong: gz-ia host check {session.host}")
    if session.stalled:
        output.hint(carry_on_hint(session))
    if session.conflicts or session.unresolved:
        output.hint(f"have its agent resolve the conflict: gz-ia session resolve {session.id}")
    if session.conflicts:
        output.hint(f"or only bring it into the session: gz-ia session sync {session.id}")
