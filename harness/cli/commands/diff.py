"""`session diff`."""

from typing import Annotated

import typer

from harness.cli.changes import print_files, print_patch, totals
from harness.cli.common import Json, SessionId, from_root, open_session
from harness.cli.hunks import heading
from harness.core import output
from harness.core.errors import InputError
from harness.core.text import one_line


def diff(
    context: typer.Context,
    session: SessionId = None,
    paths: Annotated[list[str] | None, typer.Argument(metavar="-- PATH...", help="Only these paths.")] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only the files and their line counts.")] = False,
    name_only: Annotated[bool, typer.Option("--name-only", help="Only the files' names.")] = False,
    hunks: Annotated[
        bool, typer.Option("--hunks", help="Number the hunks that are left, for get and discard.")
    ] = False,
    since_review: Annotated[
        bool, typer.Option("--since-review", help="Only what has changed since your last full diff.")
    ] = False,
    commit: Annotated[
        str | None,
        typer.Option("--commit", metavar="REV", help="Only this commit of the agent's. HEAD is its latest."),
    ] = None,
    checkpoint: Annotated[
        int | None, typer.Option("--checkpoint", metavar="N", help="The work as it was at this checkpoint.")
    ] = None,
    against: Annotated[
        str | None, typer.Option("--against", metavar="ID", help="How it differs from that other session.")
    ] = None,
    unified: Annotated[
        int,
        typer.Option("-U", "--unified", metavar="N", min=0, max=10**6, help="Lines of context in each hunk."),
    ] = 3,
    ignore_whitespace: Annotated[
        bool, typer.Option("-w", "--ignore-all-space", help="Hide changes of whitespace. This is no review.")
    ] = False,
    json: Json = False,
) -> None:
    """Show all of a session's work: commits, staged, unstaged and untracked files.

    A full diff is your review: `get` will refuse anything newer. Piped, it is a patch for `git apply`.
    A diff of one commit, of a checkpoint or against another session is no review.

    Examples:
      gz-ia session diff fix-login
      gz-ia session diff fix-login --stat
      gz-ia session diff fix-login --hunks
      gz-ia session diff fix-login -- src/auth.py
      gz-ia session diff fix-login --commit HEAD~1
      gz-ia session diff fix-login --checkpoint 2
      gz-ia session diff fix-claude --against fix-codex
    """
    import sys

    from harness.review.diff import Diff, DiffFormat, diff_session

    other_views = sum(view is not None for view in (commit, checkpoint, against))
    if since_review + other_views > 1:
        flags = "--against, --commit, --checkpoint and --since-review"
        raise InputError("usage", f"{flags} each choose what to show", "give one of them")
    if hunks and (stat or name_only or ignore_whitespace or other_views):
        raise InputError(
            "usage",
            "--hunks numbers the work as it is now, and hides none of its lines",
            "give it only with paths, -U or --since-review",
        )
    repo, session = open_session(session)
    paths = [from_root(repo, path) for path in paths or ()]
    words: list[str] = context.find_root().obj
    after_dashes = len(words) - words.index("--") - 1 if "--" in words else 0
    format = DiffFormat(
        paths=tuple(paths),
        must_exist=tuple(paths[: max(0, len(paths) - after_dashes)]),
        patch=not (stat or name_only),
        form="stored" if json else "readable" if hunks or sys.stdout.isatty() else "binary",
        context=unified,
        ignore_whitespace=ignore_whitespace,
    )
    found: Diff
    shown = numbered = None
    if commit is not None:
        from harness.review.past import diff_commit

        found = past = diff_commit(repo, session, commit, format)
        shown = past.commit and f"commit {past.commit.sha[:8]} ({one_line(past.commit.subject)})"
    elif checkpoint is not None:
        from harness.review.past import diff_checkpoint

        found, shown = diff_checkpoint(repo, session, checkpoint, format), f"checkpoint {checkpoint}"
    elif against is not None:
        from harness.review.against import diff_against

        other = open_session(against)[1]
        found, shown = diff_against(repo, session, other, format), f"{session} (+) against {other} (-)"
    elif hunks:
        from harness.review.numbering import diff_hunks

        found = numbered = diff_hunks(repo, session, format, since_review=since_review, remember=True)
    else:
        found = diff_session(repo, session, format, since_review=since_review, remember=True)
    if json:
        output.print_json(found)
        return
    if since_review and not found.since_review:
        output.note("nothing has been reviewed yet, so this is all of the work")
    if not found.files:
        since, but = " since your review" * found.since_review, ", whitespace aside" * ignore_whitespace
        output.tell(f"No changes{since or ' left to get' * hunks}{but}.")
    elif name_only:
        output.table((), [[file.path] for file in found.files])
    elif stat:
        print_files(found.files)
        output.say(totals(found.files))
    elif numbered:
        print_patch("".join(f"{heading(hunk)}\n{hunk.patch}" for hunk in numbered.hunks))
    else:
        print_patch(found.patch or "")
    if shown:
        output.note(f"this is {shown}, and does not count as a review")
    elif ignore_whitespace and format.patch:
        output.note("changes of whitespace are hidden, so this does not count as a review")
    for warning in found.warnings:
        output.warn(warning)
