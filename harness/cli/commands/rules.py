"""`approval rules` and `approval test`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, complete_session
from harness.core import output
from harness.project.repository import Repository, find_repository
from harness.workflows.lookup import find_session

if TYPE_CHECKING:
    from harness.sessions.rules import RuleEntry

Session = Annotated[
    str | None,
    typer.Option("--session", metavar="ID", help="For this session.", autocompletion=complete_session),
]

_STYLES = {"allow": "green", "ask": "yellow", "deny": "red"}


def rules(
    forget: Annotated[str | None, typer.Option("--forget", metavar="RULE", help="Drop a kept rule.")] = None,
    session: Session = None,
    json: Json = False,
) -> None:
    """Show the approval rules in force, and where each comes from.

    Examples:
      gz-ia approval rules
      gz-ia approval rules --forget 'pytest *'
    """
    from harness.workflows.rules import forget_rule, list_rules

    repo, session = _open(session)
    forgotten = [] if forget is None else forget_rule(repo, forget, session)
    entries = list_rules(repo, session)
    if json:
        output.print_json({"rules": entries, "forgotten": forgotten})
    elif forget is not None:
        for entry in forgotten:
            output.done(f"forgot {entry.rule} ({_source(entry)})")
        if not forgotten:
            output.say(f"{forget} is not a kept rule; nothing was changed")
            output.hint("see those that are: gz-ia approval rules")
    elif entries:
        rows: list[list[output.Span]] = [[(e.effect, _STYLES[e.effect]), e.rule, _source(e)] for e in entries]
        output.table(["EFFECT", "RULE", "SOURCE"], rows)
    else:
        output.tell("There are no rules, so a supervised agent asks about every edit and command.")
        output.hint('add some to your configuration: [approvals] allow = ["@read-only", "@edits"]')


def test(
    command: Annotated[str, typer.Argument(metavar="COMMAND", help="A shell command, in quotes.")],
    session: Session = None,
    json: Json = False,
) -> None:
    """Say whether the rules allow a command, deny it or leave it to you, and why. It is not run.

    Examples:
      gz-ia approval test 'git log --oneline -5'
      gz-ia approval test --session fix-login 'npm test'
    """
    from harness.workflows.rules import explain

    repo, session = _open(session)
    verdict = explain(repo, command, session or repo.inside)
    if json:
        output.print_json(asdict(verdict))
    else:
        output.say((verdict.decision, f"{_STYLES[verdict.decision]} bold"), f": {verdict.reason}")


def _open(typed: str | None) -> tuple[Repository, str | None]:
    from harness.project.config import load_config
    from harness.sessions.rules import trust_notice

    repo = find_repository()
    if notice := trust_notice(load_config(repo)):
        output.note(notice)
    return repo, None if typed is None else find_session(repo, typed, output.note)


def _source(entry: "RuleEntry") -> str:
    return {
        "user": "your configuration",
        "team": "the team's configuration",
        "repo": "kept for the repository",
        "session": f"kept for session {entry.session}",
    }[entry.source]
