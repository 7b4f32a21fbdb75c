"""`session read`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.changes import print_exact, print_files, totals
from harness.cli.common import Json, SessionId, from_root, open_session
from harness.core import output
from harness.core.errors import InputError

if TYPE_CHECKING:
    from harness.review.read import SessionReport

_CHECK_LINES = 12


def read(
    session: SessionId = None,
    path: Annotated[str | None, typer.Argument(metavar="PATH", help="Print this file instead.")] = None,
    checkpoint: Annotated[
        int | None, typer.Option("--checkpoint", metavar="N", help="Print PATH as it was at this checkpoint.")
    ] = None,
    json: Json = False,
) -> None:
    """Show the task, the agent's last message, its commits, the changed files and any warnings.

    Examples:
      gz-ia session read fix-login
      gz-ia session read fix-login src/auth.py
      gz-ia session read fix-login src/auth.py --checkpoint 2
    """
    from harness.review.read import read_file, read_session

    repo, session = open_session(session)
    if path is not None:
        path = from_root(repo, path)
        content = read_file(repo, session, path, checkpoint)
        if json:
            when = {} if checkpoint is None else {"checkpoint": checkpoint}
            output.print_json({"id": session, "path": path, **when, **_as_json(content)})
        else:
            print_exact(content)
    elif checkpoint is not None:
        raise InputError(
            "usage",
            "--checkpoint needs the path of a file",
            f"see its files: gz-ia session diff {session} --checkpoint {checkpoint} --name-only",
        )
    elif json:
        output.print_json(read_session(repo, session))
    else:
        _print_reading(read_session(repo, session))


def _as_json(content: bytes) -> dict[str, str]:
    from base64 import b64encode

    try:
        return {"encoding": "utf-8", "content": content.decode()}
    except UnicodeDecodeError:
        return {"encoding": "base64", "content": b64encode(content).decode()}


def _print_reading(reading: "SessionReport") -> None:
    output.say((reading.id, "bold"), f"  {reading.state}", f": {reading.reason}" if reading.reason else "")
    commits = "\n".join(f"{commit.sha[:8]}  {commit.subject}" for commit in reading.commits)
    notes = "\n".join(f"{note.id}  {note.text}" for note in reading.memories)
    parts = {"Task": reading.task, "Last message": reading.last_message, "Commits": commits}
    if failed := reading.failed_check:
        parts["Failed check"] = "\n".join(
            [f"$ {failed.command}", *failed.output.splitlines()[-_CHECK_LINES:]]
        )
    for title, text in {**parts, "Proposed notes": notes}.items():
        if text:
            output.say((f"\n{title}", "bold"))
            output.say("\n".join(f"  {line}" for line in text.strip().split("\n")))
    output.say(("\nChanges", "bold"), f"  {totals(reading.files) if reading.files else 'none'}")
    print_files(reading.files)
    if reading.left:
        output.say(("\nPartly landed. Left to get", "bold"), f"  {totals(reading.left)}")
        print_files(reading.left)
    for warning in reading.warnings:
        output.warn(warning)
    if reading.files:
        output.hint(f"review it: gz-ia session diff {reading.id}{' --hunks' if reading.left else ''}")
