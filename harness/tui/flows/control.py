"""Attach, message and stop."""

from harness.core.errors import HarnessError
from harness.tui import calls
from harness.tui.controller import Desk
from harness.tui.data.rows import Row
from harness.tui.dialogs.fields import TextForm
from harness.tui.render.spans import paragraph

_DELIVERIES = {
    "typed": "sent to {}",
    "queued": "queued for {}, until its turn ends",
    "resumed": "{} is continuing in the background",
}


async def attach(desk: Desk, row: Row) -> None:
    desk.take_over(await desk.run(calls.attach(desk.repo, row.id)))
    desk.say(f"back from {row.id}")


async def message(desk: Desk, row: Row) -> None:
    draft = ("message", row.id)
    form = message_form(desk, row.id, f"Message to {row.id}", desk.drafts.get(draft, ""))
    submitted = await desk.ask(form)
    desk.drafts[draft] = form.text
    if submitted:
        await deliver(desk, row.id, form.text)
        desk.drafts.pop(draft, None)


def message_form(desk: Desk, session: str, title: str, text: str) -> TextForm:
    return TextForm(title, text, "send", lambda text: calls.send(desk.repo, session, text).line)


async def deliver(desk: Desk, session: str, text: str) -> None:
    sent = await desk.run(calls.send(desk.repo, session, text))
    desk.mention(sent.notices)
    if sent.delivery == "failed":
        raise HarnessError(
            "not_sent",
            f"the message was not sent, because the agent of session {session} failed to start",
            f"see why: gz-ia session show {session}",
        )
    desk.done(_DELIVERIES[sent.delivery].format(session))


async def stop(desk: Desk, row: Row) -> None:
    call = calls.stop(desk.repo, row.id)
    lines = paragraph("This ends the agent and all that it started. Its work is kept, and r resumes it.")
    if row.live and not await desk.confirm(f"Stop {row.id}?", lines, "stop", call):
        return
    stopped = await desk.run(call) if row.live else []
    if stopped:
        desk.done(f"stopped {row.id}")
    else:
        desk.say(f"{row.id} is not running")
