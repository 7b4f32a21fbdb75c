"""Sync, check, overlap, rewind, remove and restore."""

from harness.core.errors import HarnessError
from harness.core.text import plural
from harness.tui import calls, wording
from harness.tui.controller import Desk
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog, Picker
from harness.tui.panes.reports import checkpoint_line
from harness.tui.render.spans import HANG, Line, paragraph

_FORCEABLE = {
    "session_live": "stop and remove it",
    "unlanded_work": "remove it anyway",
    "cannot_keep": "remove it, and lose them",
    "in_use": "remove it, and leave them running",
}


async def sync(desk: Desk, row: Row) -> None:
    result = await desk.run(calls.sync_session(desk.repo, row.id), commits=True)
    if result.synced:
        desk.done(f"{row.id}: merged {result.source}, which changed {plural(len(result.files), 'file')}")
    else:
        desk.say(f"{row.id}: already up to date with {result.source}")


async def check(desk: Desk, row: Row) -> None:
    result = await desk.run(calls.check_session(desk.repo, row.id))
    if not result.ok:
        raise result.error("tell the agent: m sends it a message")
    desk.done(f"{row.id}: check passed" + (" earlier" if result.remembered else ""))


async def overlap(desk: Desk, row: Row | None) -> None:
    call = calls.find_overlap(desk.repo)
    found = await desk.run(call)
    lines: list[Line] = wording.warnings(found.warnings)
    for pair in found.pairs:
        lines.append([(" and ".join(pair.sessions), "bold")])
        for path in sorted({*pair.files, *pair.conflicts}):
            verdict = ("  ✗ conflict  ", "bad") if path in pair.conflicts else ("  ✓ merges    ", "good")
            lines.append([verdict, HANG, (path, "")])
    if not found.pairs:
        lines += paragraph("No two sessions change the same file.")
    await desk.ask(Dialog("Overlap", lines, command=call.line))


async def rewind(desk: Desk, row: Row) -> None:
    if not (found := (await desk.run(calls.checkpoints(desk.repo, row.id))).checkpoints[::-1]):
        return desk.say(f"{row.id} has no checkpoints; one is taken after each turn or run")
    choices = [calls.rewind_session(desk.repo, row.id, checkpoint.n) for checkpoint in found]
    picker = Picker(
        f"Rewind {row.id}",
        [*paragraph("Its files and branch go back. What is there now becomes a checkpoint first."), ()],
        {call.line: checkpoint_line(checkpoint) for call, checkpoint in zip(choices, found, strict=True)},
        {"enter": "rewind"},
    )
    if not await desk.ask(picker):
        return None
    result = await desk.run(choices[picker.items.cursor])
    if not result.rewound:
        return desk.say(f"{row.id}: already at checkpoint {result.n}")
    return desk.done(f"{row.id}: back at checkpoint {result.n}; what was there is {result.saved_as}")


async def remove(desk: Desk, row: Row) -> None:
    if row.session.state == "removed":
        return desk.say(f"{row.id}: already removed")
    call = calls.remove_session(desk.repo, row.id, force=False)
    lines = paragraph("Its worktree and branch go. Restoring the session brings them back.")
    if not await desk.confirm(f"Remove {row.id}?", lines, "remove", call):
        return None
    try:
        (result,) = await desk.run(call)
    except HarnessError as error:
        if not await desk.refused(error, {"f": _FORCEABLE[error.kind]} if error.kind in _FORCEABLE else None):
            return None
        (result,) = await desk.run(calls.remove_session(desk.repo, row.id, force=True))
    desk.mention([f"not kept: {item}" for item in result.not_kept[:5]])
    return desk.done(f"removed {row.id}; . shows it, R restores it")


async def restore(desk: Desk, row: Row) -> None:
    result = await desk.run(calls.restore_session(desk.repo, row.id))
    desk.mention(result.warnings)
    if result.restored:
        desk.done(f"restored {row.id}")
    else:
        desk.say(f"{row.id} is not removed; . shows those that are")
