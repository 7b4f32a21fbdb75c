"""`session sync`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.core.text import plural

if TYPE_CHECKING:
    from harness.review.sync import SyncResult

Onto = Annotated[
    str | None,
    typer.Option("--onto", metavar="REF", help="Make REF the session's base. It leaves its stack."),
]
Again = Annotated[bool, typer.Option("--again", help="Keep work that was got and then reverted.")]


def sync(session: SessionId = None, onto: Onto = None, again: Again = False, json: Json = False) -> None:
    """Merge the base branch's new commits into a session, with its parent's newer work if it has one.

    Its uncommitted work is committed first. Conflicts stay in its worktree, and exit 3.

    Examples:
      gz-ia session sync fix-login
    """
    from harness.review.sync import sync_session

    report_sync(sync_session(*open_session(session), onto, again=again), json=json)


def report_sync(result: "SyncResult", *, json: bool = False) -> None:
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
