"""Attach, message and stop."""

from harness.core.errors import HarnessError
from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.fields import TextForm
from harness.tui.render.spans import paragraph

_DELIVERIES = {
    "typed": "sent to {}",
    "queued": "queued for {}, until its turn ends",
    "resumed": "{} is continuing in the background",
}


async def attach(controller: Controller, row: Row) -> None:
    controller.hand_over_terminal(await controller.run(calls.attach(controller.repo, row.id)))
    controller.say(f"back from {row.id}")


async def message(controller: Controller, row: Row) -> None:
    draft = ("message", row.id)
    form = message_form(controller, row.id, f"Message to {row.id}", controller.drafts.get(draft, ""))
    submitted = await controller.ask(form)
    controller.drafts[draft] = form.text
    if submitted:
        await deliver(controller, row.id, form.text)
        controller.drafts.pop(draft, None)


def message_form(controller: Controller, session: str, title: str, text: str) -> TextForm:
    return TextForm(title, text, "send", lambda text: calls.send(controller.repo, session, text).line)


async def deliver(controller: Controller, session: str, text: str) -> None:
    sent = await controller.run(calls.send(controller.repo, session, text))
    controller.main_screen.show_notices(sent.notices)
    if sent.delivery == "failed":
        raise HarnessError(
            "not_sent",
            f"the message was not sent, because the agent of session {session} failed to start",
            f"see why: gz-ia session show {session}",
        )
    controller.done(_DELIVERIES[sent.delivery].format(session))


async def stop(controller: Controller, row: Row) -> None:
    call = calls.stop(controller.repo, row.id)
    lines = paragraph("This ends the agent and all that it started. Its work is kept, and r resumes it.")
    if row.live and not await controller.confirm(f"Stop {row.id}?", lines, "stop", call):
        return
    stopped = await controller.run(call) if row.live else []
    if stopped:
        controller.done(f"stopped {row.id}")
    else:
        controller.say(f"{row.id} is not running")
