"""Races: what `new` says of one, `session compare` and `session keep`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, SessionId, Yes, complete_session, confirm, open_session
from harness.core import output
from harness.core.output import Span
from harness.core.text import format_duration, one_line, plural
from harness.project.repository import Repository, find_repository

if TYPE_CHECKING:
    from harness.workflows.compare import Compared
    from harness.workflows.race import Race


def report_race(repo: Repository, race: "Race", *, json: bool) -> None:
    """Ends the command."""
    from harness.cli.session_table import print_sessions
    from harness.workflows.listing import describe_each

    for notice in race.notices:
        output.note(notice)
    if known := len(race.sessions) - len(race.added):
        output.note(f"{plural(known, 'session')} of this race existed already, and nothing was started there")
    sessions = describe_each(repo, race.sessions)
    if json:
        output.print_json({"group": race.group, "sessions": sessions})
    else:
        print_sessions(sessions)
        if race.added:
            output.done(f"a race of {plural(len(sessions), 'session')}, in the group {race.group}")
        output.hint(f"wait for them: gz-ia session wait --group {race.group}")
        output.hint(f"then see who won: gz-ia session compare {race.group}")
    raise typer.Exit(4 if race.failed else 0)


def compare(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="GROUP | ID...", help="A group, or sessions.", autocompletion=complete_session
        ),
    ],
    json: Json = False,
) -> None:
    """Check each session's work by itself, in its sandbox, and show one table, best first.

    Work that passes comes first, and then the smallest. Work that deletes or skips tests is flagged.

    Examples:
      gz-ia session compare fix-login
      gz-ia session compare fix-login-claude fix-login-codex
    """
    from harness.workflows.compare import compare_sessions, find_rivals

    repo = find_repository()
    found = compare_sessions(repo, find_rivals(repo, names, output.note), output.tell)
    if json:
        output.print_json(found)
        return
    output.table(("ID", "CHECK", "CHANGES", "TIME", "COST", "LAST MESSAGE"), map(_cells, found.sessions))
    for row in found.sessions:
        if row.failed:
            output.note(f"{row.id}: `{row.failed.command}` exited with code {row.failed.exit_code}")
        for warning in row.warnings:
            output.warn(f"{row.id}: {warning}")
    for warning in found.warnings:
        output.warn(warning)
    if len(found.sessions) > 1:
        first, second = (row.id for row in found.sessions[:2])
        output.hint(f"see how two differ: gz-ia session diff {first} --against {second}")
        if found.group:
            output.hint("keep one, and remove the others: gz-ia session keep ID")


def _cells(row: "Compared") -> tuple[Span, ...]:
    size = row.changes
    style = "yellow" if row.loses_tests else {"passed": "green", "failed": "red", None: ""}[row.check]
    return (
        (row.id, "bold"),
        ((row.check or "-") + ", loses tests" * row.loses_tests, style),
        f"{plural(size.files, 'file')} +{size.added} -{size.deleted}" if size.files else "none",
        "-" if row.duration_s is None else format_duration(row.duration_s),
        "-" if row.cost_usd is None else f"${row.cost_usd:.2f}",
        one_line(row.last_message or "", 200) or (row.state, "dim"),
    )


def keep(session: SessionId = None, yes: Yes = False, json: Json = False) -> None:
    """Keep one session of a group, and remove the others. `restore` brings any of them back.

    Examples:
      gz-ia session keep fix-login-codex
    """
    from harness.review.hints import workable
    from harness.workflows import compare as races

    repo, session = open_session(session, exact=yes)
    plan = races.preview_keep(repo, session)
    if plan.others and not yes:
        output.tell(f"This keeps {session}, and removes {', '.join(plan.others)}.")
        for warning in plan.warnings:
            output.warn(warning)
        confirm("Go ahead?", yes=False)
    kept = races.keep(repo, plan, output.tell)
    if json:
        output.print_json(kept)
        return
    for warning in (warning for result in kept.results for warning in result.warnings):
        output.warn(warning)
    if kept.removed:
        output.done(f"kept {session}, and removed {', '.join(kept.removed)}")
        output.hint(f"to bring one back: gz-ia session restore {kept.removed[0]}")
    else:
        output.say(f"{session}: nothing else is left to remove in the group {kept.group}")
    output.hint(*workable(repo, [f"land it: gz-ia session get {session}"]))
