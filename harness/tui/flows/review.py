"""Open the diff, write notes on it, and send them."""

from harness.core.text import plural
from harness.tui import calls
from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.fields import TextForm
from harness.tui.diff.notes import as_prompt
from harness.tui.diff.pane import DiffPane, LoadedDiff
from harness.tui.diff.patch import parse
from harness.tui.flows.control import deliver, message_form
from harness.tui.render.spans import Line

_MOST_QUOTED = 6
_ROLES = {"+": "good", "-": "bad"}


async def diff(controller: Controller, row: Row, *, since_review: bool = False) -> None:
    main_screen = controller.main_screen
    call = calls.review(controller.repo, row.id, since_review=since_review)
    pane = main_screen.detail.diff = main_screen.detail.diff or DiffPane()
    diff_token = await main_screen.open_diff(row.id)
    if main_screen.detail.diff_token is not diff_token:  # the user has moved on already
        return
    try:
        opened = await controller.run(
            Operation(call.words, lambda tell: LoadedDiff(found := call.run(tell), parse(found)))
        )
    except Exception:
        if main_screen.detail.diff_token is diff_token:
            main_screen.action_tab("summary")
        raise
    if main_screen.detail.diff_token is diff_token and main_screen.selected:
        pane.open(opened, controller.annotations(row.id), main_screen.selected)
    controller.say(f"this is now your review of {row.id}")


async def diff_since(controller: Controller, row: Row) -> None:
    await diff(controller, row, since_review=True)


async def write_note(controller: Controller, row: Row) -> None:
    if controller.main_screen.detail.step_shown(row.id):
        controller.say("notes go on the work as it is now; d shows that")
        return
    pane, notes = controller.main_screen.detail.diff, controller.annotations(row.id).notes
    if not pane or not (note := pane.view.note_here()):
        return
    known, draft = any(each is note for each in notes), ("note", f"{row.id} {note.place}")
    quoted: list[Line] = [
        [(f"{line.kind}{line.text[:200].rstrip()}", _ROLES.get(line.kind, "dim"))]
        for line in note.lines[:_MOST_QUOTED]
    ]
    form = TextForm(
        f"Note on {note.place}",
        controller.drafts.pop(draft, note.text),
        "keep",
        context=[*quoted, ()] if quoted else (),
        placeholder="Left empty, the note is deleted" if known else "What should the agent do here?",
        may_be_empty=True,
    )
    if not await controller.ask(form):
        controller.drafts[draft] = form.text if form.text else note.text
        return
    note.text = form.text
    notes[:] = [each for each in (notes if known else [*notes, note]) if each.text]
    pane.view.lay_out()
    controller.main_screen.show_keys()


async def send_notes(controller: Controller, row: Row) -> None:
    notes = controller.annotations(row.id).notes
    if not (sending := list(notes)):
        return controller.say("there are no notes; in the diff, i writes one")
    prompt = as_prompt(sending)
    draft = (prompt, row.id)  # an edited prompt is kept until the notes change
    title = f"Send {plural(len(sending), 'note')} to {row.id}"
    form = message_form(controller, row.id, title, controller.drafts.get(draft) or prompt)
    submitted = await controller.ask(form)
    controller.drafts[draft] = form.text
    if submitted:
        await deliver(controller, row.id, form.text)
        notes[:] = [note for note in notes if note not in sending]
        if pane := controller.main_screen.detail.diff:
            pane.view.lay_out()
        controller.main_screen.show_keys()
    return None
