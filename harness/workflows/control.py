"""Act on runs from outside them: send, stop, wait and attach."""

import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError, InputError
from harness.core.files import is_locked
from harness.core.model import Model
from harness.project.repository import Repository
from harness.runs import control, tmux
from harness.runs.recovery import close_lost_run
from harness.sessions.paths import keeper_lock
from harness.sessions.records import is_live, load, load_present
from harness.sessions.schema import LIVE_STATES, Record
from harness.workflows.recovery import recover

BAD_STATES = ("failed", "stopped", "lost")

_POLL = 0.05
_ANSWER_PATIENCE = 2.0
_STOP_PATIENCE = 10.0
_CLOSING_PATIENCE = 300.0
_SEND_PATIENCE = 120.0


class Sent(Model):
    delivery: Literal["typed", "queued", "resumed", "failed"]
    """`queued` until the agent's turn is over; `failed` if the run that was to carry it did not start."""
    notices: list[str] = []


def send(repo: Repository, session: str, text: str) -> Sent:
    """Type into a live interactive agent, or else continue the conversation in a detached headless run."""
    repo.require_human("send a message to an agent")
    if not text.strip():
        raise InputError("invalid_input", "the message is empty", f'gz-ia session send {session} "…"')
    deadline = time.monotonic() + _STOP_PATIENCE
    while is_live(repo, session):
        record = load_present(repo, session)
        if record.state in LIVE_STATES and record.run and not record.run.interactive:
            raise HarnessError(
                "running",
                f"the message was not sent: session {session} is running headless, and takes no input",
                f"send it once the run has ended: gz-ia session wait {session}",
            )
        try:
            return Sent(delivery=control.call(record, "send", text, patience=_SEND_PATIENCE))
        except (FileNotFoundError, ConnectionRefusedError) as error:  # the run is starting, or closing
            if time.monotonic() > deadline:
                raise _unreachable(session) from error
            time.sleep(_POLL)
        except OSError as error:  # to start another run now could say it twice
            raise HarnessError(
                "not_delivered",
                f"the run of session {session} ended or hung while the message was on its way",
                f"see whether it arrived: gz-ia session logs {session}",
            ) from error

    from harness.runs.spec import RunOptions
    from harness.workflows.start import prepare_resume, start_detached

    prepared = prepare_resume(repo, session, RunOptions(prompt=text, detach=True))
    assert prepared.spec
    return Sent(
        delivery="resumed" if start_detached(repo, prepared.spec) else "failed", notices=prepared.notices
    )


def stop(repo: Repository, sessions: Sequence[str]) -> list[str]:
    """End each live run and all of its processes. Returns the sessions that had one."""
    repo.require_human("stop a run")
    live = [session for session in sessions if is_live(repo, session)]
    unanswered = [session for session in live if not _ask_to_stop(repo, session)]
    for session in live:
        _await_end(repo, session, insist=session in unanswered)
        reason = "it was stopped, and its supervisor had to be killed"
        close_lost_run(repo, load(repo, session), state="stopped", reason=reason)
    return live


def wait(repo: Repository, sessions: Sequence[str], timeout: float | None = None) -> bool:
    """Return once none is being created or running. False if the time ran out first."""
    deadline = None if timeout is None else time.monotonic() + timeout
    pause = _POLL
    while any(_is_busy(repo, session) for session in sessions):
        if deadline is not None and time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.2, 0.25)
    return True


def attach_argv(repo: Repository, session: str) -> list[str]:
    """The command that shows a detached interactive agent on the terminal that it is run in."""
    repo.require_human("attach to an agent")
    record = load_present(repo, session)
    if place := _tmux_place(repo, record):
        return tmux.attach_argv(place)
    follow = f"follow it: gz-ia session logs -f {session}"
    if not record.run or not is_live(repo, session):
        reason, hint = (
            f"is {record.state}, with no agent running",
            f"start one: gz-ia session resume {session}",
        )
    elif record.run.interactive:
        reason, hint = "runs in the foreground of the terminal that started it", follow
    else:
        reason, hint = "runs headless, so it has no screen", follow
    raise HarnessError("not_attachable", f"session {session} {reason}", hint)


def read_screen(repo: Repository, session: str) -> str | None:
    """What a detached interactive agent shows, as plain text. None for any other session."""
    place = _tmux_place(repo, load(repo, session))
    return tmux.screen(place) if place else None


def _tmux_place(repo: Repository, record: Record) -> Path | None:
    run = record.run
    if run and run.place and run.interactive and run.detached and is_live(repo, record.id):
        return Path(run.place)
    return None


def _is_busy(repo: Repository, session: str) -> bool:
    record, live = load(repo, session), is_live(repo, session)
    if record.state == "creating" or (record.state in LIVE_STATES and not live):
        recover(repo, [session])
        state = load(repo, session).state
        return state == "creating" or (state == "running" and is_live(repo, session))
    # A run that has just closed its record still holds its lock, and the next command would be refused.
    return record.state == "running" or (live and record.state not in LIVE_STATES)


def _ask_to_stop(repo: Repository, session: str) -> bool:
    with suppress(OSError):
        control.call(load(repo, session), "stop", patience=_ANSWER_PATIENCE)
        return True
    return False


def _await_end(repo: Repository, session: str, *, insist: bool) -> None:
    """`insist` is for a supervisor that is starting, closing, suspended or hung."""
    began, number = time.monotonic(), _run_number(repo, session)
    while is_live(repo, session) and (insist or _run_number(repo, session) == number):
        waited = time.monotonic() - began
        if waited > _CLOSING_PATIENCE + _STOP_PATIENCE:
            raise _unreachable(session)
        # Once the agent is dead the supervisor takes a checkpoint, which may be slow for good reason.
        if waited > (_STOP_PATIENCE if is_locked(keeper_lock(repo, session)) else _CLOSING_PATIENCE):
            if not control.signal_supervisor(repo, load(repo, session), signal.SIGKILL):
                raise _unreachable(session)
        elif insist:
            control.signal_supervisor(repo, load(repo, session), signal.SIGTERM, signal.SIGCONT)
        time.sleep(0.2 if insist else _POLL)


def _run_number(repo: Repository, session: str) -> int | None:
    run = load(repo, session).run
    return run.n if run else None


def _unreachable(session: str) -> HarnessError:
    return HarnessError(
        "unreachable",
        f"the supervisor of session {session} does not answer",
        "repeat the command as the user, and on the machine or in the container, that started the run",
    )
