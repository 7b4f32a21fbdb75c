"""`driver list`."""

from typing import TYPE_CHECKING

from harness.cli.common import Json
from harness.core import output
from harness.core.errors import InputError
from harness.core.output import Span
from harness.project.repository import find_repository

if TYPE_CHECKING:
    from harness.workflows.agents import DriverReport


def list_(json: Json = False) -> None:
    """List the drivers: the version found, and how each mode is enforced.

    Examples:
      gz-ia driver list
    """
    from harness.workflows.agents import list_drivers

    try:
        repo = find_repository()
    except InputError:
        repo = None  # only the team's drivers need a repository
    reports = list_drivers(repo)
    if json:
        output.print_json({"drivers": reports})
        return
    for report in reports:
        output.say((report.name, "bold"), "  ", *_status(report))
        for mode, how in report.modes.items() if any(report.modes.values()) else ():
            why = f": {report.refusals[mode]}" if mode in report.refusals else ""
            output.say((f"  {mode:12}", "dim"), how or (f"refused{why}", "yellow"))
        for step in report.hints:
            output.say(("  hint: ", "cyan"), step)


def _status(report: "DriverReport") -> list[Span]:
    if report.problem:
        return [(report.problem, "red")]
    found = report.version or ("installed" if report.program else "built in")
    status: list[Span] = [(found, "green") if report.installed else ("not installed", "dim")]
    if report.default:
        status.append(", the default")
    if report.configured:
        status += [", ", ("unverified: its modes are as your configuration says", "yellow")]
    elif not report.verified:
        status += [", ", ("unverified: never tested against the real agent", "yellow")]
    return status
