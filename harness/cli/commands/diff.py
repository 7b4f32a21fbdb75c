"""`session diff`."""

from typing import Annotated

import typer

from harness.cli.changes import print_files, print_patch, totals
from harness.cli.common import Json, SessionId, from_root, open_session
from harness.core import output


def diff(
    context: typer.Context,
    session: SessionId = None,
    paths: Annotated[list[str] | None, typer.Argument(metavar="-- PATH...", help="Only these paths.")] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only the files and their line counts.")] = False,
    name_only: Annotated[bool, typer.Option("--name-only", help="Only the files' names.")] = False,
    since_review: Annotated[
        bool, typer.Option("--since-review", help="Only what has changed since your last full diff.")
    ] = False,
    json: Json = False,
) -> None:
    """Show all of a session's work: commits, staged, unstaged and untracked files.

    A full diff is your review: `get` will refuse anything newer. Piped, it is a patch for `git apply`.

    Examples:
      gz-ia session diff fix-login
      gz-ia session diff fix-login --stat
      gz-ia session diff fix-login -- src/auth.py
    """
    import sys

    from harness.review.diff import diff_session

    repo, session = open_session(session)
    paths = [from_root(repo, path) for path in paths or ()]
    words: list[str] = context.find_root().obj
    after_dashes = len(words) - words.index("--") - 1 if "--" in words else 0
    found = diff_session(
        repo,
        session,
        paths=paths,
        must_exist=paths[: max(0, len(paths) - after_dashes)],
        patch=not (stat or name_only),
        form="stored" if json else "readable" if sys.stdout.isatty() else "binary",
        since_review=since_review,
        remember=True,
    )
    if json:
        output.print_json(found)
        return
    if since_review and not found.since_review:
        output.note("nothing has been reviewed yet, so this is all of the work")
    if not found.files:
        output.tell("No changes since your review." if found.since_review else "No changes.")
    elif name_only:
        output.table((), [[file.path] for file in found.files])
    elif stat:
        print_files(found.files)
        output.say(totals(found.files))
    else:
        print_patch(found.patch or "")
    for warning in found.warnings:
        output.warn(warning)
