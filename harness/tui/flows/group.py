"""What is done to a group: compare its sessions, keep one, or carry on."""

from harness.core.text import plural
from harness.tui import group_calls, wording
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.dialogs.comparison import ComparisonScreen
from harness.tui.render.spans import Line, paragraph
from harness.tui.threads import off_thread
from harness.workflows.compare import preview_keep

_PATCH_ROLES = {"+": "good", "-": "bad", "@": "accent", "d": "bold"}
_MOST_LINES = 5000


async def compare(controller: Controller, row: Row | None) -> None:
    """The ticked sessions, or else the selected one's group."""
    if not row:
        return controller.say("there is nothing to compare; n starts a race")
    ticked = [each.id for each in controller.main_screen.ticked_rows]
    call = group_calls.compare(controller.repo, ticked or [row.session.group or row.id])
    found, cursor = await controller.run(call), 0
    while key := await controller.ask(screen := ComparisonScreen(found, call.line, cursor)):
        session, cursor = screen.chosen.id, screen.cursor
        if key == "d":
            controller.main_screen.select(session)
            return controller.main_screen.action_perform("d")
        if key == "v":
            best = next((each.id for each in found.sessions if each.id != session), session)
            await _show_against(controller, session, best)
        elif await _keep(controller, session):
            break
    return None


async def resume(controller: Controller, group: Row) -> None:
    call = group_calls.resume_group(controller.repo, str(group.session.group))
    lines = paragraph("Each session that is neither finished nor running is queued, and carries on.")
    if await controller.confirm(f"Resume the group {group.session.group}?", lines, "resume", call):
        controller.done(f"queued {plural(len(await controller.run(call)), 'session')}")


async def _show_against(controller: Controller, session: str, other: str) -> None:
    call = group_calls.diff_against(controller.repo, session, other)
    diff = await controller.run(call)
    patch = (diff.patch or "They have the same files.").splitlines()
    lines: list[Line] = [
        *wording.warnings(diff.warnings),
        [(f"- {other}  ", "bad"), (f"+ {session}", "good")],
        (),
    ]
    lines += [[(line, _PATCH_ROLES.get(line[:1], ""))] for line in patch[:_MOST_LINES]]
    if (more := len(patch) - _MOST_LINES) > 0:
        lines.append([(f"… and {plural(more, 'more line')}, which the command shows", "dim")])
    await controller.ask(Dialog(f"{session} against {other}; this is no review", lines, command=call.line))


async def _keep(controller: Controller, session: str) -> bool:
    plan = await off_thread(lambda: preview_keep(controller.repo, session))
    call = group_calls.keep(controller.repo, plan)
    lines = paragraph(f"This removes {', '.join(plan.others) or 'nothing'}. Restoring one brings it back.")
    if not await controller.confirm(
        f"Keep {session}?", [*lines, *wording.warnings(plan.warnings)], "keep", call
    ):
        return False
    kept = await controller.run(call)
    controller.main_screen.select(session)
    controller.main_screen.show_notices([warning for each in kept.results for warning in each.warnings])
    controller.done(f"kept {session}, and removed {plural(len(kept.removed), 'other')}; g lands it")
    return True
