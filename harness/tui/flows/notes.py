"""Write review notes, and send them."""

from harness.core.text import plural
from harness.sessions.records import load
from harness.sessions.schema import Note
from harness.tui.calls import Operation, on_session
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.fields import TextForm
from harness.tui.flows.control import report_delivery
from harness.tui.render.spans import Line
from harness.tui.threads import off_thread
from harness.workflows import notes
from harness.workflows.send import Sent

_MOST_QUOTED = 6
_ROLES = {"+": "good", "-": "bad"}


async def write_note(controller: Controller, row: Row) -> None:
    if controller.main_screen.detail.step_shown(row.id):
        return controller.say("notes go on the work as it is now; d shows that")
    pane = controller.main_screen.detail.diff
    if not pane or not (note := pane.view.note_here()):
        return None
    draft = ("note", f"{row.id} {note.n} {note.place}")
    quoted: list[Line] = [[(line, _ROLES.get(line[0], "dim"))] for line in note.quote[:_MOST_QUOTED]]
    form = TextForm(
        f"Note on {note.place}",
        controller.drafts.get(draft) or note.text,
        "keep",
        context=[*quoted, ()] if quoted else (),
        placeholder="Left empty, the note is deleted" if note.n else "What should the agent do here?",
        may_be_empty=True,
    )
    submitted = await controller.ask(form)
    controller.drafts[draft] = form.text
    if submitted and (note.n or form.text):
        await controller.run(_store(controller, row.id, note, form.text))
        del controller.drafts[draft]
    return None


def _store(controller: Controller, id: str, note: Note, text: str) -> Operation[object]:
    repo, n, words = controller.repo, note.n, ["--", text] if text.startswith("-") else [text]
    if not text:
        return on_session(repo, "note drop", id, [str(n)], lambda _: notes.drop_notes(repo, id, [n]))
    if n:
        return on_session(
            repo, "note edit", id, [str(n), *words], lambda _: notes.edit_note(repo, id, n, text)
        )
    words[:0] = ["--on", note.address, *["--removed"] * note.removed]
    written = note.model_copy(update={"text": text})
    return on_session(repo, "note add", id, words, lambda _: notes.add_note(repo, id, written))


async def send_notes(controller: Controller, row: Row) -> None:
    repo = controller.repo
    if not (sending := await off_thread(lambda: load(repo, row.id).notes)):  # the row may lack the latest
        return controller.say("there are no notes; in the diff, i writes one")
    prompt = notes.as_prompt(sending)

    def call(text: str) -> Operation[Sent]:
        flags = [] if text == prompt else ["-p", text]
        return on_session(
            repo, "note send", row.id, flags, lambda _: notes.send_notes(repo, row.id, sending, text)
        )

    draft = (prompt, row.id)  # an edited prompt is kept until the notes change
    title = f"Send {plural(len(sending), 'note')} to {row.id}"
    form = TextForm(title, controller.drafts.get(draft) or prompt, "send", lambda text: call(text).line)
    submitted = await controller.ask(form)
    controller.drafts[draft] = form.text
    if submitted:
        report_delivery(controller, row.id, await controller.run(call(form.text)))
    return None
