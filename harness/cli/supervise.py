"""Be a run's supervisor: in the foreground, or as `python -m harness.cli.supervise` when detached."""

import sys
from functools import partial
from pathlib import Path

from harness.cli.console import Console, Questions
from harness.cli.run_flags import has_keyboard
from harness.core import output
from harness.core.disks import system_error
from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.runs.detach import Handover
from harness.runs.spec import RunSpec
from harness.runs.supervisor.approvals import Audience
from harness.runs.supervisor.ending import INTERRUPTED
from harness.runs.supervisor.main import supervise
from harness.sessions.socket_folder import remove_place
from harness.tools.serving import serve_run


def run_in_foreground(repo: Repository, spec: RunSpec, *, json: bool) -> int:
    """Returns the command's exit code."""
    box = ", sandboxed" if spec.effective_sandbox == "repo" else ""
    output.tell((f"session {spec.session}: {spec.driver}, {spec.mode}{box}", "dim"))
    sys.stderr.flush()
    audience = Audience(screen=2 if json else 1)
    if not spec.interactive:
        audience.subscribe = Console(audience.outlet, sys.stderr if json else sys.stdout).subscribe
    if spec.interactive or (has_keyboard() and sys.stderr.isatty()):
        audience.asker = Questions(repo, colour=output.colourful(sys.stderr))
    try:
        outcome = supervise(repo, spec, serve_run, audience, handover=partial(_handover, repo, spec))
    finally:
        audience.outlet.finish()
    return 0 if outcome.state == "finished" else 130 if outcome.reason == INTERRUPTED else 4


def run_detached(place: Path) -> None:
    handover = Handover(place)
    audience = Audience(started=lambda: handover.reply(started=True))
    try:
        repo = handover.settle_in()
        if handover.spec.interactive:
            audience.asker = Questions(repo, colour=output.colourful(sys.stdout))
        spec = handover.spec
        supervise(repo, spec, serve_run, audience, handover=partial(_handover, repo, spec), place=place)
        handover.reply(started=False)
    except HarnessError as error:
        handover.reply(error=error)
    except OSError as error:
        handover.reply(error=system_error(error))
        raise
    finally:
        remove_place(place)
    audience.outlet.finish()


def _handover(repo: Repository, spec: RunSpec) -> str:
    from harness.workflows.prompts import prompt_after_loss

    return prompt_after_loss(repo, spec.session, spec.prompt)


if __name__ == "__main__":
    run_detached(Path(sys.argv[1]))
