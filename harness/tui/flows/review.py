"""Open a session's diff, with or without its changes of whitespace, or that of the next one to review."""

import asyncio

from harness.review import diff as diffs
from harness.sessions.records import load_present
from harness.tui import calls
from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.diff.pane import DiffPane, LoadedDiff
from harness.tui.diff.patch import Patch, parse
from harness.worktrees.shell import Progress


def diff_pane(controller: Controller) -> DiffPane:
    screen = controller.main_screen
    screen.detail.diff = screen.detail.diff or DiffPane(screen.status.say)
    return screen.detail.diff


async def _open(controller: Controller, row: Row, call: Operation[LoadedDiff]) -> bool:
    """False if the user moved on before the call began."""
    screen, pane = controller.main_screen, diff_pane(controller)
    diff_token = await screen.open_diff(row.id)
    if screen.detail.diff_token is not diff_token:
        return False
    try:
        opened = await controller.run(call)
    except Exception:
        if screen.detail.diff_token is diff_token:
            screen.action_tab("summary")
        raise
    if screen.detail.diff_token is diff_token and screen.selected:
        pane.open(opened, controller.ticked(row.id), screen.selected)
        screen.show_keys()
        screen.detail.show_tabs()
    return True


async def diff(controller: Controller, row: Row, *, since_review: bool = False, remark: str = "") -> None:
    call = calls.review(controller.repo, row.id, since_review=since_review, hunks=not row.session.landed)
    parsed = Operation(call.words, lambda tell: LoadedDiff(found := call.run(tell), parse(found)))
    controller.opened[row.id] = row.session.snapshot  # also if it fails, or N could never get past it
    if await _open(controller, row, parsed):
        controller.say(f"this is now your review of {row.id}{remark}")


async def diff_since(controller: Controller, row: Row) -> None:
    await diff(controller, row, since_review=True)


async def next_unreviewed(controller: Controller, row: Row) -> None:
    """If the dashboard has only just opened, this waits for the counts, unless the user moves on."""
    screen = controller.main_screen

    def place() -> object:
        cursor = screen.table.selected
        return cursor and cursor.id, screen.is_active, screen.focused, screen.detail.diff_token

    def is_counted() -> bool:
        return all(x.session.snapshot or x.session.warnings for x in screen.listed if x.present)

    began = place()
    while not (waiting := _unreviewed(controller, row)):
        if is_counted():
            return controller.say("nothing else waits for review")
        controller.say("changes are still being counted")
        await asyncio.sleep(0.1)
        if place() != began:
            return None
    remark = f"; {len(waiting) - 1} more to go" if waiting[1:] else "; it is the last"
    return await diff(controller, waiting[0], remark=remark if is_counted() else "")


def _unreviewed(controller: Controller, row: Row) -> list[Row]:
    """Down the list, and round from its top. An agent that is still at work is passed over."""
    rows = controller.main_screen.listed
    here = next((n for n, other in enumerate(rows) if other.id == row.session.id), 0)
    return [
        other
        for other in (*rows[here:], *rows[:here])
        if other.has_work and not other.session.reviewed and (not other.live or other.session.state == "idle")
        if controller.opened.get(other.id) != other.session.snapshot
    ]


async def toggle_whitespace(controller: Controller, row: Row) -> None:
    """Of the diff on screen, if there is one, so that nothing newer slips in."""
    repo, shown = controller.repo, controller.main_screen.detail.diff_shown(row.id)
    if shown and shown.hides_whitespace and not shown.whole:
        return await diff(controller, row)
    format = diffs.DiffFormat(ignore_whitespace=True)

    def load(_: Progress) -> LoadedDiff:
        if not shown:
            found = diffs.diff_session(repo, row.id, format, remember=True)
            return LoadedDiff(found, parse(found), hides_whitespace=True)
        if shown.whole:
            return shown.whole
        before = shown.diff
        found = diffs.compare_trees(
            repo, load_present(repo, row.id), before.old_tree, before.snapshot, format
        )
        found.warnings, found.since_review = before.warnings, before.since_review
        return LoadedDiff(found, parse(found), shown.step, hides_whitespace=True, whole=shown)

    flags = [*(shown.step.flags if shown and shown.step else ()), *([] if shown and shown.whole else ["-w"])]
    view = diff_pane(controller).view
    before, here = view.patch, view.line_index
    await _open(controller, row, calls.on_session(repo, "diff", row.id, flags, load))
    if shown and before.files:
        view.go_to_line(_same_place(before, here, view.patch))
    return None


def _same_place(before: Patch, here: int, patch: Patch) -> int:
    """The line of `patch` that is nearest to a line of another view of the same change."""
    file = before.lines[here].file
    number = next(
        (n for place in range(here, before.places_of(file).start, -1) if (n := before.lines[place].new)), 0
    )
    same = next((n for n, other in enumerate(patch.files) if other.path == before.files[file].path), 0)
    return min(patch.places_of(same), key=lambda n: abs((patch.lines[n].new or 0) - number), default=0)
