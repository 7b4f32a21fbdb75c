"""`memory`: list, add, keep, drop and review."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, can_ask, choose
from harness.core import output
from harness.core.errors import HarnessError
from harness.core.text import plural
from harness.project.repository import Repository, find_repository

if TYPE_CHECKING:
    from harness.toolkits.memory import Memory

NoteId = Annotated[str, typer.Argument(metavar="ID", help="A note's id, from: gz-ia memory list.")]


def list_(json: Json = False) -> None:
    """Show the notes that every agent gets, and those that agents have proposed.

    Examples:
      gz-ia memory list
    """
    from harness.toolkits import memory

    repo = find_repository()
    kept, proposed = memory.kept(repo), memory.proposed(repo)
    if json:
        output.print_json({"memories": [*kept, *proposed]})
        return
    for note in kept:
        output.say((note.id, "dim"), f"  {note.text}")
    for note in proposed:
        output.say((note.id, "dim"), (f"  proposed by {note.session}: ", "yellow"), note.text)
    for warning in memory.notes_for_agents(repo)[1]:
        output.warn(warning)
    if proposed:
        output.hint("keep, edit or drop what is proposed: gz-ia memory review")
    elif not kept:
        output.say("There are no notes.")
        output.hint('add one: gz-ia memory add "…"')


def add(text: Annotated[str, typer.Argument(metavar="TEXT", help="The note.")], json: Json = False) -> None:
    """Keep a note of your own in .harness/memory.md, for every later run.

    Examples:
      gz-ia memory add "The tests need TZ=UTC"
    """
    from harness.toolkits import memory

    _report("kept", memory.add(find_repository(), text), json)


def keep(
    id: NoteId,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Keep these words instead.")
    ] = None,
    json: Json = False,
) -> None:
    """Keep a proposed note, or reword a kept one.

    Examples:
      gz-ia memory keep 3fa9c2d1
      gz-ia memory keep 3fa9c2d1 --text "Only the date tests need TZ=UTC"
    """
    from harness.toolkits import memory

    _report("kept", memory.keep(find_repository(), id, text), json)


def drop(id: NoteId, json: Json = False) -> None:
    """Drop a note, proposed or kept.

    Examples:
      gz-ia memory drop 3fa9c2d1
    """
    from harness.toolkits import memory

    _report("dropped", memory.drop(find_repository(), id), json)


def review(json: Json = False) -> None:
    """Go through the proposed notes, and keep, edit or drop each.

    Without a terminal, it only lists the notes.

    Examples:
      gz-ia memory review
    """
    from harness.toolkits import memory

    repo = find_repository()
    if json or not can_ask():
        list_(json)
    elif not memory.proposed(repo):
        output.say("No note waits for you.")
    else:
        offer_proposals(repo, [], ask=True)


def offer_proposals(repo: Repository, sessions: list[str], *, ask: bool) -> None:
    """If nobody is asked, the notes stay proposed."""
    from harness.toolkits import memory

    notes = memory.proposed(repo, *sessions)
    if notes and not ask:
        output.hint(f"{plural(len(notes), 'note')} proposed for later sessions: gz-ia memory review")
        return
    for note in notes:
        output.tell((f"\n{note.session} proposes a note for later sessions:\n", "bold"), f"  {note.text}")
        try:
            _decide(repo, note)
        except HarnessError as error:
            output.warn(error.with_hints)


def _decide(repo: Repository, note: "Memory") -> None:
    import questionary
    from prompt_toolkit.output import create_output

    from harness.toolkits import memory

    answers = {
        "later": "Decide later",
        "keep": "Keep it",
        "edit": "Edit it, and keep that",
        "drop": "Drop it",
    }
    match choose("Keep it?", answers):
        case "keep":
            _report("kept", memory.keep(repo, note.id))
        case "edit":
            edited = questionary.text("Note:", note.text, output=create_output(sys.stderr)).unsafe_ask()
            _report("kept", memory.keep(repo, note.id, edited))
        case "drop":
            _report("dropped", memory.drop(repo, note.id))


def _report(verb: str, note: "Memory", json: bool = False) -> None:
    if json:
        output.print_json({**dict(note), "state": verb})
    else:
        output.done(f"{verb} {note.id}: {note.text}")
