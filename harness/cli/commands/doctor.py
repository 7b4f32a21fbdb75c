"""`doctor`."""

import typer

from harness.cli.common import Json
from harness.core import output

_MARKS = {"ok": ("ok", "green"), "note": ("note", "yellow"), "error": ("error", "red bold")}


def doctor(json: Json = False) -> None:
    """Check git, the repository, the configuration, the agents, tmux and the sandbox.

    Exits 1 if something that gz-ia needs is broken. A note is about something optional.

    Examples:
      gz-ia doctor
    """
    from harness.workflows.doctor import diagnose

    diagnosis = diagnose()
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
