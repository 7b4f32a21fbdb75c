"""`note add`, `list`, `edit`, `drop` and `send`."""

import re
from typing import Annotated

import typer

from harness.cli.common import Json, SessionId, from_root, open_session
from harness.core import output
from harness.core.errors import InputError
from harness.core.text import plural

Text = Annotated[str, typer.Argument(metavar="TEXT", help="What the agent should do.")]


def add(
    session: SessionId = None,
    text: Text = "",
    on: Annotated[
        str | None,
        typer.Option("--on", metavar="PATH[:LINE[-LINE]]", help="The file or lines that it is about."),
    ] = None,
    removed: Annotated[
        bool, typer.Option("--removed", help="The lines are numbered as they were before the change.")
    ] = False,
    json: Json = False,
) -> None:
    """Write a review note. It waits, with the code that it is about, until you send it.

    Examples:
      gz-ia note add fix-login --on src/auth.py:40-44 "Reuse check_token here"
      gz-ia note add fix-login "Add a test for the expired case"
    """
    from harness.sessions.schema import Note
    from harness.workflows import notes

    repo, session = open_session(session)
    note = Note()
    if on is not None:
        lines = re.fullmatch(r"(?s)(.*):([0-9]{1,9})(?:-([0-9]{1,9}))?\s*", on)
        span = (int(lines[2]), int(lines[3] or lines[2])) if lines else None
        note = notes.note_at(repo, session, from_root(repo, lines[1] if lines else on), span, removed)
    note.text = text
    note, added = notes.add_note(repo, session, note)
    if json:
        output.print_json({"id": session, "note": note, "added": added})
    elif added:
        output.done(f"added note {note.n} on {note.place}")
        output.hint(f"when you have written them all: gz-ia note send {session}")
    else:
        output.say(f"note {note.n} says that already")


def list_(session: SessionId = None, json: Json = False) -> None:
    """List the notes that are not sent yet: a session's, or those of all.

    Examples:
      gz-ia note list
      gz-ia note list fix-login --json
    """
    from harness.project.repository import find_repository
    from harness.sessions.records import load, load_all

    if session is None:
        records = [record for record in load_all(find_repository())[0] if record.state != "removed"]
    else:
        records = [load(*open_session(session))]
    found = [(record.id, note) for record in records for note in record.notes]
    if json:
        output.print_json({"notes": [{"session": id, **note.model_dump()} for id, note in found]})
    elif found:
        rows = [[id, str(note.n), note.place, " ".join(note.text.split())] for id, note in found]
        output.table(("SESSION", "N", "ON", "NOTE"), rows)
    else:
        output.tell("No notes are waiting.")


def edit(
    session: SessionId,
    n: Annotated[int, typer.Argument(metavar="N", help="The note's number.")],
    text: Text,
    json: Json = False,
) -> None:
    """Change what a note says.

    Examples:
      gz-ia note edit fix-login 2 "Reuse check_token, and delete this copy"
    """
    from harness.workflows import notes

    repo, id = open_session(session)
    note = notes.edit_note(repo, id, n, text)
    if json:
        output.print_json({"id": id, "note": note})
    else:
        output.done(f"changed note {n}")


def drop(
    session: SessionId = None,
    numbers: Annotated[list[int] | None, typer.Argument(metavar="N...", help="The notes' numbers.")] = None,
    all: Annotated[bool, typer.Option("--all", help="Every note of the session.")] = False,
    json: Json = False,
) -> None:
    """Delete notes without sending them.

    Examples:
      gz-ia note drop fix-login 2 3
      gz-ia note drop fix-login --all
    """
    from harness.workflows import notes

    repo, session = open_session(session)
    if bool(numbers) == all:
        raise InputError("usage", "give either numbers or --all", f"see them: gz-ia note list {session}")
    dropped = notes.drop_notes(repo, session, None if all else numbers)
    if json:
        output.print_json({"id": session, "dropped": dropped})
        return
    for note in dropped:
        output.done(f"dropped note {note.n} on {note.place}: {note.text}")
    if not dropped:
        output.say("nothing to drop")


def send(
    session: SessionId = None,
    prompt: Annotated[
        str | None, typer.Option("--prompt", "-p", metavar="TEXT", help="Send this wording in their place.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the prompt, and send nothing.")] = False,
    json: Json = False,
) -> None:
    """Send a session's notes to its agent as one prompt, as `session send` would, and forget them.

    Examples:
      gz-ia note send fix-login
      gz-ia note send fix-login --dry-run
    """
    from harness.sessions.records import load_present
    from harness.workflows import notes

    repo, session = open_session(session)
    waiting = load_present(repo, session).notes
    prompt = (notes.as_prompt(waiting) if prompt is None else prompt) if waiting else ""
    sent = notes.send_notes(repo, session, waiting, prompt) if waiting and not dry_run else None
    for notice in sent.notices if sent else ():
        output.note(notice)
    if json:
        delivery = sent and sent.delivery
        output.print_json({"id": session, "notes": waiting, "prompt": prompt, "delivery": delivery})
    elif sent:
        verb = "queued" if sent.delivery == "queued" else "sent"
        output.done(f"{verb} {plural(len(waiting), 'note')} for {session}")
    else:
        output.say(prompt or f"session {session} has no notes to send")
