"""`session dismiss`."""

from typing import Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.core.errors import InputError


def dismiss(
    session: SessionId = None,
    texts: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT...", help="Only the warnings that contain this.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Show all of its dismissed warnings again.")] = False,
    json: Json = False,
) -> None:
    """Stop showing a session's present warnings in `list`, `show`, `read` and the dashboard.

    A new warning is shown, and so is a leak that a later run repeats. `get` and `pr` still name a leak.

    Examples:
      gz-ia session dismiss fix-login
      gz-ia session dismiss fix-login "git's config"
      gz-ia session dismiss fix-login --undo
    """
    from harness.workflows import dismiss as warnings

    if undo and texts:
        raise InputError("usage", "--undo brings back every warning, so it takes no text", "leave that out")
    repo, session = open_session(session)
    changed = warnings.show_again(repo, session) if undo else warnings.dismiss(repo, session, texts or ())
    if json:
        output.print_json({"id": session, "restored" if undo else "dismissed": changed})
        return
    for warning in changed:
        output.done(f"{'no longer dismissed' if undo else 'dismissed'}: {warning}")
    if not changed:
        output.say(f"session {session} has no warning to {'bring back' if undo else 'dismiss'}")
