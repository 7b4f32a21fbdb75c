"""`session sync`."""

from typing import Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.core.text import plural


def sync(
    session: SessionId = None,
    onto: Annotated[
        str | None,
        typer.Option("--onto", metavar="REF", help="Make REF the session's base. It leaves its stack."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Keep work that was got and then reverted.")] = False,
    json: Json = False,
) -> None:
    """Merge the base branch's new commits into a session, with its parent's newer work if it has one.

    Its uncommitted work is committed first. Conflicts stay in its worktree, and exit 3.

    Examples:
      gz-ia session sync fix-login
    """
    from harness.review.sync import sync_session

    result = sync_session(*open_session(session), onto, again=again)
    for warning in result.warnings:
        output.warn(warning)
    if json:
        output.print_json(result)
    elif result.synced:
        output.done(
            f"{result.session}: merged {result.source}, which changed {plural(len(result.files), 'file')}"
        )
    else:
        output.say(f"{result.session}: already up to date with {result.source}")
