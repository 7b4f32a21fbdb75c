"""Get and undo."""

from dataclasses import replace
from typing import Literal

from harness.core.errors import HarnessError
from harness.core.text import plural
from harness.review.get import default_message
from harness.review.plan import GetOptions, GetPlan
from harness.tui import calls, wording
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.dialogs.fields import TextForm
from harness.tui.flows import checks, memory, review, several
from harness.tui.render.spans import Line, paragraph
from harness.tui.threads import off_thread

Kind = Literal["squash", "merge", "staged"]

_KINDS: dict[Kind, str] = {
    "squash": "as one commit",
    "merge": "as a merge of the agent's commits",
    "staged": "staged, with no commit",
}
_REMEDIES = {
    "changed_since_review": {"D": "see what is new", "r": "get reviewed", "l": "get latest"},
    "parent_not_landed": {"t": "get them together"},
    "check_failed": {"f": "land it anyway"},
    "hook_refused": {"e": "edit the message", "h": "skip the hook"},
    "conflict": {"B": "have its agent resolve it", "b": "sync the session"},
}
# A remedy is offered only if one of the error's hints ends so.
_HINTED = {"r": "--reviewed", "l": "--latest", "f": "--no-check", "B": "resolve {}", "b": "sync {}"}


async def get(controller: Controller, row: Row) -> None:
    ticks = controller.ticked(row.id)
    options: GetOptions | None = GetOptions(paths=sorted(ticks.files), hunks=ticks.chosen_hunks)
    while options:
        try:
            options = await _attempt(controller, row, options)
        except HarnessError as error:
            assert options
            options = await _offer_remedies(controller, row, options, error)


async def _attempt(controller: Controller, row: Row, options: GetOptions) -> GetOptions | None:
    """Preview, ask and land. Returns the options to preview next, if the user changed them."""
    plan = await controller.run(calls.preview_get(controller.repo, row.id, options))
    if not plan.lands:
        where = "; its work is staged, waiting for your commit" if plan.staged else ""
        controller.say(f"{row.id}: nothing to get{' in what is ticked' * options.is_partial}{where}")
        return None
    message = options.message or await off_thread(
        lambda: default_message(controller.repo, plan, plan.steps[0])
    )
    call, commits = calls.get(controller.repo, row.id, plan), options.kind != "staged"
    choices = {"y": "land" if commits else "stage", "h": "how", **({"e": "message"} if commits else {})}
    choices |= {"a": "all files"} if options.is_partial else {}
    lines = _preview(controller, plan, message if commits else None)
    match await controller.ask(
        Dialog(f"Get {row.id} into {plan.branch}?", lines, choices, command=call.line)
    ):
        case "h":
            kinds = [kind for kind in _KINDS if kind != "merge" or not options.is_partial]
            return replace(options, kind=kinds[(kinds.index(options.kind) + 1) % len(kinds)])
        case "a":
            return replace(options, paths=[], hunks=None)
        case "e":
            return await _with_message(controller, options, message)
        case "y":
            result = await controller.run(call, commits=commits)
            (got,) = result.results
            where = f"landed on {result.branch} as {got.commit[:8]}" if got.commit else "staged"
            controller.ticked(row.id).clear()
            controller.main_screen.leave_diff(row.id)
            rest = "; X discards the rest" * (plan.steps[0].taken != got.snapshot)
            controller.done(f"{row.id}: {plural(len(got.files), 'file')} {where}{rest}")
            await memory.offer_proposals(controller, row.id)
    return None


def _preview(controller: Controller, plan: GetPlan, message: str | None) -> list[Line]:
    (step,), options = plan.steps, plan.options
    cautions, shown = list(plan.warnings), controller.main_screen.detail.snapshot_shown(step.record.id)
    if past := controller.main_screen.detail.step_shown(step.record.id):
        cautions.append(f"the {past.kind} on your screen is not your review, and does not choose what lands")
    elif (opened := controller.main_screen.detail.diff_shown(step.record.id)) and opened.hides_whitespace:
        cautions.append("the diff on your screen hides whitespace, so it is not your review")
    if options.version == "latest":
        cautions.append("this includes changes that you have not reviewed")
    elif not step.record.reviewed:
        cautions.append("you have not opened its diff, so this list is your review")
    elif not past and shown not in (None, step.snapshot.tree):
        cautions.append("this is not the version in the diff on your screen")
    added, deleted = sum(f.added or 0 for f in step.files), sum(f.deleted or 0 for f in step.files)
    count = plural(len(step.files), "ticked file" if options.paths and not options.hunks else "file")
    if options.hunks:
        count = f"{plural(len(options.hunks.numbers), 'ticked hunk')}, {count}"
    return [
        [(f"{count} ", "bold"), *wording.counts(added, deleted), (f", {_KINDS[options.kind]}", "")],
        *(paragraph(message.strip().partition("\n")[0], "", [("Message: ", "dim")]) if message else ()),
        *wording.warnings(cautions),
        (),
        *map(wording.file_line, step.files),
    ]


async def _with_message(controller: Controller, options: GetOptions, message: str) -> GetOptions:
    form = TextForm("Commit message", message.strip(), "keep")
    return replace(options, message=form.text) if await controller.ask(form) else options


async def _offer_remedies(
    controller: Controller, row: Row, options: GetOptions, error: HarnessError
) -> GetOptions | None:
    remedies = {
        key: label
        for key, label in _REMEDIES.get(error.kind, {}).items()
        if key not in _HINTED or any(hint.endswith(_HINTED[key].format(row.id)) for hint in error.hints)
    }
    match await controller.show_error(error, remedies):
        case "r":
            return replace(options, version="reviewed")
        case "l":
            return replace(options, version="latest")
        case "f":
            return replace(options, check=False)
        case "h":
            return replace(options, verify=False)
        case "e":
            return await _with_message(controller, options, options.message or "")
        case "t":
            for session in error.details["sessions"]:
                controller.main_screen.select(session)  # which clears a filter that hides it
            controller.main_screen.tick(set(error.details["sessions"]))
            await several.get(controller, row)
        case "D":
            await review.diff_since(controller, row)
        case "B":
            await checks.resolve(controller, row)
        case "b":
            await checks.sync(controller, row)
    return None


async def undo(controller: Controller, row: Row) -> None:
    if not (plan := await controller.run(calls.preview_undo(controller.repo, row.id))):
        return controller.say(f"{row.id}: nothing to undo")
    call = calls.undo_get(controller.repo, plan)
    lines = [*paragraph(f"This will {plan.summary}."), (), *map(wording.file_line, plan.files)]
    if await controller.confirm(f"Undo the get of {row.id}?", lines, "undo", call):
        result = await controller.run(call, commits=plan.method == "revert")
        controller.done(
            f"{row.id}: get undone" + (f", by the revert {result.commit[:8]}" if result.commit else "")
        )
    return None
