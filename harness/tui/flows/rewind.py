"""Rewind to a checkpoint."""

from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Picker
from harness.tui.panes.reports import checkpoint_line
from harness.tui.render.spans import paragraph


async def rewind(controller: Controller, row: Row) -> None:
    if not (found := (await controller.run(calls.checkpoints(controller.repo, row.id))).checkpoints[::-1]):
        return controller.say(f"{row.id} has no checkpoints; one is taken after each turn or run")
    choices = [calls.rewind_session(controller.repo, row.id, checkpoint.n) for checkpoint in found]
    picker = Picker(
        f"Rewind {row.id}",
        [*paragraph("Its files and branch go back. What is there now becomes a checkpoint first."), ()],
        {call.line: checkpoint_line(checkpoint) for call, checkpoint in zip(choices, found, strict=True)},
        {"enter": "rewind"},
    )
    if not await controller.ask(picker):
        return None
    result = await controller.run(choices[picker.items.cursor])
    if not result.rewound:
        return controller.say(f"{row.id}: already at checkpoint {result.n}")
    return controller.done(f"{row.id}: back at checkpoint {result.n}; what was there is {result.saved_as}")
