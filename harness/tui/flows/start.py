"""New and resume."""

from collections.abc import Callable

from harness.core.errors import HarnessError, InputError
from harness.runs.spec import RunOptions
from harness.tui import calls, group_calls
from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.run_form import FormValues, RunForm
from harness.tui.render.spans import paragraph
from harness.workflows.start import Prepared, foreground_argv


async def new(controller: Controller, row: Row | None) -> None:
    await _start(
        controller,
        None,
        FormValues(),
        lambda f, yes: group_calls.submit(controller.repo, f, yes=yes),
    )


async def resume(controller: Controller, row: Row) -> None:
    recorded = FormValues(RunOptions(driver=row.session.driver, mode=row.session.mode), host=row.session.host)
    await _start(
        controller,
        row.id,
        recorded,
        lambda f, yes: calls.resume_session(controller.repo, row.id, f.options, yes=yes),
    )


async def _start(
    controller: Controller,
    session: str | None,
    blank: FormValues,
    call_for: Callable[[FormValues, bool], Operation[Prepared]],
) -> None:
    draft = ("run", session or "")
    while True:
        form = RunForm(
            controller.repo, session, controller.drafts.pop(draft, blank), lambda f: call_for(f, False).line
        )
        submitted, values = await controller.ask(form), form.values
        if not submitted:
            if values.options.prompt or values.options.args or values.unattended:
                controller.drafts[draft] = values
            return
        try:
            cursor_was_on = controller.main_screen.selected and controller.main_screen.selected.id
            prepared = await _run_with_consent(controller, call_for(values, False), call_for(values, True))
            if prepared.existed:
                message = f"session {prepared.session} already exists, so nothing was started"
                raise InputError("name_taken", message, "give this one another name")
            break
        except HarnessError as error:
            if error.kind == "run_failed" and not session:  # the session is there, and it holds the task
                raise
            controller.drafts[draft] = values
            if not await controller.show_error(error, {"e": "edit the form"}):
                return
    options, id = values.options, prepared.session
    if cursor_was_on in (
        None,
        controller.main_screen.selected and controller.main_screen.selected.id,
    ):  # `setup` can take minutes
        controller.main_screen.select(id, unless_busy=True)
    controller.main_screen.show_notices(prepared.notices)
    if isinstance(prepared, group_calls.Started):
        controller.done(prepared.summary)
    elif options.detach:
        controller.done(f"started {id}" + ("; t attaches to it" if options.interactive else ""))
    else:
        controller.hand_over_terminal([*foreground_argv(controller.repo, id), *calls.run_flags(options)])
        controller.say(f"back from {id}")


async def _run_with_consent(
    controller: Controller, call: Operation[Prepared], trusting: Operation[Prepared]
) -> Prepared:
    try:
        return await controller.run(call)
    except HarnessError as error:
        if not (stakes := error.details.get("stakes")):
            raise
    if not await controller.confirm("Trust this pull request?", paragraph(stakes), "trust it", trusting):
        raise HarnessError("declined", "you declined; nothing was started")
    return await controller.run(trusting)
