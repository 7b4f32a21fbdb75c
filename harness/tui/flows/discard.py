"""Discard what is ticked in the diff, or else all that has not landed."""

from harness.core.text import plural
from harness.tui import calls, wording
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.render.spans import paragraph


async def discard(controller: Controller, row: Row) -> None:
    ticks = controller.ticked(row.id)
    preview = calls.preview_discard(controller.repo, row.id, sorted(ticks.files), ticks.chosen_hunks)
    if not (plan := await controller.run(preview)).files:
        return controller.say(f"{row.id}: nothing to discard")
    call, what = calls.discard_work(controller.repo, plan), "what is ticked" if ticks else "all that is left"
    lines = paragraph("This takes it out of the session, after a checkpoint. w rewinds to that.")
    if await controller.confirm(
        f"Discard {what} in {row.id}?", [*lines, (), *map(wording.file_line, plan.files)], "discard", call
    ):
        result = await controller.run(call)
        ticks.clear()
        controller.main_screen.leave_diff(row.id)
        count = plural(len(result.files), "file")
        controller.done(f"{row.id}: discarded work in {count}; checkpoint {result.saved_as} has it")
    return None
