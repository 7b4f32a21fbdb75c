"""Allow or deny a request."""

from harness.sessions.approvals import Approval
from harness.tui import calls
from harness.tui.controller import Desk
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.dialogs.fields import TextForm
from harness.tui.dialogs.request import RequestDialog, request_lines
from harness.tui.flows.control import attach
from harness.tui.render.spans import Line, paragraph
from harness.tui.threads import off_thread
from harness.workflows import approve


async def answer(desk: Desk, row: Row | None) -> None:
    """The selected session's oldest request, or else anyone's."""
    repo, watcher = desk.repo, desk.home.watcher
    waiting = await off_thread(lambda: approve.pending(repo))
    if not waiting:
        return desk.say("nothing is waiting for an answer")
    request = next((each for each in waiting if row and each.session == row.id), waiting[0])
    desk.home.select(request.session, unless_busy=True)
    lines = request_lines(await off_thread(lambda: approve.spell_out(repo, request)))
    if not request.answerable:
        return await _point_to_agent(desk, request, lines)

    listed = False

    def still_waits() -> bool:
        nonlocal listed  # the list may be a moment behind the inbox
        now = any(each.id == request.id for row in watcher.overview.rows for each in row.requests)
        listed |= now
        return now or not listed

    match await desk.ask(RequestDialog(request, lines, still_waits)):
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
            if not await desk.ask(form):
                return None
            call = calls.deny(repo, request.id, form.text)
        case _:
            return None
    decided = (await desk.run(call)).approval
    link = f": {decided.result['url']}" if decided.result and "url" in decided.result else ""
    return desk.done(f"{decided.status} {decided.tool} for {decided.session}{link}")


async def _point_to_agent(desk: Desk, request: Approval, lines: list[Line]) -> None:
    row = next((row for row in desk.home.watcher.overview.rows if row.id == request.session), None)
    where = await off_thread(lambda: approve.where_to_answer(desk.repo, request))
    dialog = Dialog(
        f"{request.session} asks to use {request.tool}",
        [*paragraph(f"The agent is asking in its own dialog, so {where}", "warn"), (), *lines],
        {"t": "attach, and answer there"} if row and row.has_screen else None,
        tone="question",
    )
    if await desk.ask(dialog) and row:
        await attach(desk, row)
