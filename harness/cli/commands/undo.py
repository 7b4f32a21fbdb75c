"""`session undo`."""

from typing import Annotated

import typer

from harness.cli.changes import print_files
from harness.cli.common import Json, SessionId, Yes, confirm, open_session
from harness.core import output


def undo(
    session: SessionId = None,
    message: Annotated[
        str | None, typer.Option("--message", "-m", metavar="MSG", help="The message, if it takes a revert.")
    ] = None,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Skip the commit-msg hook.")] = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Take back a session's latest get, so that it can be got again.

    Drops the commit if it is the newest and was never pushed; otherwise adds a revert.

    Examples:
      gz-ia session undo fix-login
    """
    from harness.review import undo as undoing

    repo, session = open_session(session, exact=yes)
    result = undoing.UndoResult(session=session, undone=False)
    if plan := undoing.preview_undo(repo, session):
        if not (json and yes):
            output.tell((session, "bold"), f": {plan.summary}")
            print_files(plan.files, err=True)
        confirm("Undo this get?", yes=yes)
        result = undoing.undo(repo, plan, message=message, verify=not no_verify)
    if json:
        output.print_json(result)
    elif result.undone:
        output.done(
            f"{session}: get undone" + (f", by the revert {result.commit[:8]}" if result.commit else "")
        )
    else:
        output.say(f"{session}: nothing to undo")
