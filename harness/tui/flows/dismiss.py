"""Dismiss warnings, once they have been on screen in full."""

from harness.core.text import plural
from harness.tui.calls import Operation, on_session
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import paragraph
from harness.tui.threads import off_thread
from harness.workflows import dismiss as warnings


async def dismiss(controller: Controller, row: Row) -> None:
    repo = controller.repo
    if not (shown := await off_thread(lambda: warnings.dismissible(repo, row.id))):
        return controller.say(f"{row.id} has no warning to dismiss")

    def call(texts: list[str]) -> Operation[list[str]]:
        """By their text, so that a warning that has come since is not dismissed unread."""
        return on_session(
            repo, "dismiss", row.id, ["--", *texts], lambda _: warnings.dismiss(repo, row.id, texts)
        )

    lines = [x for n, text in enumerate(shown, 1) for x in paragraph(text, "warn", [(f"{n}  ", "accent")])]
    single = {str(n): "only" for n in range(1, min(len(shown), 5) + 1) if len(shown) > 1}
    dialog = Dialog(
        f"Dismiss {plural(len(shown), 'warning')} of {row.id}?",
        lines,
        {"y": "dismiss", **single},
        command=call(shown).line,
    )
    if key := await controller.ask(dialog):
        gone = await controller.run(call(shown if key == "y" else [shown[int(key) - 1]]))
        controller.done(f"dismissed {plural(len(gone), 'warning')}")
    return None
