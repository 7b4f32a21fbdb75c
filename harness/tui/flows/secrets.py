"""Show the secrets that toolkits can be given."""

from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import HANG, Line, paragraph
from harness.workflows import secrets


async def show(controller: Controller, row: Row | None) -> None:
    call = Operation(["secret", "list"], lambda _: secrets.list_secrets())
    found = await controller.run(call)
    width = max((len(each.name) + 2 for each in found), default=0)
    lines: list[Line] = [
        [(f"{each.name:{width}}", "bold"), (f"{each.source:9}", "dim"), HANG, (each.origin, "")]
        for each in found
    ]
    await controller.ask(
        Dialog("Secrets", lines or paragraph(f"None yet: {secrets.how_to_add()}"), command=call.line)
    )
