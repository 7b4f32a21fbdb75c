"""Allow or deny a request."""

from harness.sessions.approvals import Approval
from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.dialogs.fields import TextForm
from harness.tui.dialogs.request import SCOPE_KEYS, RequestDialog, offer_lines, request_lines
from harness.tui.flows.control import attach
from harness.tui.render.spans import Line, paragraph
from harness.tui.threads import off_thread
from harness.workflows import always, approve
from harness.workflows.rules import Proposal


async def answer(controller: Controller, row: Row | None) -> None:
    """The selected session's oldest request, or else anyone's; after a decision, the next."""
    waiting = await off_thread(lambda: approve.pending(controller.repo))
    if not waiting:
        return controller.say("nothing is waiting for an answer")
    request = next((each for each in waiting if row and each.session == row.session.id), waiting[0])
    follows = False
    while await _decide(controller, request, follows=follows):
        waiting = [
            each for each in await off_thread(lambda: approve.pending(controller.repo)) if each.answerable
        ]
        if not waiting or not controller.main_screen.is_active:  # the human may have moved on meanwhile
            break
        request, follows = waiting[0], True
    return None


async def _decide(controller: Controller, request: Approval, *, follows: bool) -> bool:
    """False if it was left undecided."""
    repo, poller = controller.repo, controller.main_screen.poller
    controller.main_screen.select(request.session, unless_busy=True)
    lines = request_lines(await off_thread(lambda: approve.spell_out(repo, request)))
    if not request.answerable:
        await _point_to_agent(controller, request, lines)
        return False
    allowing = await off_thread(lambda: always.offers(repo, request, "allow"))
    denying = await off_thread(lambda: always.offers(repo, request, "deny"))

    listed = False

    def still_waits() -> bool:
        nonlocal listed  # a new request may not have been polled yet
        now = any(each.id == request.id for row in poller.overview.rows for each in row.requests)
        listed |= now
        return now or not listed

    task = next((row.session.task for row in poller.overview.rows if row.id == request.session), None)
    dialog = RequestDialog(
        request, lines, still_waits, allowing, can_deny_always=bool(denying), follows=follows, task=task or ""
    )
    match key := await controller.ask(dialog):
        case "s" | "p":
            return await _keep(controller, request, allowing[SCOPE_KEYS[key]])
        case "x":
            never = Dialog("Deny this from now on?", offer_lines(denying), SCOPE_KEYS, tone="question")
            if not (key := await controller.ask(never)):
                return False
            return await _keep(controller, request, denying[SCOPE_KEYS[key]])
        case "y":
            call = calls.allow(repo, request.id)
        case "n":
            call = calls.deny(repo, request.id)
        case "r":
            form = TextForm(
                f"Why not? {request.session} is told, and goes on",
                "",
                "deny",
                lambda reason: calls.deny(repo, request.id, reason).line,
                may_be_empty=True,
            )
            if not await controller.ask(form):
                return False
            call = calls.deny(repo, request.id, form.text)
        case _:
            return False
    decided = (await controller.run(call)).approval
    link = f": {decided.result['url']}" if decided.result and "url" in decided.result else ""
    controller.done(f"{decided.status} {decided.tool} for {decided.session}{link}")
    return True


async def _keep(controller: Controller, request: Approval, proposal: Proposal) -> bool:
    kept = await controller.run(calls.answer_always(controller.repo, request.id, proposal))
    more = f"; that settled {len(kept.settled)} more" if kept.settled else ""
    controller.done(f"kept for the {proposal.scope}: {proposal.effect} {', '.join(proposal.rules)}{more}")
    return True


async def _point_to_agent(controller: Controller, request: Approval, lines: list[Line]) -> None:
    row = next(
        (row for row in controller.main_screen.poller.overview.rows if row.id == request.session), None
    )
    where = await off_thread(lambda: approve.where_to_answer(controller.repo, request))
    dialog = Dialog(
        f"{request.session} asks to use {request.tool}",
        [*paragraph(f"The agent is asking in its own dialog, so {where}", "warn"), (), *lines],
        {"t": "attach, and answer there"} if row and row.has_screen else None,
        tone="question",
    )
    if await controller.ask(dialog) and row:
        await attach(controller, row)
