"""What commands share: options, finding the session, and questions."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.core import output
from harness.core.errors import HarnessError, InputError
from harness.core.text import one_line, printable
from harness.project.repository import Repository, find_repository, stored_paths
from harness.sessions.paths import all_ids
from harness.workflows.lookup import find_sessions


def complete_session(incomplete: str) -> list[str]:
    try:
        return [session for session in all_ids(find_repository()) if session.startswith(incomplete)]
    except HarnessError:
        return []


def complete_host(incomplete: str) -> list[str]:
    from harness.project.config import load_config

    try:
        return [name for name in load_config(None).hosts if name.startswith(incomplete)]
    except HarnessError:
        return []


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
_ID = typer.Argument(
    metavar="ID", help="A session's id, or a unique prefix.", autocompletion=complete_session
)
SessionId = Annotated[str | None, _ID]
RequiredSessionId = Annotated[str, _ID]
SessionIds = Annotated[
    list[str] | None,
    typer.Argument(metavar="ID...", help="Session ids, or unique prefixes.", autocompletion=complete_session),
]


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def open_session(typed: str | None, *, exact: bool = False) -> tuple[Repository, str]:
    repo, (session,) = open_sessions(None if typed is None else [typed], exact=exact)
    return repo, session


def open_sessions(typed: list[str] | None, *, exact: bool = False) -> tuple[Repository, list[str]]:
    """Find the repository and the full ids, and repair what a crash left behind."""
    repo = find_repository()
    return repo, find_sessions(repo, typed or [pick_session(repo)], output.note, exact=exact)


def from_root(repo: Repository, typed: str) -> str:
    """Turn a path that is relative to the current folder into one from the repository's root."""
    if not typed:
        raise InputError("usage", "a path is empty", "name a file or a folder; for all of this one, a dot")
    paths = stored_paths(repo.common_dir, repo.inside) if repo.inside else None
    root = paths[1] if paths else repo.checkout
    path = Path(os.path.abspath(typed))
    if not path.is_relative_to(root):
        raise InputError("invalid_input", f"{typed} is outside the repository", f"give a path inside {root}")
    return str(path.relative_to(root))


def pick_session(repo: Repository, *, removed: bool = False) -> str:
    from harness.sessions.records import load_all

    if repo.inside and not removed:
        return repo.inside
    records = [record for record in load_all(repo)[0] if (record.state == "removed") == removed]
    if not records:
        raise InputError("usage", "there is no session to choose from", "start one: gz-ia session new")
    if not can_ask():
        ids = ", ".join(record.id for record in records)
        raise InputError("usage", f"name a session: {ids}", "see them: gz-ia session list")
    width = max(len(record.id) for record in records)
    return choose(
        "Which session?",
        {r.id: f"{r.id:{width}}  {r.state:14}  {one_line(r.task or '', 50)}" for r in reversed(records)},
    )


def choose(question: str, titles: dict[str, str]) -> str:
    import questionary
    from prompt_toolkit.output import create_output

    choices = [questionary.Choice(printable(title), value) for value, title in titles.items()]
    return str(questionary.select(question, choices, output=create_output(sys.stderr)).unsafe_ask())


def confirm(question: str, *, yes: bool) -> None:
    """Raise unless the human agrees."""
    if yes:
        return
    if not can_ask():
        raise HarnessError(
            "confirmation_required",
            "this needs your confirmation, and there is no terminal to ask on; nothing was changed",
            "repeat the command with --yes",
        )
    import questionary
    from prompt_toolkit.output import create_output

    prompt = questionary.confirm(printable(question), default=False, output=create_output(sys.stderr))
    if not prompt.unsafe_ask():
        raise HarnessError("declined", "you declined; nothing was changed")
