"""Remove and restore."""

from harness.core.errors import HarnessError
from harness.tui import calls
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.render.spans import paragraph

_FORCEABLE = {
    "session_live": "stop and remove it",
    "unlanded_work": "remove it anyway",
    "cannot_keep": "remove it, and lose them",
    "in_use": "remove it, and leave them running",
    "teardown_failed": "remove it anyway",
    "sandbox_unavailable": "remove it without its teardown",
    "untrusted": "remove it without its teardown",
}


async def remove(controller: Controller, row: Row) -> None:
    if row.session.state == "removed":
        return controller.say(f"{row.id}: already removed")
    call = calls.remove_session(controller.repo, row.id, force=False)
    lines = paragraph("Its worktree and branch go. Restoring the session brings them back.")
    agreed = await controller.confirm(f"Remove {row.id}?", lines, "remove", call)
    if agreed and await remove_or_offer_force(controller, row.id):
        controller.done(f"removed {row.id}; . shows it, R restores it")
    return None


async def remove_or_offer_force(controller: Controller, session: str) -> bool:
    """Whether it was removed."""
    try:
        (result,) = await controller.run(calls.remove_session(controller.repo, session, force=False))
    except HarnessError as error:
        if not await controller.show_error(
            error, {"f": _FORCEABLE[error.kind]} if error.kind in _FORCEABLE else None
        ):
            return False
        (result,) = await controller.run(calls.remove_session(controller.repo, session, force=True))
    controller.main_screen.show_notices(
        [*result.warnings, *(f"not kept: {item}" for item in result.not_kept[:5])]
    )
    return True


async def restore(controller: Controller, row: Row) -> None:
    result = await controller.run(calls.restore_session(controller.repo, row.id))
    controller.main_screen.show_notices(result.warnings)
    if result.restored:
        controller.done(f"restored {row.id}")
    else:
        controller.say(f"{row.id} is not removed; . shows those that are")
