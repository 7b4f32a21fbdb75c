"""Allow or deny a request."""

from harness.sessions.approvals import Approval
from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.dialogs.fields import TextForm
from harness.tui.dialogs.request import RequestDialog, request_lines
from harness.tui.flows.control import attach
from harness.tui.render.spans import Line, paragraph
from harness.tui.threads import off_thread
from harness.workflows import approve


async def answer(controller: Controller, row: Row | None) -> None:
    """The selected session's oldest request, or else anyone's."""
    repo, poller = controller.repo, controller.main_screen.poller
    waiting = await off_thread(lambda: approve.pending(repo))
    if not waiting:
        return controller.say("nothing is waiting for an answer")
    request = next((each for each in waiting if row and each.session == row.id), waiting[0])
    controller.main_screen.select(request.session, unless_busy=True)
    lines = request_lines(await off_thread(lambda: approve.spell_out(repo, request)))
    if not request.answerable:
        return await _point_to_agent(controller, request, lines)

    listed = False

    def still_waits() -> bool:
        nonlocal listed  # a new request may not have been polled yet
        now = any(each.id == request.id for row in poller.overview.rows for each in row.requests)
        listed |= now
        return now or not listed

    match await controller.ask(RequestDialog(request, lines, still_waits)):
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
                return None
            call = calls.deny(repo, request.id, form.text)
        case _:
            return None
    decided = (await controller.run(call)).approval
    link = f": {decided.result['url']}" if decided.result and "url" in decided.result else ""
    return controller.done(f"{decided.status} {decided.tool} for {decided.session}{link}")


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
