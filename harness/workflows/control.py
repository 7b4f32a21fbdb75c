"""Act on runs from outside them: stop, wait and attach."""

import signal
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import is_locked, locked
from harness.hosts.following import start_followers
from harness.project.repository import Repository
from harness.runs import control, tmux
from harness.runs.recovery import close_lost_run, run_number
from harness.sessions.paths import host_screen, keeper_lock, place_lock, queue_lock
from harness.sessions.queue import is_stalled, leave_queue
from harness.sessions.records import is_live, is_on_host, load, load_present
from harness.sessions.schema import LIVE_STATES, Record
from harness.workflows.recovery import recover

BAD_STATES = ("failed", "stopped", "lost")

_STOPPED_IN_QUEUE = "it was stopped while it waited in the queue"
_POLL = 0.05
_ANSWER_TIMEOUT = 2.0
_STOP_TIMEOUT = 10.0
_CLOSING_TIMEOUT = 300.0


def stop(repo: Repository, sessions: Sequence[str]) -> list[str]:
    """End each live run and all of its processes, or its wait in the queue. Returns those that had one."""
    repo.require_human("stop a run")
    waited = _unqueue_here(repo, sessions)  # first, or they would take the places that are about to be free
    live = [session for session in sessions if is_live(repo, session) and not is_on_host(repo, session)]
    unanswered = [session for session in live if not _ask_to_stop(repo, session)]
    for session in live:
        _await_end(repo, session, by_signal=session in unanswered)
        reason = "it was stopped, and its supervisor had to be killed"
        close_lost_run(repo, load(repo, session), state="stopped", reason=reason)
    waited += _stop_on_hosts(repo, sessions)  # last, since a host may be out of reach
    return [session for session in sessions if session in waited or session in live]


def unqueue(repo: Repository, sessions: Sequence[str], reason: str = _STOPPED_IN_QUEUE) -> list[str]:
    """Take out those that wait. One whose agent was just starting is live when this returns."""
    waiting = [session for session in sessions if load(repo, session).is_waiting]
    return _unqueue_here(repo, waiting, reason) + _stop_on_hosts(repo, waiting)


def _unqueue_here(repo: Repository, sessions: Sequence[str], reason: str = _STOPPED_IN_QUEUE) -> list[str]:
    if not (waiting := [session for session in sessions if load(repo, session).is_waiting]):
        return []
    with locked(queue_lock(repo)):
        here = [session for session in waiting if not is_on_host(repo, session)]
        left = [session for session in here if leave_queue(repo, session, "stopped", reason)]
    for session in left:
        # One that is being created needs no watching: it looks again when its setup has ended.
        while is_locked(place_lock(repo, session)) and load(repo, session).state == "stopped":
            time.sleep(_POLL)
    start_followers(repo, [load(repo, session) for session in left])  # to delete a pod that was waited for
    return left


def _stop_on_hosts(repo: Repository, sessions: Sequence[str]) -> list[str]:
    if there := [session for session in sessions if is_on_host(repo, session)]:
        from harness.workflows.host_control import stop_on_hosts

        stop_on_hosts(repo, there)
    return there


def wait(
    repo: Repository, sessions: Sequence[str], timeout: float | None = None, *, any_one: bool = False
) -> bool:
    """Return once none is on its way or running, or with `any_one`, once one is not.

    False if the time ran out first.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    pause, order = _POLL, deque(sessions)

    def goes_on() -> bool:
        if any_one:
            return bool(order) and all(_is_busy(repo, session) for session in order)
        for _ in sessions:  # from the one that was busy last time, to spare a long queue's records
            if _is_busy(repo, order[0]):
                return True
            order.rotate(-1)
        return False

    while goes_on():
        if deadline is not None and time.monotonic() >= deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.2, 0.25)
    return True


def attach_argv(repo: Repository, session: str) -> list[str]:
    """The command that shows a detached interactive agent on the terminal that it is run in."""
    repo.require_human("attach to an agent")
    record = load_present(repo, session)
    if folder := _tmux_folder(repo, record):
        return tmux.attach_argv(folder)
    if _has_screen_on_host(repo, record):
        if why := record.there.unreachable:
            raise HarnessError("unreachable", why, "its run goes on; attach when the host is back")
        from harness.workflows.host_control import command_on_host

        return command_on_host(record, "session", "attach", session, "--quiet", terminal=True)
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
    record = load(repo, session)
    if _has_screen_on_host(repo, record) and host_screen(repo, session).exists():
        return host_screen(repo, session).read_text("utf-8")
    folder = _tmux_folder(repo, record)
    return tmux.screen(folder) if folder else None


def _has_screen_on_host(repo: Repository, record: Record) -> bool:
    return bool(record.state in LIVE_STATES and record.run and record.run.interactive) and is_on_host(
        repo, record.id
    )


def _tmux_folder(repo: Repository, record: Record) -> Path | None:
    run = record.run
    if run and run.place and run.interactive and run.detached and is_live(repo, record.id):
        return Path(run.place)
    return None


def _is_busy(repo: Repository, session: str) -> bool:
    record, live = load(repo, session), is_live(repo, session)
    if record.state == "creating" or (record.state in LIVE_STATES and not live):
        recover(repo, [session])
        record, live = load(repo, session), is_live(repo, session)
    start_followers(repo, [record])
    if record.state == "queued":
        return not is_stalled(repo, record)
    # A run that has just closed its record still holds its lock, and the next command would be refused.
    return record.state == "creating" or (live and record.shown_state not in ("needs_approval", "idle"))


def _ask_to_stop(repo: Repository, session: str) -> bool:
    with suppress(OSError):
        control.call(load(repo, session), "stop", timeout=_ANSWER_TIMEOUT)
        return True
    return False


def _await_end(repo: Repository, session: str, *, by_signal: bool) -> None:
    """`by_signal` is for a supervisor that did not answer: it is starting, closing, suspended or hung."""
    began, number = time.monotonic(), run_number(load(repo, session))
    while is_live(repo, session) and (by_signal or run_number(load(repo, session)) == number):
        waited = time.monotonic() - began
        if waited > _CLOSING_TIMEOUT + _STOP_TIMEOUT:
            raise control.unreachable(session)
        # Once the agent is dead the supervisor takes a checkpoint, which is slow in a large worktree.
        if waited > (_STOP_TIMEOUT if is_locked(keeper_lock(repo, session)) else _CLOSING_TIMEOUT):
            if not control.signal_supervisor(repo, load(repo, session), signal.SIGKILL):
                raise control.unreachable(session)
        elif by_signal:
            control.signal_supervisor(repo, load(repo, session), signal.SIGTERM, signal.SIGCONT)
        time.sleep(0.2 if by_signal else _POLL)
