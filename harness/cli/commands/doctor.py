"""`doctor`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json
from harness.core import output

if TYPE_CHECKING:
    from harness.workflows.doctor import Diagnosis

_MARKS = {"ok": ("ok", "green"), "note": ("note", "yellow"), "error": ("error", "red bold")}


def doctor(
    notify: Annotated[
        bool, typer.Option("--notify", help="Send a test notice, and exit 1 if that fails.")
    ] = False,
    json: Json = False,
) -> None:
    """Check git, the repository, the configuration, the agents, notices, tmux and the sandbox.

    Exits 1 if something that gz-ia needs is broken. A note is about something optional.

    Examples:
      gz-ia doctor
      gz-ia doctor --notify
    """
    from harness.workflows.doctor import diagnose

    report_diagnosis(diagnose(send_notice=notify), json=json)


def report_diagnosis(diagnosis: "Diagnosis", *, json: bool) -> None:
    if json:
        output.print_json(diagnosis)
    else:
        rows: list[tuple[output.Span, ...]] = []
        for finding in diagnosis.checks:
            rows.append((_MARKS[finding.status], (finding.name, "bold"), " ".join(finding.message.split())))
            rows += [("", "", (hint, "dim")) for hint in finding.hints]
        output.table((), rows)
    if not diagnosis.ok:
        raise typer.Exit(1)
