"""`session metrics`."""

from typing import TYPE_CHECKING

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.project.repository import find_repository

if TYPE_CHECKING:
    from harness.workflows.metrics import Metrics

_HEADER = ("ID", "DRIVER", "TIME", "TURNS", "TOOL CALLS", "TOKENS IN", "TOKENS OUT", "COST")


def metrics(session: SessionId = None, json: Json = False) -> None:
    """Show the time, turns, tool calls, tokens and cost of one session, or of all.

    What an agent does not report is shown as -, and is null in JSON.

    Examples:
      gz-ia session metrics
      gz-ia session metrics fix-login --json
    """
    from harness.workflows.metrics import all_metrics, session_metrics

    if session is not None:
        one = session_metrics(*open_session(session))
        if json:
            output.print_json(one)
        else:
            output.table(_HEADER, [(one.id, one.driver, *_cells(one))])
        return
    total = all_metrics(find_repository())
    if json:
        output.print_json(total)
    elif total.sessions:
        rows = [(one.id, one.driver, *_cells(one)) for one in total.sessions]
        output.table(_HEADER, [*rows, [(cell, "bold") for cell in ("total", "", *_cells(total))]])
    else:
        output.tell("No sessions yet. Start one: gz-ia session new")
    for warning in total.warnings:
        output.warn(warning)


def _cells(found: "Metrics") -> list[str]:
    counts = (found.turns, found.tool_calls, found.tokens.input, found.tokens.output)
    return [
        "-" if found.duration_s is None else _clock(round(found.duration_s)),
        *("-" if count is None else f"{count:,}" for count in counts),
        "-" if found.cost_usd is None else f"${found.cost_usd:.{2 if found.cost_usd >= 0.1 else 4}f}",
    ]


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
