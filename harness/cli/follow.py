"""A run on a host is always detached. Started in the foreground, it is shown here as a local one is."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Sequence

from harness.cli.approval_prompt import TerminalPrompt
from harness.cli.console import Console
from harness.cli.host_status import HostStatus
from harness.cli.run_flags import has_keyboard
from harness.core import output
from harness.core.errors import HarnessError
from harness.project.repository import Repository
from harness.runs.io.pipes import QueuedWriter
from harness.runs.io.terminal import KEYBOARD, drop_typed_keys
from harness.runs.spec import RunSpec
from harness.sessions import approvals
from harness.sessions.approvals import Approval
from harness.sessions.paths import log_path
from harness.sessions.records import is_live, load
from harness.sessions.schema import LIVE_STATES
from harness.workflows import control
from harness.workflows.host_control import fetch_now
from harness.workflows.logs import session_events
from harness.workflows.start import start_detached
from orchy import EventBus

_PAUSE = 1.0
# What tmux would have sent as it left: mouse, focus and paste reports off; plain keys, text and screen.
_PLAIN_TERMINAL = "\x1b[?1000;1002;1003;1004;1006;2004l\x1b[?1l\x1b>\x1b[>4m\x1b[r\x1b[m\x1b[?25h\x1b[?1049l"


def follow_on_host(repo: Repository, spec: RunSpec, *, json: bool) -> int:
    """Returns the command's exit code."""
    session, log = spec.session, log_path(repo, spec.session)
    output.tell((f"session {session}: {spec.driver}, {spec.mode}, on {spec.host}", "dim"))
    offset = log.stat().st_size if log.exists() else 0
    try:
        if not _start(repo, spec):
            return 4
        if spec.interactive:
            _attach_once_started(repo, session, offset)
        else:
            output.tell(("Ctrl-C stops it. If you close this terminal, it goes on.", "dim"))
            _show_events(repo, session, offset, json)
    except KeyboardInterrupt:
        _stop(repo, session)
        return 130
    return 4 if load(repo, session).state in control.BAD_STATES else 0


def attach_on_host(repo: Repository, session: str, argv: Sequence[str]) -> None:
    if not subprocess.run(argv).returncode:
        fetch_now(repo, session)
        return
    os.write(KEYBOARD, _PLAIN_TERMINAL.encode())
    if is_live(repo, session):
        raise HarnessError(
            "unreachable",
            f"the link to the screen of session {session} on {load(repo, session).host} has failed",
            f"its run goes on; to come back: gz-ia session attach {session}",
        )


def _start(repo: Repository, spec: RunSpec) -> bool:
    try:
        return start_detached(repo, spec, output.tell, output.note)
    except HarnessError as error:
        if error.kind == "tmux_missing":  # a local run in the foreground needs none
            error.message = f"an interactive run on a host needs tmux there, and {spec.host} has none"
            error.hints = ["install tmux there, or add --headless"]
        raise


def _stop(repo: Repository, session: str) -> None:
    later = f"it goes on there; when the host is back: gz-ia session stop {session}"
    if (record := load(repo, session)).shown_state == "unreachable":
        output.warn(f"session {session} was not stopped, since {record.host} is out of reach")
        output.hint(later)
        return
    output.tell((f"stopping it on {record.host}", "dim"))
    try:
        control.stop(repo, [session])
    except HarnessError as error:
        output.warn(error.message)
        output.hint(later)


def _attach_once_started(repo: Repository, session: str, offset: int) -> None:
    status = HostStatus(repo, session, output.note)
    events = session_events(repo, session, follow=True, offset=offset, each_poll=status.tell_changes)
    if any(event["type"] == "run.started" for event in events):
        while is_live(repo, session) and load(repo, session).shown_state == "queued":
            time.sleep(0.05)  # the state is stored after the events
        if load(repo, session).state in LIVE_STATES:
            attach_on_host(repo, session, control.attach_argv(repo, session))


def _show_events(repo: Repository, session: str, offset: int, json: bool) -> None:
    writer, bus = QueuedWriter(), EventBus()
    Console(writer, sys.stderr if json else sys.stdout).subscribe(bus)
    questions = _Questions(repo, session, writer)
    status = HostStatus(repo, session, lambda text: bus.publish("note", {"message": text}))
    state = None

    def each_poll() -> None:
        nonlocal state
        if state != (state := load(repo, session).shown_state):
            questions.end_line()
            bus.publish("state.changed", {"state": state})
        status.tell_changes()
        if state == "needs_approval" and has_keyboard() and sys.stderr.isatty():
            questions.poll()

    try:
        for event in session_events(repo, session, follow=True, offset=offset, each_poll=each_poll):
            match event["type"], event["data"]:
                case "message", {"role": "stdout" | "stderr" as stream, "text": text}:
                    bus.publish("output", {"stream": stream, "text": f"{text}\n"})
                case "approval.decided", {"id": str(id)}:
                    questions.decided(id)
            bus.publish(event["type"], event["data"])
    finally:
        questions.end_line()
        writer.finish()


class _Questions:
    """Put each request to the human, oldest first, without holding up the events."""

    def __init__(self, repo: Repository, session: str, writer: QueuedWriter) -> None:
        self._repo, self._session, self._writer = repo, session, writer
        self._prompt = TerminalPrompt(repo, colour=output.colourful(sys.stderr))
        self._shown: Approval | None = None
        self._seen: list[str] = []

    def poll(self) -> None:
        waiting = [a for a in approvals.asked(self._repo, self._session) if a.status == "pending"]
        # Only those of the last poll, whose events have been printed by now.
        announced = (each for each in waiting if each.answerable and each.id in self._seen)
        approval, self._seen = next(announced, None), [each.id for each in waiting]
        if self._shown and self._shown.id not in self._seen:
            self.decided(self._shown.id)
        elif self._shown and select.select([KEYBOARD], [], [], 0)[0]:
            line = os.read(KEYBOARD, 1 << 16).decode(errors="replace").strip()
            self._ask(self._shown, self._prompt.answer(self._shown, line))
        elif approval and not self._shown:
            self._ask(approval, self._prompt.question(approval))

    def decided(self, id: str) -> None:
        if self._shown and self._shown.id.startswith(id):
            self._shown = None
            self._writer.write(2, b"\n(no answer is needed any more)\n")
            time.sleep(_PAUSE)  # the human may be typing "y" just now, and it must not reach the next one
            drop_typed_keys()

    def end_line(self) -> None:
        """A request that still waits is asked afresh."""
        if self._shown:
            self._shown = None
            self._writer.write(2, b"\n")

    def _ask(self, approval: Approval, text: str) -> None:
        drop_typed_keys()  # keys typed before the question appeared must not answer it
        self._shown = approval if text else None
        self._writer.write(2, text.encode(errors="replace"))
