"""Open a session's worktree in the editor, or in a shell."""

import sys

from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row


async def edit(controller: Controller, row: Row) -> None:
    opening = await controller.run(calls.open_in_editor(controller.repo, row.id))
    controller.hand_over_terminal(opening.argv)
    controller.say(f"opened {row.id} in {opening.editor}")


async def shell(controller: Controller, row: Row) -> None:
    call = calls.open_shell(controller.repo, row.id, row.session.host)
    await controller.run(call)
    controller.hand_over_terminal([sys.executable, "-P", "-m", "harness", *call.words])
    controller.say(f"back from the shell in {row.id}")
