"""Attach, message and stop."""

from functools import partial

from harness.core.errors import HarnessError
from harness.core.model import Mode
from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.fields import TextForm
from harness.tui.render.spans import paragraph
from harness.tui.threads import off_thread
from harness.workflows.mode import preview_switch
from harness.workflows.send import Sent

_DELIVERIES = {
    "typed": "sent to {}",
    "queued": "queued for {}, until its turn ends",
    "resumed": "{} is continuing in the background",
}
_MODES = {
    "autonomous": "What waits is allowed. From now on only a write to GitHub is asked. Deny rules hold.",
    "supervised": "Each further edit and command waits for you, unless a rule decides it.",
}


async def attach(controller: Controller, row: Row) -> None:
    controller.hand_over_terminal(await controller.run(calls.attach(controller.repo, row.id)))
    controller.say(f"back from {row.id}")


async def message(controller: Controller, row: Row) -> None:
    draft = ("message", row.id)
    call = partial(calls.send, controller.repo, row.id)
    form = TextForm(f"Message to {row.id}", controller.drafts.get(draft, ""), "send", lambda t: call(t).line)
    submitted = await controller.ask(form)
    controller.drafts[draft] = form.text
    if submitted:
        report_delivery(controller, row.id, await controller.run(call(form.text)))
        controller.drafts.pop(draft, None)


def report_delivery(controller: Controller, session: str, sent: Sent) -> None:
    controller.main_screen.show_notices(sent.notices)
    if sent.delivery == "failed":
        raise HarnessError(
            "not_sent",
            f"the message was not sent, because the agent of session {session} failed to start",
            f"see why: gz-ia session show {session}",
        )
    controller.done(_DELIVERIES[sent.delivery].format(session))


async def switch_mode(controller: Controller, row: Row) -> None:
    mode: Mode = "autonomous" if row.session.mode == "supervised" else "supervised"
    warning = await off_thread(lambda: preview_switch(controller.repo, row.id, mode))
    lines = [*paragraph(_MODES[mode]), *(paragraph(f"But {warning}.", "warn") if warning else ())]
    call = calls.switch_mode(controller.repo, row.id, mode)
    if await controller.confirm(f"Make {row.id} {mode}?", lines, "switch", call):
        left = len((await controller.run(call)).waiting)
        controller.done(f"{row.id} is now {mode}" + (f"; still waiting for you: {left}" if left else ""))


async def stop(controller: Controller, row: Row) -> None:
    call = calls.stop(controller.repo, row.id)
    lines = paragraph("This ends the agent and all that it started. Its work is kept, and r resumes it.")
    if row.session.state == "queued":
        lines = paragraph("This takes it out of the queue, and stops what waits for it. r starts it.")
    if row.stoppable and not await controller.confirm(f"Stop {row.id}?", lines, "stop", call):
        return
    stopped = await controller.run(call) if row.stoppable else []
    if stopped:
        controller.done(f"stopped {row.id}")
    else:
        controller.say(f"{row.id} is not running")
