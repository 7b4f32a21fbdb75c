"""Find the sessions that a command, a tool or a dashboard action names.

There is no other way from a typed name to an id, and this one first repairs whatever a crash left behind.
So a caller cannot forget to. Each repair is described to `report`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from harness.core.errors import InputError, listing, suggest
from harness.project.repository import Repository, intact_worktree
from harness.sessions.paths import all_ids

Report = Callable[[str], None] | None


def find_session(repo: Repository, typed: str, report: Report = None, *, exact: bool = False) -> str:
    return find_sessions(repo, [typed], report, exact=exact)[0]


def find_sessions(
    repo: Repository, typed: Sequence[str], report: Report = None, *, exact: bool = False
) -> list[str]:
    """The whole ids, each once. `exact` refuses a prefix, for commands that will not ask before they act."""
    return _recovered(repo, list(dict.fromkeys(_resolve(repo, name, exact=exact) for name in typed)), report)


def every_session(repo: Repository, report: Report = None) -> list[str]:
    _recovered(repo, all_ids(repo), report)
    return all_ids(repo)  # a repair may have rolled back a half-made one


def find_intact(repo: Repository, typed: str) -> tuple[str, Path] | None:
    """The id and the worktree, if that plainly needs no repair. It spares `session path` the imports."""
    session = _resolve(repo, typed, exact=False)
    path = intact_worktree(repo, session)
    return (session, path) if path else None


def _recovered(repo: Repository, sessions: list[str], report: Report) -> list[str]:
    if not repo.calling_agent:  # an agent's command repairs nothing, so it need not import the code
        from harness.workflows.recovery import recover

        for repair in recover(repo, sessions):
            if report:
                report(repair)
    return sessions


def _resolve(repo: Repository, typed: str, *, exact: bool) -> str:
    ids = all_ids(repo)
    if typed in ids:
        return typed
    matches = [session for session in ids if typed and session.startswith(typed)]
    if len(matches) > 1:
        from harness.sessions.records import load_all

        removed = {record.id for record in load_all(repo)[0] if record.state == "removed"}
        matches = [session for session in matches if session not in removed] or matches
    if len(matches) > 1:
        raise InputError(
            "ambiguous_session", listing(f"{typed!r} begins several ids:", matches), "type more of the id"
        )
    if matches and exact:
        raise InputError(
            "unknown_session",
            f"{typed!r} is only the start of an id, and --force and --yes need the whole id",
            f"did you mean {matches[0]}?",
        )
    if matches:
        return matches[0]
    if not ids:
        raise InputError(
            "unknown_session", f"there is no session {typed!r}, nor any other", "start one: gz-ia session new"
        )
    raise InputError(
        "unknown_session",
        listing(f"there is no session {typed!r}. These exist:", ids),
        *suggest(typed, ids),
        "see them all: gz-ia session list --all",
    )
