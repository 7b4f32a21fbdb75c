"""`session metrics`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.cli.filters import InGroup, InState, selection_from
from harness.core import output
from harness.project.repository import find_repository

if TYPE_CHECKING:
    from harness.workflows.metrics import Metrics

_HEADER = ("ID", "DRIVER", "TIME", "TURNS", "TOOL CALLS", "TOKENS IN", "TOKENS OUT", "COST")


def metrics(
    session: SessionId = None,
    all_: Annotated[bool, typer.Option("--all", "-a", help="Count removed sessions too.")] = False,
    group: InGroup = None,
    state: InState = None,
    json: Json = False,
) -> None:
    """Show the time, turns, tool calls, tokens and cost of one session, or of all.

    What an agent does not report is shown as -, and is null in JSON. A + marks a sum that lacks some runs.

    Examples:
      gz-ia session metrics
      gz-ia session metrics --all --group night
      gz-ia session metrics fix-login --json
    """
    from harness.workflows.metrics import all_metrics, session_metrics

    if session is not None:
        one = session_metrics(*open_session(session))
        if json:
            output.print_json(one)
        else:
            output.table(_HEADER, [(one.id, one.driver, *_cells(one))])
        _explain_partial(one)
        return
    total = all_metrics(find_repository(), selection_from(group, state, removed=all_))
    if json:
        output.print_json(total)
    elif total.sessions:
        rows = [(one.id, one.driver, *_cells(one)) for one in total.sessions]
        output.table(_HEADER, [*rows, [(cell, "bold") for cell in ("total", "", *_cells(total))]])
    else:
        output.tell("No sessions yet. Start one: gz-ia session new")
    _explain_partial(total)
    for warning in total.warnings:
        output.warn(warning)


def _explain_partial(found: "Metrics") -> None:
    if found.partial:
        output.note(f"the total is partial: some runs reported no {' or '.join(found.partial)}")


def _cells(found: "Metrics") -> list[str]:
    more_tokens, more_cost = ("+" * (measure in found.partial) for measure in ("tokens", "cost"))
    cost, tokens = found.cost_usd, (found.tokens.input, found.tokens.output)
    return [
        "-" if found.duration_s is None else _clock(round(found.duration_s)),
        *("-" if count is None else f"{count:,}" for count in (found.turns, found.tool_calls)),
        *("-" if count is None else f"{count:,}{more_tokens}" for count in tokens),
        "-" if cost is None else f"${cost:.{2 if cost >= 0.1 else 4}f}{more_cost}",
    ]


def _clock(seconds: int) -> str:
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
