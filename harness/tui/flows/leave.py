"""Help, and quitting."""

import asyncio

from harness.core.text import plural
from harness.tui.controller import Desk
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.dialogs.help import help_dialog
from harness.tui.render.spans import Line, paragraph


async def show_help(desk: Desk, row: Row | None) -> None:
    await desk.ask(help_dialog())


async def leave(desk: Desk, row: Row | None) -> None:
    """Agents go on regardless. It asks only if something of the dashboard's own would be cut short."""
    unsent = {session: len(marked.notes) for session, marked in desk.home.markings.items() if marked.notes}
    lines: list[Line] = [
        *(line for job in desk.jobs for line in paragraph(job.line, "", [("Still at work: ", "warn")])),
        *([("Not sent: ", "warn"), (f"{plural(n, 'note')} for {id}", "")] for id, n in unsent.items()),
    ]
    choices = {"y": "quit now", **({"w": "quit when the work is done"} if desk.jobs else {})}
    choice = await desk.ask(Dialog("Quit?", lines, choices)) if lines else "y"
    while choice == "w" and desk.jobs:
        await asyncio.sleep(0.1)
    if choice == "y" or (choice == "w" and desk.home.is_active):  # if it failed, the error stays to be read
        desk.home.app.exit()
