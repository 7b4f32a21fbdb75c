"""`session checkpoints` and `session rewind`."""

from typing import Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.core.errors import InputError
from harness.core.text import format_duration


def checkpoints(session: SessionId = None, json: Json = False) -> None:
    """List the snapshots that a session can be rewound to, oldest first.

    Examples:
      gz-ia session checkpoints fix-login
    """
    from harness.review.rewind import list_checkpoints
    from harness.sessions.schema import seconds_since

    found = list_checkpoints(*open_session(session))
    if json:
        output.print_json(found)
    elif found.checkpoints:
        rows = [
            (str(c.n), format_duration(seconds_since(c.ts)), c.snapshot[:8], str(c.files), c.reason)
            for c in found.checkpoints
        ]
        output.table(("N", "AGE", "SNAPSHOT", "FILES", "TAKEN"), rows)
    else:
        output.tell("No checkpoints yet. One is taken after each turn or run of the agent.")


def rewind(
    session: SessionId = None,
    n: Annotated[int | None, typer.Argument(metavar="N", help="The checkpoint's number.")] = None,
    json: Json = False,
) -> None:
    """Put a session's files and branch back to a checkpoint.

    What was there becomes a checkpoint first, so a rewind can itself be rewound.

    Examples:
      gz-ia session rewind fix-login 2
    """
    from harness.review.rewind import rewind_session

    repo, session = open_session(session)
    if n is None:
        raise InputError("usage", "name a checkpoint", f"see them: gz-ia session checkpoints {session}")
    result = rewind_session(repo, session, n)
    if json:
        output.print_json(result)
    elif result.rewound:
        output.done(f"{session}: back at checkpoint {n}")
        output.hint(f"to take this back: gz-ia session rewind {session} {result.saved_as}")
    else:
        output.say(f"{session}: already at checkpoint {n}")
