"""A session's pull request: show how it stands, and hand its feedback to the agent."""

from harness.core.text import plural
from harness.github.pull_status import PullStatus
from harness.runs.spec import RunOptions
from harness.tui import calls, wording
from harness.tui.controller import Controller
from harness.tui.data.rows import Row
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import Line, paragraph
from harness.workflows import pull_feedback
from harness.workflows.start import Prepared
from harness.worktrees.shell import Progress

_MARKS = {"failed": ("✗ ", "bad"), "pending": ("● ", "warn")}
_QUOTED = [("  │ ", "dim")]


async def status(controller: Controller, row: Row) -> None:
    repo, options = controller.repo, RunOptions(detach=True)
    read = calls.on_session(
        repo, "pr", row.id, ["--status"], lambda _: pull_feedback.pull_status(repo, row.id)
    )
    found = await controller.run(read)
    can_act = found.state in ("open", "draft") and (found.comments or found.outcome == "failed")
    choices = {"f": "hand it to the agent"} if can_act and not row.live else {}

    def resume(progress: Progress) -> Prepared:
        told = pull_feedback.with_feedback(repo, row.id, options, progress)
        return calls.resume_session(repo, row.id, told).run(progress)

    title = f"Pull request #{found.number} is {found.state}"
    if await controller.ask(Dialog(title, status_lines(found), choices, command=read.line)):
        flags = ["--feedback", *calls.run_flags(options)]
        prepared = await controller.run(calls.on_session(repo, "resume", row.id, flags, resume))
        controller.main_screen.show_notices(prepared.notices)
        controller.done(f"{row.id} is at work on it; then push: gz-ia session pr {row.id}")


def status_lines(found: PullStatus) -> list[Line]:
    """The checks that passed share a line, so that they do not push the comments out of view."""
    cautions = [*found.warnings, *["there is more on GitHub than is shown here"] * found.truncated]
    lines: list[Line] = [*paragraph(found.url, "dim"), *wording.warnings(cautions), ()]
    for check in found.checks:
        lines += [[_MARKS[check.state], (check.name, "")]] if check.state != "passed" else []
        lines += _quoted(check.text) if check.state == "failed" else []
    if passed := sum(check.state == "passed" for check in found.checks):
        lines.append([("✓ ", "good"), (f"{plural(passed, 'check')} passed", "")])
    for comment in found.comments:
        lines += [(), *paragraph(pull_feedback.heading(comment), "bold"), *_quoted(comment.text)]
    return lines if found.checks or found.comments else [*lines, [("No checks and no comments.", "dim")]]


def _quoted(text: str) -> list[Line]:
    return [line for part in text.splitlines() for line in paragraph(part, "", _QUOTED)]
