"""Send a message to a session's agent, whether or not it is running."""

import time
from typing import Literal

from harness.core.errors import HarnessError, InputError
from harness.core.files import is_locked
from harness.core.model import Model
from harness.project.repository import Repository
from harness.runs import control
from harness.runs.spec import RunOptions
from harness.sessions.paths import keeper_lock
from harness.sessions.records import is_live, load, load_present
from harness.sessions.schema import LIVE_STATES, Record
from harness.workflows.start import prepare_resume, start_detached

_POLL = 0.05
_CONNECT_TIMEOUT = 10.0
_CLOSING_TIMEOUT = 300.0
_SEND_TIMEOUT = 120.0


class Sent(Model):
    delivery: Literal["typed", "queued", "resumed", "failed"]
    """`queued` until the agent's turn is over; `failed` if the run that was to carry it did not start."""
    notices: list[str] = []


def send_message(repo: Repository, session: str, text: str) -> Sent:
    """Give the text to the live run, or else continue the conversation in a detached headless run."""
    repo.require_human("send a message to an agent")
    if not text.strip():
        raise InputError("invalid_input", "the message is empty", f'gz-ia session send {session} "…"')
    record = load(repo, session)
    if record.is_waiting or (record.queue and not record.queue.made and record.state != "removed"):
        raise HarnessError(
            "queued",
            f"the message was not sent: the agent of session {session} has not started",
            f'start it now, with the message: gz-ia session resume {session} -p "…"',
        )
    while not (sent := to_live_run(repo, session, text)):
        try:
            prepared = prepare_resume(repo, session, RunOptions(prompt=text, detach=True))
            assert prepared.spec
            started = start_detached(repo, prepared.spec)
            return Sent(delivery="resumed" if started else "failed", notices=prepared.notices)
        except HarnessError as error:
            if error.kind != "running":  # or another command has just started a run
                raise
    return sent


def to_live_run(repo: Repository, session: str, text: str) -> Sent | None:
    """None if there is no run, or it ended without taking the message."""
    if is_live(repo, session) and (record := load(repo, session)).placement:
        from harness.workflows.host_control import ask_host

        delivery = ask_host(repo, record, "send", Literal["typed", "queued"] | None, text=text)
        return Sent(delivery=delivery) if delivery else None
    began = time.monotonic()
    while is_live(repo, session):
        if sent := _offer(load_present(repo, session), text):
            return sent
        # Once the agent is dead the supervisor takes a checkpoint, which is slow in a large worktree.
        patience = _CONNECT_TIMEOUT if is_locked(keeper_lock(repo, session)) else _CLOSING_TIMEOUT
        if time.monotonic() - began > patience:
            raise control.unreachable(session)
        time.sleep(_POLL)
    return None


def _offer(record: Record, text: str) -> Sent | None:
    """None if the run is starting or closing, and has surely not taken the message."""
    session, run = record.id, record.run
    if not run or record.state not in LIVE_STATES:
        return None
    if not (run.interactive or run.queues_messages):
        raise HarnessError(
            "running",
            f"the message was not sent: session {session} is running headless, and this run has no next turn",
            f"send it once the run has ended: gz-ia session wait {session}",
        )
    try:
        if run.interactive:
            return Sent(delivery=control.call(record, "send", text, timeout=_SEND_TIMEOUT))
        return Sent(delivery="queued") if control.call(record, "queue", text, timeout=_SEND_TIMEOUT) else None
    except (FileNotFoundError, ConnectionRefusedError):
        return None
    except OSError as error:
        if isinstance(error, ConnectionError) and not run.interactive:  # it answers as it queues
            return None
        # It may have arrived, so starting another run could send it twice.
        raise HarnessError(
            "not_delivered",
            f"the run of session {session} ended or hung while the message was on its way",
            f"see whether it arrived: gz-ia session logs {session}",
        ) from error
