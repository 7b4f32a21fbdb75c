"""Hunks on the command line: their option, their heading, and the questions of `get --patch`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.changes import styled_patch
from harness.cli.common import can_ask
from harness.core import output
from harness.core.errors import HarnessError
from harness.core.text import printable
from harness.project.repository import Repository

if TYPE_CHECKING:
    from harness.review.hunks import Hunk
    from harness.review.numbering import ChosenHunks
    from harness.review.plan import GetOptions

HunkNumbers = Annotated[
    list[int] | None,
    typer.Option("--hunk", metavar="N", help="Only this hunk of the last diff --hunks; repeatable."),
]

_ANSWERS = {"y": "yes", "n": "no", "a": "all of this file", "d": "none of this file", "q": "none of the rest"}


def heading(hunk: "Hunk") -> str:
    return printable(f"hunk {hunk.n}: {hunk.path}").replace("\n", "\\n")


def ask_about_hunks(repo: Repository, session: str, options: "GetOptions") -> "ChosenHunks":
    """The hunks are of one snapshot, whatever the agent writes while the human decides."""
    from harness.review.diff import DiffFormat, mark_reviewed
    from harness.review.numbering import ChosenHunks, diff_hunks
    from harness.review.preconditions import checked_out, unresolved_error
    from harness.review.selection import matching_paths

    repo.require_human("get a session's work")
    if not can_ask():
        raise HarnessError(
            "confirmation_required",
            "--patch asks about each hunk, and there is no terminal to ask on; nothing was changed",
            f"number the hunks, then give their numbers with --hunk: gz-ia session diff {session} --hunks",
        )
    checked_out(repo)
    found = diff_hunks(repo, session, DiffFormat())
    if conflicts := found.numbering.snapshot.conflicts:
        raise unresolved_error(session, f"session {session} has unresolved conflicts:", conflicts)
    for warning in found.warnings:
        output.warn(warning)
    wanted = matching_paths(found.files, options.paths, "--path")
    excluded = matching_paths(found.files, options.exclude, "--exclude")
    offered = [h for h in found.hunks if h.path not in excluded and (h.path in wanted or not wanted)]
    answer, path, asked, numbers = "", "", 0, []
    for count, hunk in enumerate(offered, 1):
        if answer != "q" and not (answer in ("a", "d") and hunk.path == path):
            output.tell("\n", *styled_patch(hunk.patch))
            answer, path, asked = _ask(f"({count}/{len(offered)}) Take this hunk?"), hunk.path, asked + 1
        if answer in ("y", "a"):
            numbers.append(hunk.n)
    if asked == len(found.hunks):
        mark_reviewed(repo, session, found.numbering.snapshot)
    return ChosenHunks(found.numbering, numbers)


def _ask(question: str) -> str:
    while True:
        print(f"{question} [{','.join(_ANSWERS)},?] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            raise HarnessError("declined", "you declined; nothing was changed")
        if (word := line.strip().lower()) in (*_ANSWERS, "yes", "no"):
            return word[0]
        output.table((), list(_ANSWERS.items()), err=True)
