"""The flags that select sessions by group, state and age."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import open_sessions
from harness.core import output
from harness.core.text import parse_duration
from harness.project.repository import Repository, find_repository

if TYPE_CHECKING:
    from harness.workflows.selection import Selection

InGroup = Annotated[str | None, typer.Option("--group", metavar="G", help="Select the sessions of a group.")]
InState = Annotated[
    list[str] | None,
    typer.Option("--state", metavar="S", help="Select the sessions in a state. Repeat it, or use commas."),
]
Since = Annotated[
    str | None,
    typer.Option("--since", metavar="DUR", help="Select the sessions made within this long, such as 12h."),
]
Every = Annotated[bool, typer.Option("--all", "-a", help="Select every session.")]


def selection_from(
    group: str | None, states: list[str] | None, since: str | None = None, *, removed: bool = False
) -> "Selection":
    from harness.workflows.selection import Selection

    names = (name.strip().lower().replace("-", "_") for typed in states or () for name in typed.split(","))
    seconds = None if since is None else parse_duration(since)
    return Selection(group=group, states=tuple(names), since=seconds, removed=removed)


def open_selected(
    typed: list[str] | None, selection: "Selection", *, every: bool = False, exact: bool = False
) -> tuple[Repository, list[str]]:
    """The sessions that are named, or that the filters select. With neither, the human picks one."""
    from harness.workflows.selection import select

    if not selection.filters and (typed or not every):
        return open_sessions(typed, exact=exact)
    repo = find_repository()
    found = [record.id for record in select(repo, selection, typed or (), output.note, exact=exact)]
    if not found:
        output.note("no session matches")
    return repo, found
