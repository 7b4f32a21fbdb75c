"""Supervise a run here: in the foreground, or as `python -m harness.cli.supervise` if detached."""

import sys
from pathlib import Path

from harness.cli.approval_prompt import TerminalPrompt
from harness.cli.console import Console
from harness.cli.run_flags import has_keyboard
from harness.core import debug, output
from harness.core.bugs import as_harness_error
from harness.project.repository import Repository
from harness.runs.detach import StartRequest
from harness.runs.spec import RunSpec
from harness.runs.supervisor.ending import RunOutcome
from harness.runs.supervisor.frontend import Frontend
from harness.runs.supervisor.main import supervise
from harness.sessions.socket_folder import remove_socket_folder
from harness.tools.serving import serve_run


def run_in_foreground(repo: Repository, spec: RunSpec, *, json: bool) -> int:
    """Returns the command's exit code."""
    sandboxed = {"repo": ", sandboxed", "strict": ", in the strict sandbox", "off": ""}[
        spec.effective_sandbox
    ]
    output.tell((f"session {spec.session}: {spec.driver}, {spec.mode}{sandboxed}", "dim"))
    if spec.driver == "shell" and not spec.args:
        output.note("this is a shell in the session's worktree; to end the run, type: exit")
    sys.stderr.flush()
    frontend = Frontend(screen=2 if json else 1)
    if not spec.interactive:
        frontend.subscribe = Console(frontend.writer, sys.stderr if json else sys.stdout).subscribe
    if spec.interactive or (has_keyboard() and sys.stderr.isatty()):
        frontend.approval_prompt = TerminalPrompt(repo, colour=output.colourful(sys.stderr))
    try:
        outcome = supervise_here(repo, spec, frontend)
    finally:
        frontend.writer.finish()
    return 0 if outcome.state == "finished" else 130 if outcome.interrupted else 4


def run_detached(socket_folder: Path) -> int:
    request = StartRequest(socket_folder)
    frontend = Frontend(started=lambda: request.reply(started=True))
    try:
        repo = request.adopt_environment()
        debug.trace_if_on()
        if request.spec.interactive:
            frontend.approval_prompt = TerminalPrompt(repo, colour=output.colourful(sys.stdout))
        supervise_here(repo, request.spec, frontend, socket_folder)
        request.reply(started=False)
    except Exception as raised:
        error = as_harness_error(raised)
        request.reply(error=error)
        output.report_error(error, as_json=False)  # to supervisor.log, since the caller may have left
        return error.exit_code
    finally:
        remove_socket_folder(socket_folder)
    frontend.writer.finish()
    return 0


def supervise_here(
    repo: Repository, spec: RunSpec, frontend: Frontend, socket_folder: Path | None = None
) -> RunOutcome:
    def handover_prompt(prompt: str | None) -> str:
        from harness.workflows.prompts import prompt_after_loss

        return prompt_after_loss(repo, spec.session, prompt)

    check = None
    if spec.until_check:
        from harness.workflows.rounds import round_check

        check = round_check(repo, spec)
    outcome = supervise(
        repo,
        spec,
        serve_run,
        frontend,
        handover_prompt=handover_prompt,
        check=check,
        socket_folder=socket_folder,
    )
    if outcome.bug:  # raised only now that the run is closed
        raise outcome.bug
    return outcome


if __name__ == "__main__":
    sys.exit(run_detached(Path(sys.argv[1])))
