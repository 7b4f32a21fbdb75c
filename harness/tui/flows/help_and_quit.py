"""Help, and quitting."""

import asyncio

from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.dialogs.help import help_dialog
from harness.tui.render.spans import paragraph


async def show_help(controller: Controller, row: Row | None) -> None:
    await controller.ask(help_dialog())


async def quit_dashboard(controller: Controller, row: Row | None) -> None:
    """Agents keep running. Ask first only if a call is unfinished."""
    lead = [("Still at work: ", "warn")]
    lines = [line for job in controller.jobs for line in paragraph(job.line, "", lead)]
    choices = {"y": "quit now", "w": "quit when the work is done"}
    choice = await controller.ask(Dialog("Quit?", lines, choices)) if lines else "y"
    while choice == "w" and controller.jobs:
        await asyncio.sleep(0.1)
    if choice == "y" or (
        choice == "w" and controller.main_screen.is_active
    ):  # if it failed, the error stays to be read
        controller.main_screen.app.exit()
