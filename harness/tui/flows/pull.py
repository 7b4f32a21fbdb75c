"""A session's pull request: show how it stands, and hand its feedback to the agent."""

from harness.runs.spec import RunOptions
from harness.tui import calls, wording
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import Line, paragraph
from harness.workflows import pull_feedback
from harness.workflows.start import Prepared
from harness.worktrees.shell import Progress

_MARKS = {"passed": ("✓ ", "good"), "failed": ("✗ ", "bad"), "pending": ("● ", "warn")}
_QUOTED = [("  │ ", "dim")]


async def status(controller: Controller, row: Row) -> None:
    repo, options = controller.repo, RunOptions(detach=True)
    read = calls.on_session(
        repo, "pr", row.id, ["--status"], lambda _: pull_feedback.pull_status(repo, row.id)
    )
    found = await controller.run(read)
    lines: list[Line] = [*paragraph(found.url, "dim"), *wording.warnings(found.warnings), ()]
    for check in found.checks:
        lines.append([_MARKS[check.state], (check.name, "")])
        lines += _quoted(check.text) if check.state == "failed" else []
    for comment in found.comments:
        lines += [(), *paragraph(pull_feedback.heading(comment), "bold"), *_quoted(comment.text)]
    can_act = found.state in ("open", "draft") and (found.comments or found.outcome == "failed")
    choices = {"f": "hand it to the agent"} if can_act and not row.live else {}

    def resume(progress: Progress) -> Prepared:
        told = pull_feedback.with_feedback(repo, row.id, options, progress)
        return calls.resume_session(repo, row.id, told).run(progress)

    title = f"Pull request #{found.number} is {found.state}"
    if await controller.ask(Dialog(title, lines, choices, command=read.line)):
        flags = ["--feedback", *calls.run_flags(options)]
        prepared = await controller.run(calls.on_session(repo, "resume", row.id, flags, resume))
        controller.main_screen.show_notices(prepared.notices)
        controller.done(f"{row.id} is at work on it; then push: gz-ia session pr {row.id}")


def _quoted(text: str) -> list[Line]:
    return [line for part in text.splitlines() for line in paragraph(part, "", _QUOTED)]
