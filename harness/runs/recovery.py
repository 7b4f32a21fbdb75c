"""Close the run of a supervisor that was killed."""

import time
from contextlib import suppress
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.files import is_locked, locked
from harness.core.secrets import mask
from harness.project.repository import Repository
from harness.sessions.log import (
    Event,
    append,
    apply_closing,
    closing_data,
    log_event,
    make_event,
    opening_data,
    read_backwards,
)
from harness.sessions.paths import keeper_lock, log_path, lost_run_lock
from harness.sessions.records import editing, is_live, load
from harness.sessions.schema import LIVE_STATES, Record, Run, State, seconds_since
from harness.sessions.socket_folder import remove_run_files

_KEEPER_TIMEOUT = 15


def close_lost_run(
    repo: Repository, record: Record, *, state: State = "lost", reason: str = "its supervisor died"
) -> bool:
    """End what is left of the agent, then close the log and the record. False if there was no need."""
    if record.state not in LIVE_STATES or record.host or is_live(repo, record.id) or repo.calling_agent:
        return False
    with locked(lost_run_lock(repo, record.id)):
        # The run may have ended well, and another begun, since the caller read the record.
        current = load(repo, record.id)
        if current.state not in LIVE_STATES or run_number(current) != run_number(record):
            return False
        run = current.run or Run(n=1, started=current.created, interactive=False)
        _kill_leftovers(repo, current, run)
        if not (last := _last_start_or_finish(repo, current, run)):
            log_event(repo, current.id, "run.started", **opening_data(current, run))
        if not last or last["type"] != "run.finished":
            last = _close_log(repo, current, run, state, reason)
        with editing(repo, current.id) as stored:
            stored.run = run
            apply_closing(stored, last["ts"], last["data"])
    if stored.state == "lost":
        _send_notice(repo, stored)
    return True


def _send_notice(repo: Repository, record: Record) -> None:
    from harness.project.config import load_config
    from harness.runs import notifier

    with suppress(HarnessError, OSError):  # the run is closed, whatever becomes of its notice
        settings = load_config(None).notify
        if settings.desktop or settings.command:
            notifier.post_state(repo.checkout, record.id, record.state, record.reason)


def require_no_run(repo: Repository, session: str) -> None:
    if is_live(repo, session):
        raise HarnessError(
            "running",
            f"session {session} is already running, and a session has one run at a time",
            f"wait for it: gz-ia session wait {session}",
            f"or end it: gz-ia session stop {session}",
        )


def run_number(record: Record) -> int | None:
    return record.run.n if record.run else None


def _kill_leftovers(repo: Repository, record: Record, run: Run) -> None:
    """The keeper ends the processes by itself, unless it was killed too."""
    from harness.runs import control, processes

    deadline = time.monotonic() + _KEEPER_TIMEOUT
    while is_locked(keeper_lock(repo, record.id)) and time.monotonic() < deadline:
        time.sleep(0.02)
    # A copy of a repository has the record but not the lock, and the original's run is not ours to end.
    if run.place and not control.is_listening(folder := Path(run.place)):
        check = processes.check_marker(folder.name)
        processes.kill_all(lambda: processes.marked(folder.name) | processes.marked(check))
        remove_run_files(repo, record.id, folder)


def _last_start_or_finish(repo: Repository, record: Record, run: Run) -> Event | None:
    """This run's `run.finished` if it has one, or else its `run.started`. It may have died before either."""
    events = read_backwards(log_path(repo, record.id))
    last = next((event for event in events if event["type"] in ("run.started", "run.finished")), None)
    return last if last and last["data"].get("run") == run.n else None


def _close_log(repo: Repository, record: Record, run: Run, state: State, reason: str) -> Event:
    from harness.sessions import approvals

    path = log_path(repo, record.id)
    last_seen = next((event["ts"] for event in read_backwards(path)), run.started)
    seconds = seconds_since(run.started) - seconds_since(last_seen)
    for approval in approvals.asked(repo, record.id):
        decided, _ = approvals.decide(repo, approval, "withdrawn", reason)
        log_event(repo, record.id, "approval.decided", **decided.decision())
        approvals.close(repo, approval)
    _save_work(repo, record)
    data = closing_data(run.n, state, reason, None, record.stage, seconds)
    event = make_event(record.id, "FINISH", "run.finished", data)
    append(path, event)
    return event


def _save_work(repo: Repository, record: Record) -> None:
    from harness.isolation.run import finish_isolation
    from harness.worktrees.snapshots import add_checkpoint

    try:
        for leak in finish_isolation(repo, record):
            log_event(repo, record.id, "leak", kind=leak.kind, message=leak.message, paths=list(leak.paths))
            with editing(repo, record.id) as stored:
                stored.leaks = list(dict.fromkeys([*stored.leaks, mask(leak.message)]))
        add_checkpoint(repo, record.id, "run")
    except HarnessError as error:  # the worktree may be gone, and the log must be closed all the same
        log_event(repo, record.id, "note", message=f"no checkpoint was taken: {error.message}")
