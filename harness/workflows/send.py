"""Send a message to a session's agent, whether or not it is running."""

import time
from typing import Literal

from harness.core.errors import HarnessError, InputError
from harness.core.model import Model
from harness.project.repository import Repository
from harness.runs import control
from harness.runs.spec import RunOptions
from harness.sessions.records import is_live, load_present
from harness.sessions.schema import LIVE_STATES
from harness.workflows.start import prepare_resume, start_detached

_POLL = 0.05
_CONNECT_TIMEOUT = 10.0
_SEND_TIMEOUT = 120.0


class Sent(Model):
    delivery: Literal["typed", "queued", "resumed", "failed"]
    """`queued` until the agent's turn is over; `failed` if the run that was to carry it did not start."""
    notices: list[str] = []


def send_message(repo: Repository, session: str, text: str) -> Sent:
    """Type into a live interactive agent, or else continue the conversation in a detached headless run."""
    repo.require_human("send a message to an agent")
    if not text.strip():
        raise InputError("invalid_input", "the message is empty", f'gz-ia session send {session} "…"')
    deadline = time.monotonic() + _CONNECT_TIMEOUT
    while is_live(repo, session):
        record = load_present(repo, session)
        if record.state in LIVE_STATES and record.run and not record.run.interactive:
            raise HarnessError(
                "running",
                f"the message was not sent: session {session} is running headless, and takes no input",
                f"send it once the run has ended: gz-ia session wait {session}",
            )
        try:
            return Sent(delivery=control.call(record, "send", text, timeout=_SEND_TIMEOUT))
        except (FileNotFoundError, ConnectionRefusedError) as error:  # the run is starting, or closing
            if time.monotonic() > deadline:
                raise control.unreachable(session) from error
            time.sleep(_POLL)
        except OSError as error:  # it may have arrived, so starting another run could send it twice
            raise HarnessError(
                "not_delivered",
                f"the run of session {session} ended or hung while the message was on its way",
                f"see whether it arrived: gz-ia session logs {session}",
            ) from error

    prepared = prepare_resume(repo, session, RunOptions(prompt=text, detach=True))
    assert prepared.spec
    return Sent(
        delivery="resumed" if start_detached(repo, prepared.spec) else "failed", notices=prepared.notices
    )
