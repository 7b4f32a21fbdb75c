"""Sync with the base, resolve conflicts, run the check, and find overlaps: the steps before a get."""

from harness.core.errors import ConflictError
from harness.core.text import plural
from harness.review.sync import SyncResult
from harness.tui import calls, wording
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import HANG, Line, paragraph


async def sync(controller: Controller, row: Row) -> None:
    try:
        _report_sync(
            controller, row, await controller.run(calls.sync_session(controller.repo, row.id), commits=True)
        )
    except ConflictError as error:
        if await controller.show_error(error, {"B": "have its agent resolve it"}):
            await resolve(controller, row)


async def resolve(controller: Controller, row: Row) -> None:
    found = await controller.run(calls.resolve_session(controller.repo, row.id), commits=True)
    if found.synced:
        return _report_sync(controller, row, found.synced)
    controller.main_screen.show_notices(found.prepared.notices)
    controller.main_screen.leave_diff(row.id)
    count = plural(len(found.conflicts), "file")
    return controller.done(f"{row.id}: its agent is resolving {count}; then D shows what is new")


def _report_sync(controller: Controller, row: Row, result: SyncResult) -> None:
    controller.main_screen.show_notices(result.warnings)
    if result.synced:
        controller.done(
            f"{row.id}: merged {result.source}, which changed {plural(len(result.files), 'file')}"
        )
    else:
        controller.say(f"{row.id}: already up to date with {result.source}")


async def check(controller: Controller, row: Row) -> None:
    result = await controller.run(calls.check_session(controller.repo, row.id))
    if not result.ok:
        raise result.error("tell the agent: m sends it a message")
    controller.done(f"{row.id}: check passed" + (" earlier" if result.remembered else ""))


async def overlap(controller: Controller, row: Row | None) -> None:
    call = calls.find_overlap(controller.repo)
    found = await controller.run(call)
    lines: list[Line] = wording.warnings(found.warnings)
    for pair in found.pairs:
        lines.append([(" and ".join(pair.sessions), "bold")])
        for path in sorted({*pair.files, *pair.conflicts}):
            verdict = ("  ✗ conflict  ", "bad") if path in pair.conflicts else ("  ✓ merges    ", "good")
            lines.append([verdict, HANG, (path, "")])
    if not found.pairs:
        lines += paragraph("No two sessions change the same file.")
    await controller.ask(Dialog("Overlap", lines, command=call.line))
