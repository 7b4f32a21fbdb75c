"""Get, stop or remove the sessions that are ticked in the list."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from harness.core.text import one_line, plural
from harness.review import get as landing
from harness.review.plan import GetOptions, GetPlan
from harness.tui import wording
from harness.tui.calls import Operation
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.flows.memory import offer_proposals
from harness.tui.flows.remove import remove_or_offer_force
from harness.tui.render.spans import CUT, Line, paragraph
from harness.workflows import control
from harness.workflows.lookup import find_sessions
from harness.worktrees.shell import Progress

T = TypeVar("T")


def _on_all(controller: Controller, verb: str, ids: list[str], run: Callable[[Progress], T]) -> Operation[T]:
    def repair_and_run(progress: Progress) -> T:
        find_sessions(controller.repo, ids, progress, exact=True)
        return run(progress)

    return Operation(["session", *verb.split(), *ids], repair_and_run)


def _listed(rows: Sequence[Row]) -> list[Line]:
    return [[CUT, (f"{row.id}  ", "bold"), (one_line(row.session.task or ""), "dim")] for row in rows]


async def get(controller: Controller, _: Row | None) -> None:
    """All of them land or none does, in the order of the list."""
    repo, screen = controller.repo, controller.main_screen
    ids = [row.id for row in screen.ticked_rows]
    plan = await controller.run(
        _on_all(controller, "get --dry-run", ids, lambda _: landing.preview_get(repo, ids, GetOptions()))
    )
    if not plan.lands:
        return controller.say("nothing to get in the ticked sessions")
    call = _on_all(controller, "get", ids, lambda tell: landing.get(repo, plan, tell))
    title = f"Get {plural(len(ids), 'session')} into {plan.branch}?"
    if await controller.confirm(title, _preview(controller, plan), "land", call):
        result = await controller.run(call, commits=True)
        screen.tick(set())
        landed = sum(bool(got.files) for got in result.results)
        controller.done(f"{plural(landed, 'session')} landed on {result.branch}")
        await offer_proposals(controller, *ids)
    return None


def _preview(controller: Controller, plan: GetPlan) -> list[Line]:
    lines = [*paragraph("Each lands whole, as one commit."), *wording.warnings(plan.warnings)]
    for step in plan.steps:
        id = step.record.id
        remarks = [] if step.files else [("  nothing to get", "dim")]
        if step.files and not step.record.reviewed:
            remarks.append(("  you have not opened its diff", "warn"))
        if controller.ticked(id):
            remarks.append(("  not only what you ticked in its diff", "warn"))
        lines += [(), [(id, "bold"), *remarks], *map(wording.file_line, step.files)]
    return lines


async def stop(controller: Controller, _: Row | None) -> None:
    repo, screen = controller.repo, controller.main_screen
    if not (rows := [row for row in screen.ticked_rows if row.live or row.session.state == "queued"]):
        return controller.say("none of the ticked sessions is running")
    ids = [row.id for row in rows]
    call = _on_all(controller, "stop", ids, lambda _: control.stop(repo, ids))
    lines = [*paragraph("This ends their agents. Their work is kept."), (), *_listed(rows)]
    if await controller.confirm(f"Stop {plural(len(ids), 'session')}?", lines, "stop", call):
        stopped = await controller.run(call)
        screen.tick(set())
        controller.done(f"stopped {plural(len(stopped), 'session')}")
    return None


async def remove(controller: Controller, _: Row | None) -> None:
    """One at a time, so that force is offered for each refusal, and applies to no other session."""
    screen = controller.main_screen
    rows = [row for row in screen.ticked_rows if row.session.state != "removed"]
    if not rows:
        return controller.say("the ticked sessions are removed already")
    call = Operation(["session", "rm", *(row.id for row in rows)], lambda _: None)
    lines = [*paragraph("Their worktrees and branches go. Restoring a session brings them back."), ()]
    if await controller.confirm(
        f"Remove {plural(len(rows), 'session')}?", lines + _listed(rows), "remove", call
    ):
        kept = {row.id for row in rows if not await remove_or_offer_force(controller, row.id)}
        screen.tick(kept)
        removed = f"removed {plural(len(rows) - len(kept), 'session')}"
        controller.done(removed + f"; kept {', '.join(sorted(kept))}" * bool(kept))
    return None
