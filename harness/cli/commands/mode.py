"""`session mode`."""

from typing import Annotated

import typer

from harness.cli.common import Json, RequiredSessionId, Yes, can_ask, confirm, open_session
from harness.core import output
from harness.core.model import Mode


def mode(
    session: RequiredSessionId,
    mode: Annotated[Mode, typer.Argument(metavar="MODE", help="supervised or autonomous.")],
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Switch a live run between supervised and autonomous. Later runs keep the new mode.

    Going autonomous allows what waits. Deny rules still hold, and a write to GitHub is still asked.

    Examples:
      gz-ia session mode fix-login autonomous
      gz-ia session mode fix-login supervised
    """
    from harness.workflows.approve import where_to_answer
    from harness.workflows.listing import describe
    from harness.workflows.mode import preview_switch, switch_mode

    repo, session = open_session(session)
    if warning := preview_switch(repo, session, mode):
        output.warn(warning)
        confirm(f"Make {session} {mode}?", yes=yes or not can_ask())
    switched = switch_mode(repo, session, mode)
    if json:
        output.print_json({**dict(describe(repo, session)), **dict(switched), "warning": warning})
        return
    if switched.changed:
        output.done(f"session {session} is now {mode}")
    else:
        output.say(f"session {session} is {mode} already")
    for each in switched.settled:
        output.done(f"allowed {each.tool} ({each.id})")
    for each in switched.waiting if mode == "autonomous" else ():
        step = "see it: gz-ia approval list" if each.answerable else where_to_answer(repo, each)
        output.note(f"request {each.id} still waits for you; {step}")
