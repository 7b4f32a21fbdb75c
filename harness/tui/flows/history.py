"""Step through a session's commits and checkpoints, and widen a hunk. None of this records a review."""

from collections.abc import Callable
from functools import partial

from harness.core.text import one_line
from harness.project.repository import Repository
from harness.review import past
from harness.sessions.records import load_present
from harness.tui import calls
from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.diff.pane import EarlierState, LoadedDiff
from harness.tui.diff.patch import WIDEN_BY, parse, widen_hunk
from harness.tui.diff.ticks import Ticks
from harness.tui.flows.review import diff_pane
from harness.tui.threads import off_thread


def _commits(repo: Repository, session: str) -> list[EarlierState]:
    commits = past.list_commits(repo, session)
    return [
        EarlierState(
            "commit", c.sha[:12], f"Commit {n} of {len(commits)}, {c.sha[:8]}: {one_line(c.subject)}"
        )
        for n, c in enumerate(commits, 1)
    ]


def _checkpoints(repo: Repository, session: str) -> list[EarlierState]:
    found = load_present(repo, session).checkpoints
    return [
        EarlierState("checkpoint", str(c.n), f"Checkpoint {c.n} of {found[-1].n}: {c.reason}") for c in found
    ]


_STEPS: dict[str, Callable[[Repository, str], list[EarlierState]]] = {
    "commit": _commits,
    "checkpoint": _checkpoints,
}


async def _step(kind: str, by: int, controller: Controller, row: Row) -> None:
    """Going back starts at the newest, and going forward at the oldest.

    It stops at both ends. Going on into the whole diff would record a review for someone holding a key down.
    """
    screen, repo = controller.main_screen, controller.repo
    detail = screen.detail

    def view() -> object:
        return screen.selected and screen.selected.id, detail.tab, detail.diff_token

    before, shown = view(), detail.step_shown(row.id)
    if not (steps := await off_thread(lambda: _STEPS[kind](repo, row.id))):
        return controller.say(f"{row.id} has no {kind}s")
    names = [(step.kind, step.name) for step in steps]
    if shown and (shown.kind, shown.name) in names:
        index = names.index((shown.kind, shown.name)) + by
    else:
        index = 0 if by > 0 else len(steps) - 1
    if not 0 <= index < len(steps):
        return controller.say(f"this is the {'newest' if by > 0 else 'oldest'} {kind}")
    step = steps[index]
    call = calls.diff_past(repo, row.id, step.kind, step.name)
    loaded = await controller.run(
        Operation(call.words, lambda tell: LoadedDiff(d := call.run(tell), parse(d), step))
    )
    if view() == before:  # or else the user has gone elsewhere meanwhile
        pane = diff_pane(controller)
        if await screen.open_diff(row.id) is detail.diff_token and screen.selected:
            pane.open(loaded, Ticks(), screen.selected)
            screen.show_keys()
            detail.show_tabs()
    return None


older_commit, newer_commit = partial(_step, "commit", -1), partial(_step, "commit", 1)
older_checkpoint, newer_checkpoint = partial(_step, "checkpoint", -1), partial(_step, "checkpoint", 1)


async def widen(controller: Controller, row: Row) -> None:
    """The lines come from the snapshot on screen, never from the worktree as it is now."""
    pane = controller.main_screen.detail.diff
    if not pane or not (opened := pane.opened) or not pane.view.patch.files:
        return None
    if opened.hides_whitespace:
        return controller.say("context is added only while whitespace is shown; W shows it")
    view, file = pane.view, pane.view.file
    path, context = view.patch.files[file].path, view.context_here + WIDEN_BY
    text = await controller.run(
        calls.more_context(controller.repo, row.id, opened.diff, opened.flags, path, context)
    )
    if pane.opened is not opened or view.file != file:
        return None
    if not (wider := widen_hunk(view.patch, view.line_index, text)):
        return controller.say("there is no more to show around this")
    return view.replace_patch(wider)
