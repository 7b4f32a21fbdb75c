"""Open the diff, write notes on it, and send them."""

from harness.core.text import plural
from harness.tui import calls
from harness.tui.calls import Call
from harness.tui.controller import Desk
from harness.tui.data.rows import Row
from harness.tui.dialogs.fields import TextForm
from harness.tui.diff.notes import as_prompt
from harness.tui.diff.pane import DiffPane, Opened
from harness.tui.diff.patch import parse
from harness.tui.flows.control import deliver, message_form
from harness.tui.render.spans import Line

_MOST_QUOTED = 6
_ROLES = {"+": "good", "-": "bad"}


async def diff(desk: Desk, row: Row, *, since_review: bool = False) -> None:
    home, call = desk.home, calls.review(desk.repo, row.id, since_review=since_review)
    pane = home.detail.diff = home.detail.diff or DiffPane()
    visit = await home.open_diff(row.id)
    if home.detail.visit is not visit:  # the user has moved on already
        return
    try:
        opened = await desk.run(Call(call.words, lambda tell: Opened(found := call.run(tell), parse(found))))
    except Exception:
        if home.detail.visit is visit:
            home.action_tab("summary")
        raise
    if home.detail.visit is visit and home.selected:
        pane.open(opened, desk.marked(row.id), home.selected)
    desk.say(f"this is now your review of {row.id}")


async def diff_since(desk: Desk, row: Row) -> None:
    await diff(desk, row, since_review=True)


async def write_note(desk: Desk, row: Row) -> None:
    pane, notes = desk.home.detail.diff, desk.marked(row.id).notes
    if not pane or not (note := pane.view.note_here()):
        return
    known, draft = any(each is note for each in notes), ("note", f"{row.id} {note.place}")
    quoted: list[Line] = [
        [(f"{line.kind}{line.text[:200].rstrip()}", _ROLES.get(line.kind, "dim"))]
        for line in note.lines[:_MOST_QUOTED]
    ]
    form = TextForm(
        f"Note on {note.place}",
        desk.drafts.pop(draft, note.text),
        "keep",
        context=[*quoted, ()] if quoted else (),
        placeholder="Left empty, the note is deleted" if known else "What should the agent do here?",
        may_be_empty=True,
    )
    if not await desk.ask(form):
        desk.drafts[draft] = form.text if form.text else note.text
        return
    note.text = form.text
    notes[:] = [each for each in (notes if known else [*notes, note]) if each.text]
    pane.view.lay_out()
    desk.home.show_keys()


async def send_notes(desk: Desk, row: Row) -> None:
    notes = desk.marked(row.id).notes
    if not (sending := list(notes)):
        return desk.say("there are no notes; in the diff, i writes one")
    prompt = as_prompt(sending)
    draft = (prompt, row.id)  # edits to it stand for as long as the notes are the same
    title = f"Send {plural(len(sending), 'note')} to {row.id}"
    form = message_form(desk, row.id, title, desk.drafts.get(draft) or prompt)
    submitted = await desk.ask(form)
    desk.drafts[draft] = form.text
    if submitted:
        await deliver(desk, row.id, form.text)
        notes[:] = [note for note in notes if note not in sending]
        if pane := desk.home.detail.diff:
            pane.view.lay_out()
        desk.home.show_keys()
    return None
