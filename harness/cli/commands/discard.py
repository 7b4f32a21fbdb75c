"""`session discard`."""

from typing import Annotated

import typer

from harness.cli.changes import print_files, totals
from harness.cli.common import Json, SessionId, Yes, confirm, from_root, open_session
from harness.cli.hunks import HunkNumbers
from harness.core import output


def discard(
    session: SessionId = None,
    paths: Annotated[
        list[str] | None, typer.Option("--path", metavar="PATH", help="Only this file or folder; repeatable.")
    ] = None,
    hunks: HunkNumbers = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Take work that you do not want out of a session: by default, all that you have not got.

    Shows what will go, then asks. A checkpoint is taken first, so `rewind` brings it back.

    Examples:
      gz-ia session discard fix-login
      gz-ia session discard fix-login --path notes.md --hunk 3
    """
    from harness.review import discard as discarding
    from harness.review.numbering import choose_hunks

    repo, session = open_session(session, exact=yes)
    paths = [from_root(repo, path) for path in paths or ()]
    plan = discarding.preview_discard(repo, session, paths, choose_hunks(repo, session, hunks or ()))
    if plan.files:
        if not (json and yes):
            output.tell((session, "bold"), f" loses {totals(plan.files)}")
            print_files(plan.files, err=True)
        confirm("Discard this?", yes=yes)
    result = discarding.discard(repo, plan)
    if json:
        output.print_json(result)
    elif result.discarded:
        output.done(f"{session}: discarded work in {totals(result.changes)}")
        output.hint(f"to take this back: gz-ia session rewind {session} {result.saved_as}")
    else:
        output.say(f"{session}: nothing to discard")
