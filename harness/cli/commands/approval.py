"""`approval list`, `allow` and `deny`."""

from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.common import Json, can_ask, choose, confirm
from harness.cli.requests import request_lines
from harness.core import output
from harness.core.errors import HarnessError, InputError
from harness.core.text import one_line
from harness.project.repository import Repository, find_repository
from harness.workflows.lookup import every_session

if TYPE_CHECKING:
    from harness.workflows.approve import Decided


def _complete(incomplete: str) -> list[str]:
    from harness.workflows.approve import pending

    try:
        return [approval.id for approval in pending(find_repository()) if approval.id.startswith(incomplete)]
    except HarnessError:
        return []


ApprovalId = Annotated[
    str | None,
    typer.Argument(metavar="AID", help="A request's id, from `approval list`.", autocompletion=_complete),
]


def list_(json: Json = False) -> None:
    """Show the requests that wait for an answer, each in full.

    Examples:
      gz-ia approval list
    """
    from harness.workflows.approve import pending, where_to_answer

    repo = find_repository()
    every_session(repo, output.note)
    waiting = pending(repo)
    hints = {
        approval.id: f"gz-ia approval allow {approval.id}, or: gz-ia approval deny {approval.id} --reason …"
        if approval.answerable
        else where_to_answer(repo, approval)
        for approval in waiting
    }
    if json:
        output.print_json({"approvals": [{**dict(each), "hint": hints[each.id]} for each in waiting]})
        return
    for number, approval in enumerate(waiting):
        if number:
            output.say()
        for line in request_lines(repo, approval):
            output.say(*line)
        output.hint(hints[approval.id])
    if not waiting:
        output.tell("Nothing is waiting for an answer.")


def allow(id: ApprovalId = None, json: Json = False) -> None:
    """Let one request through, once.

    Examples:
      gz-ia approval allow 3fa9c1
    """
    from harness.workflows import approve

    repo = find_repository()
    _report(approve.allow(repo, _pick(repo, "Allow") if id is None else id, progress=output.tell), json=json)


def deny(
    id: ApprovalId = None,
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", help="Tell the agent why.")] = "",
    json: Json = False,
) -> None:
    """Refuse one request. The agent goes on without it.

    Examples:
      gz-ia approval deny 3fa9c1 --reason "Use the Makefile"
    """
    from harness.workflows import approve

    repo = find_repository()
    _report(approve.deny(repo, _pick(repo, "Deny") if id is None else id, reason), json=json)


def _pick(repo: Repository, verb: str) -> str:
    from harness.workflows.approve import pending

    waiting = {approval.id: approval for approval in pending(repo) if approval.answerable}
    if not waiting or not can_ask():
        problem = f"name a request: {', '.join(waiting)}" if waiting else "there is no request to choose from"
        raise InputError("usage", problem, "see what waits: gz-ia approval list")
    titles = {id: f"{id}  {each.session}  {one_line(each.tool)}" for id, each in waiting.items()}
    id = choose("Which request?", titles) if len(waiting) > 1 else next(iter(waiting))
    for line in request_lines(repo, waiting[id]):
        output.tell(*line)
    confirm(f"{verb} it?", yes=False)
    return id


def _report(decided: "Decided", *, json: bool) -> None:
    approval = decided.approval
    if json:
        output.print_json({**dict(approval), "changed": decided.changed})
    elif decided.changed:
        link = f": {approval.result['url']}" if approval.result and "url" in approval.result else ""
        output.done(f"{approval.status} {approval.tool} for session {approval.session}{link}")
    else:
        output.say(f"request {approval.id} was already {approval.status}")
