"""Review notes. They wait in the session's record, and go to the agent as one prompt."""

import os
import re
from collections.abc import Collection, Sequence

from harness.core.errors import HarnessError, InputError
from harness.core.secrets import mask
from harness.core.text import plural, printable
from harness.project.repository import Repository
from harness.review.diff import DiffFormat, diff_session
from harness.review.read import read_file
from harness.sessions.records import editing, load_present
from harness.sessions.schema import Note
from harness.workflows import send

_MOST_QUOTED = 12
_LONGEST_QUOTED = 200


def quoted(sign: str, text: str) -> str:
    """A line of a patch, as a note keeps it."""
    return sign + text[:_LONGEST_QUOTED].rstrip()


def note_on(path: str, first: int, last: int, lines: Sequence[str], *, removed: bool) -> Note:
    """A note with no text yet. Of many `lines`, the last is kept too: the note is shown under it."""
    quote = lines if len(lines) <= _MOST_QUOTED else [*lines[: _MOST_QUOTED - 1], "…", lines[-1]]
    return Note(path=path, first=first, last=last, removed=removed, quote=list(quote))


def note_at(repo: Repository, session: str, path: str, span: tuple[int, int] | None, removed: bool) -> Note:
    """A note with no text yet, on a file of the session as it is now, or on a span of its lines."""
    diff = diff_session(repo, session, DiffFormat(paths=[path], context=10**6))
    if not span and diff.files:
        return Note(path=path)
    if len(diff.files) == 1 and len(parts := re.split(r"(?m)^@@ .*\n", diff.patch or "")) > 1:
        signs = (" ", "-" if removed else "+")
        lines = [quoted(line[0], line[1:]) for line in parts[1].split("\n") if line.startswith(signs)]
    else:  # unchanged or binary. If it does not exist, this says so
        text = os.fsdecode(read_file(repo, session, path))
        lines = [] if "\0" in text else [quoted(" ", line) for line in text.removesuffix("\n").split("\n")]
    if not span:
        return Note(path=path)
    first, last = span
    if not 1 <= first <= last <= len(lines):
        raise InputError(
            "invalid_input",
            f"{path} {'had' if removed else 'has'} {plural(len(lines), 'line')} of text, "
            f"so there is no line {first if first == last else f'range {first}-{last}'}",
            f"see its lines: gz-ia session diff {session} -- {path}",
            "for a line that the agent deleted, add --removed",
        )
    return note_on(path, first, last, lines[first - 1 : last], removed=removed)


def add_note(repo: Repository, session: str, note: Note) -> tuple[Note, bool]:
    """Returns the note as stored, and whether it is new."""
    _require_notes(repo, session)
    note = note.model_copy(update=mask({"text": _checked(note.text), "quote": note.quote}))
    with editing(repo, session) as record:
        for known in record.notes:
            if (known.place, known.text) == (note.place, note.text):
                return known, False
        note.n = record.last_note = record.last_note + 1  # never reused, so repeating a drop is safe
        record.notes.append(note)
    return note, True


def edit_note(repo: Repository, session: str, n: int, text: str) -> Note:
    _require_notes(repo, session)
    text = mask(_checked(text))
    with editing(repo, session) as record:
        if not (note := next((note for note in record.notes if note.n == n), None)):
            raise _unknown(session, n)
        note.text = text
    return note


def drop_notes(repo: Repository, session: str, numbers: Collection[int] | None) -> list[Note]:
    """With None, all of them. Returns those that were still there."""
    _require_notes(repo, session)
    with editing(repo, session) as record:
        if never := [n for n in numbers or () if not 1 <= n <= record.last_note]:
            raise _unknown(session, never[0])
        dropped = [note for note in record.notes if numbers is None or note.n in numbers]
        record.notes = [note for note in record.notes if note not in dropped]
    return dropped


def send_notes(repo: Repository, session: str, notes: Sequence[Note], prompt: str) -> send.Sent:
    """A note is forgotten only once the agent has it, and not if it was changed meanwhile."""
    sent = send.send_message(repo, session, prompt)
    if sent.delivery == "failed":
        raise HarnessError(
            "not_sent",
            f"the notes were not sent, because the agent of session {session} failed to start; they are kept",
            f"see why: gz-ia session show {session}",
        )
    with editing(repo, session) as record:
        record.notes = [note for note in record.notes if note not in notes]
    return sent


def as_prompt(notes: Sequence[Note]) -> str:
    parts = ["I have reviewed your changes. Please address these comments."]
    for note in sorted(notes, key=lambda note: (note.path or "", note.first or 0)):
        place = [note.place] if note.path else []
        parts.append("\n".join([*place, *(f"> {line}" for line in note.quote), note.text]))
    return printable("\n\n".join(parts))


def _require_notes(repo: Repository, session: str) -> None:
    repo.require_human("change review notes")
    load_present(repo, session)


def _checked(text: str) -> str:
    if not text.strip():
        raise InputError("invalid_input", "the note is empty", "say what the agent should do")
    return text.strip()


def _unknown(session: str, n: int) -> InputError:
    hint = f"see its notes: gz-ia note list {session}"
    return InputError("not_found", f"session {session} has no note {n}", hint)
