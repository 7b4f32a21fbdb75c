"""Notes for later sessions. An agent proposes one, and only those that the human keeps are passed on."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from harness.core.errors import HarnessError, InputError
from harness.core.files import locked, save_text, write_atomically
from harness.core.model import Model
from harness.core.secrets import mask
from harness.core.text import decode, printable
from harness.project.repository import Repository
from harness.sessions.paths import memory_lock, proposed_memories, worktrees_lock
from harness.sessions.schema import now
from harness.worktrees.folders import MEMORY_FILE, prepare_checkout

LONGEST_NOTE = 1_000
LARGEST_MEMORY = 16_000  # characters, of all kept notes
_MOST_PROPOSALS = 20  # of one session, waiting at once

_HEADING = "# Notes that gz-ia gives to every agent, one on each line\n"
_BULLET = re.compile(r"^\s*[-*+](\s+|$)")


class Memory(Model):
    id: str
    """Made from the text, so a note has no duplicates, and the file needs no ids."""
    text: str
    state: Literal["proposed", "kept"]
    session: str | None = None
    """Whose agent proposed it. Known only until it is kept."""
    ts: str | None = None


def kept(repo: Repository) -> list[Memory]:
    notes = filter(None, map(_note_on, _lines(repo)))
    return [Memory(id=_id(text), text=text, state="kept") for text in dict.fromkeys(notes)]


def proposed(repo: Repository, *sessions: str) -> list[Memory]:
    """Oldest first; of all sessions if none is named. An agent sees only its own."""
    notes, agent = filter(None, map(_read, proposed_memories(repo).glob("*.json"))), repo.calling_agent
    found = (n for n in notes if (not sessions or n.session in sessions) and agent in (None, n.session))
    return sorted(found, key=lambda note: note.ts or "")


def notes_for_agents(repo: Repository) -> tuple[list[str], list[str]]:
    """The newest kept notes that fit, and a warning if an edit by hand has made them too many."""
    everything, notes, room = kept(repo), list[str](), LARGEST_MEMORY
    for note in reversed(everything):
        if len(note.text) <= room:
            notes.insert(0, note.text)
            room -= len(note.text)
    if left := len(everything) - len(notes):
        size = f"{MEMORY_FILE} holds over {LARGEST_MEMORY:,} characters"
        return notes, [f"{size}, so {left} of its notes are left out: shorten it"]
    return notes, []


def propose(repo: Repository, session: str, text: str) -> Memory:
    text = _clean(text)
    note = Memory(id=_id(text), text=text, state="proposed", session=session, ts=now())
    if known := next((each for each in kept(repo) if each.id == note.id), None):
        return known
    if len([each for each in proposed(repo, session) if each.id != note.id]) >= _MOST_PROPOSALS:
        raise InputError("memory_full", f"{_MOST_PROPOSALS} of your notes already wait for the human")
    write_atomically(_proposal_path(repo, note), note.model_dump_json())
    return note


def add(repo: Repository, text: str) -> Memory:
    with _changing(repo):
        return _keep(repo, text, None)


def keep(repo: Repository, id: str, edited: str | None = None) -> Memory:
    """With `edited`, in other words. That also rewrites a note that is kept already."""
    with _changing(repo):
        note = _find(repo, id)
        if note.state == "kept" and edited is None:
            return note
        return _keep(repo, note.text if edited is None else edited, note)


def drop(repo: Repository, id: str) -> Memory:
    with _changing(repo):
        dropped = map(_read, proposed_memories(repo).glob("*.dropped"))  # so that this can be repeated
        note = _find(repo, id, filter(None, dropped))
        write_atomically(_proposal_path(repo, note).with_suffix(".dropped"), note.model_dump_json())
        if note.state == "kept":
            _save(repo, [line for line in _lines(repo) if _note_on(line) != note.text])
        _proposal_path(repo, note).unlink(missing_ok=True)
        return note


@contextmanager
def _changing(repo: Repository) -> Iterator[None]:
    repo.require_human("change what is remembered")
    with locked(worktrees_lock(repo)):
        prepare_checkout(repo)
    with locked(memory_lock(repo)):
        yield


def _keep(repo: Repository, text: str, replaced: Memory | None) -> Memory:
    text = _clean(text)
    note, before = Memory(id=_id(text), text=text, state="kept"), _lines(repo)
    old = replaced.text if replaced else None
    lines = [f"- {text}" if old and _note_on(line) == old else line for line in before]
    if text not in map(_note_on, lines):
        lines = [*(lines or [_HEADING]), f"- {text}"]
    if _size(lines) > max(LARGEST_MEMORY, _size(before)):
        raise HarnessError(
            "memory_full",
            f"the kept notes would pass {LARGEST_MEMORY:,} characters, so this one was not kept",
            f"make room: gz-ia memory list, then gz-ia memory drop ID; or shorten {MEMORY_FILE}",
        )
    if lines != before:
        _save(repo, lines)
    for decided in filter(None, (note, replaced)):
        _proposal_path(repo, decided).unlink(missing_ok=True)
    return note


def _find(repo: Repository, id: str, more: Iterable[Memory] = ()) -> Memory:
    for note in chain(kept(repo), proposed(repo), more):
        if note.id == id.strip().lower():
            return note
    raise InputError("unknown_memory", f"there is no note {id!r}", "see them all: gz-ia memory list")


def _clean(text: str) -> str:
    """One line, with nothing in it that the human would not see when reviewing it."""
    text = " ".join(_BULLET.sub("", mask(text)).split())
    text = "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in printable(text))
    if not text:
        raise InputError("invalid_input", "the note is empty", "say what later sessions should know")
    if len(text) > LONGEST_NOTE:
        raise InputError("invalid_input", f"the note has over {LONGEST_NOTE:,} characters", "shorten it")
    return text


def _note_on(line: str) -> str:
    return "" if re.match(r"#+(\s|$)", line) else " ".join(_BULLET.sub("", line).split())


def _size(lines: list[str]) -> int:
    return sum(len(_note_on(line)) for line in lines)


def _id(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _proposal_path(repo: Repository, note: Memory) -> Path:
    return proposed_memories(repo) / f"{note.id}.json"


def _read(path: Path) -> Memory | None:
    try:
        return Memory.model_validate_json(path.read_bytes())
    except FileNotFoundError:  # decided meanwhile
        return None
    except ValidationError:
        return Memory(id=path.stem, text=f"(damaged: {path})", state="proposed")


def _lines(repo: Repository) -> list[str]:
    path = repo.checkout / MEMORY_FILE
    # A clone's link could lead to any file of the human's.
    if path.is_symlink() or (path.exists() and (path.parent.is_symlink() or not path.is_file())):
        raise HarnessError("in_the_way", f"{path} is not a plain file", "replace it with one, or remove it")
    text = decode(path.read_bytes(), str(path)).rstrip() if path.exists() else ""
    return text.split("\n") if text else []


def _save(repo: Repository, lines: list[str]) -> None:
    save_text(repo.checkout / MEMORY_FILE, "".join(f"{line}\n" for line in lines))
