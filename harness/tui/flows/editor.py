"""Open a session's worktree in the editor."""

from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row


async def edit(controller: Controller, row: Row) -> None:
    opening = await controller.run(calls.open_in_editor(controller.repo, row.id))
    controller.hand_over_terminal(opening.argv)
    controller.say(f"opened {row.id} in {opening.editor}")
