"""`approval list`, `allow` and `deny`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from harness.cli.common import Json, Yes, can_ask, choose, complete_session, confirm
from harness.cli.requests import request_lines
from harness.core import output
from harness.core.errors import HarnessError, InputError
from harness.core.text import one_line
from harness.project.repository import Repository, find_repository
from harness.workflows.lookup import every_session, find_session

if TYPE_CHECKING:
    from harness.sessions.approvals import Approval
    from harness.sessions.rules import Effect
    from harness.workflows.approve import Decided
    from harness.workflows.rules import Proposal, Scope


def _complete(incomplete: str) -> list[str]:
    from harness.workflows.approve import pending

    try:
        return [approval.id for approval in pending(find_repository()) if approval.id.startswith(incomplete)]
    except HarnessError:
        return []


ApprovalIds = Annotated[
    list[str] | None,
    typer.Argument(metavar="AID...", help="Requests' ids, from `approval list`.", autocompletion=_complete),
]
OfSession = Annotated[
    str | None,
    typer.Option(
        "--session", metavar="ID", help="All that this session asks now.", autocompletion=complete_session
    ),
]
Always = Annotated[
    Literal["session", "repo"] | None,
    typer.Option(
        "--always",
        metavar="session|repo",
        help="Keep a rule that gives this answer from now on, in the session or in the whole repository.",
    ),
]


def list_(json: Json = False) -> None:
    """Show the requests that wait for an answer, each in full.

    Examples:
      gz-ia approval list
    """
    from harness.workflows.always import offers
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
    offered = {each.id: offers(repo, each, "allow").get("session") for each in waiting if each.answerable}
    rules = {id: proposal.rules for id, proposal in offered.items() if proposal}
    if json:
        listed = [
            {**dict(each), "hint": hints[each.id], "always": rules.get(each.id, [])} for each in waiting
        ]
        output.print_json({"approvals": listed})
        return
    for number, approval in enumerate(waiting):
        if number:
            output.say()
        for line in request_lines(repo, approval):
            output.say(*line)
        output.hint(hints[approval.id])
        if approval.id in rules:
            output.hint(
                f"allow with --always session or --always repo keeps: {', '.join(rules[approval.id])}"
            )
    if not waiting:
        output.tell("Nothing is waiting for an answer.")


def allow(
    ids: ApprovalIds = None,
    session: OfSession = None,
    always: Always = None,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Let requests through: once, or with --always from now on.

    --always prints the rule that it keeps, and settles the other waiting requests that the rule covers.
    --session leaves out a write to GitHub, which needs its id.

    Examples:
      gz-ia approval allow 3fa9c1 77b0e2
      gz-ia approval allow 3fa9c1 --always repo
      gz-ia approval allow --session fix-login
    """
    _answer("allow", ids, session, always, "", yes=yes, json=json)


def deny(
    ids: ApprovalIds = None,
    reason: Annotated[str, typer.Option("--reason", metavar="TEXT", help="Tell the agent why.")] = "",
    session: OfSession = None,
    always: Always = None,
    json: Json = False,
) -> None:
    """Refuse requests: once, or with --always from now on. The agent goes on without them.

    Examples:
      gz-ia approval deny 3fa9c1 --reason "Use the Makefile"
      gz-ia approval deny 3fa9c1 --always session
    """
    _answer("deny", ids, session, always, reason, yes=False, json=json)


def _answer(
    effect: "Effect",
    ids: list[str] | None,
    session: str | None,
    scope: "Scope | None",
    reason: str,
    *,
    yes: bool,
    json: bool,
) -> None:
    from harness.workflows import always, approve

    repo = find_repository()
    if session is None:
        chosen = ids or [_pick(repo, effect.capitalize())]
    elif ids:
        raise InputError("usage", "both requests and --session were given", "give one or the other")
    else:
        chosen = _asked_by(repo, session, effect)
    several, chosen = session is not None or len(chosen) > 1, list(dict.fromkeys(chosen))
    # Of several, all are checked first, so that a mistyped id changes nothing.
    status = "allowed" if effect == "allow" else "denied"
    requests = [approve.answerable(repo, id, status) for id in chosen if several or scope]
    proposals = {each.id: always.require_proposal(repo, each, scope, effect) for each in requests if scope}
    warnings = _warn_first(list(proposals.values()), yes=yes)

    results = []
    settled: dict[str, Approval] = {}
    for id in chosen:
        if id in proposals:
            kept = always.answer_always(repo, id, proposals[id], reason)
            # The rule of an earlier id may have decided this one.
            decided = approve.Decided(approval=kept.approval, changed=kept.changed or id in settled)
            settled |= {each.id: each for each in kept.settled}
        else:
            decided = (
                approve.allow(repo, id, output.tell) if effect == "allow" else approve.deny(repo, id, reason)
            )
        results.append({**dict(decided.approval), "changed": decided.changed})
        if not json:
            _report(decided)
    others = [each for id, each in settled.items() if id not in chosen]
    rules = list(dict.fromkeys(rule for proposal in proposals.values() for rule in proposal.rules))
    if json:
        more = {"rules": rules, "scope": scope, "settled": others, "warnings": warnings} if scope else {}
        output.print_json({**({"approvals": results} if several else results[0]), **more})
        return
    if not chosen:
        output.tell("There is nothing to answer.")
    for rule in rules:
        where = "the repository" if scope == "repo" else "the session"
        output.done(f"kept for {where}: {effect} {rule}")
    for each in others:
        output.done(f"{each.status} {each.tool} for session {each.session}, by {each.rule}")


def _asked_by(repo: Repository, typed: str, effect: "Effect") -> list[str]:
    from harness.workflows.approve import pending, where_to_answer

    repo.require_human("answer a request")
    session, ids = find_session(repo, typed, output.note), []
    for each in [each for each in pending(repo) if each.session == session]:
        if not each.answerable:
            output.note(f"request {each.id} is in the agent's own dialog; {where_to_answer(repo, each)}")
        elif each.action and effect == "allow":
            output.note(f"request {each.id} writes to GitHub; read it, then: gz-ia approval allow {each.id}")
        else:
            ids.append(each.id)
    return ids


def _warn_first(proposals: list["Proposal"], *, yes: bool) -> list[str]:
    """On a terminal the human can still back out. A script has said what it wants."""
    warnings = list(dict.fromkeys(proposal.warning for proposal in proposals if proposal.warning))
    for warning in warnings:
        output.warn(warning)
    if warnings and can_ask():
        rules = dict.fromkeys(rule for proposal in proposals for rule in proposal.rules)
        confirm(f"Always allow {', '.join(rules)}?", yes=yes)
    return warnings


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


def _report(decided: "Decided") -> None:
    approval = decided.approval
    if decided.changed:
        link = f": {approval.result['url']}" if approval.result and "url" in approval.result else ""
        output.done(f"{approval.status} {approval.tool} for session {approval.session}{link}")
    else:
        output.say(f"request {approval.id} was already {approval.status}")
