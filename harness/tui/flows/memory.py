"""Review the notes for later sessions: keep, edit or drop each."""

from harness.core.text import plural
from harness.project.repository import Repository
from harness.toolkits import memory
from harness.toolkits.memory import Memory
from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog, Picker
from harness.tui.dialogs.fields import TextForm
from harness.tui.render.spans import Line, paragraph
from harness.tui.threads import off_thread


async def review(controller: Controller, row: Row | None) -> None:
    repo = controller.repo
    listing = Operation(["memory", "list"], lambda _: [*memory.proposed(repo), *memory.kept(repo)])
    if not (notes := await controller.run(listing)):
        controller.say("there are no notes yet; agents propose them as they work")
    while notes:
        waiting = sum(note.state == "proposed" for note in notes)
        about = f"Every later run gets the kept notes. Proposed, and waiting for you: {waiting}."
        items = {_keep(repo, note).line: _line(note) for note in notes}
        picker = Picker("Memory", [*paragraph(about), ()], items, {"enter": "open"})
        if not await controller.ask(picker):
            return
        await _decide(controller, notes[picker.items.cursor])
        notes = await off_thread(lambda: listing.run(print))


async def offer_proposals(controller: Controller, *sessions: str) -> None:
    """After a get. Escape leaves the rest for later."""
    notes = await off_thread(lambda: memory.proposed(controller.repo, *sessions))
    for number, note in enumerate(notes):
        if not await _decide(controller, note):
            return controller.say(f"{plural(len(notes) - number, 'note')} left for later; Y reviews them")
    return None


async def _decide(controller: Controller, note: Memory) -> bool:
    """The whole text is on the screen, so that nothing is kept unread."""
    repo, proposed = controller.repo, note.state == "proposed"
    title = f"{note.session} proposes a note for later sessions" if proposed else "A kept note"
    choices = {**({"y": "keep"} if proposed else {}), "e": "edit", "x": "drop"}
    match await controller.ask(Dialog(title, paragraph(note.text), choices, command=_keep(repo, note).line)):
        case "y":
            call, verb = _keep(repo, note), "kept"
        case "e":
            form = TextForm("Edit the note", note.text, "keep", lambda text: _keep(repo, note, text).line)
            if not await controller.ask(form):
                return await _decide(controller, note)
            call, verb = _keep(repo, note, form.text), "kept"
        case "x":
            call = Operation(["memory", "drop", note.id], lambda _: memory.drop(repo, note.id))
            verb = "dropped"
        case _:
            return False
    controller.done(f"{verb}: {(await controller.run(call)).text}")
    return True


def _keep(repo: Repository, note: Memory, edited: str | None = None) -> Operation[Memory]:
    flags = [] if edited is None else ["--text", edited]
    return Operation(["memory", "keep", note.id, *flags], lambda _: memory.keep(repo, note.id, edited))


def _line(note: Memory) -> Line:
    return [(f"{note.state:10}", "warn" if note.state == "proposed" else "dim"), (note.text, "")]
