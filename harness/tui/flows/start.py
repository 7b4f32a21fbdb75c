"""New and resume."""

from collections.abc import Callable

from harness.core.errors import HarnessError, InputError
from harness.tui import calls
from harness.tui.calls import Call
from harness.tui.controller import Desk
from harness.tui.data.rows import Row
from harness.tui.dialogs.run_form import Filled, RunForm
from harness.workflows.start import Prepared, RunOptions, foreground_argv


async def new(desk: Desk, row: Row | None) -> None:
    await _start(desk, None, Filled(), lambda f: calls.new_session(desk.repo, f.options, f.name, f.base))


async def resume(desk: Desk, row: Row) -> None:
    recorded = Filled(RunOptions(driver=row.session.driver, mode=row.session.mode))
    await _start(desk, row.id, recorded, lambda f: calls.resume_session(desk.repo, row.id, f.options))


async def _start(
    desk: Desk, session: str | None, blank: Filled, call_for: Callable[[Filled], Call[Prepared]]
) -> None:
    draft = ("run", session or "")
    while True:
        form = RunForm(desk.repo, session, desk.drafts.pop(draft, blank), lambda f: call_for(f).line)
        submitted, filled = await desk.ask(form), form.filled
        if not submitted:
            if filled.options.prompt or filled.options.args:
                desk.drafts[draft] = filled
            return
        try:
            cursor_was_on = desk.home.selected and desk.home.selected.id
            prepared = await desk.run(call_for(filled))
            if prepared.existed:
                message = f"session {prepared.session} already exists, so nothing was started"
                raise InputError("name_taken", message, "give this one another name")
            break
        except HarnessError as error:
            if error.kind == "run_failed" and not session:  # the session is there, and it holds the task
                raise
            desk.drafts[draft] = filled
            if not await desk.refused(error, {"e": "edit the form"}):
                return
    options, id = filled.options, prepared.session
    if cursor_was_on in (None, desk.home.selected and desk.home.selected.id):  # `setup` can take minutes
        desk.home.select(id, unless_busy=True)
    desk.mention(prepared.notices)
    if options.detach:
        desk.done(f"started {id}" + ("; t attaches to it" if options.interactive else ""))
    else:
        desk.take_over([*foreground_argv(desk.repo, id), *calls.run_flags(options)])
        desk.say(f"back from {id}")
