"""Close the run of a supervisor that was killed."""

import shutil
import time
from pathlib import Path
from typing import Any

from harness.errors import HarnessError
from harness.files import is_locked, locked
from harness.runs.places import keeper_lock, remove_place, run_files
from harness.secrets import mask
from harness.sessions.log import append, log_event, log_path, make_event, read_backwards
from harness.sessions.records import editing, is_live, load
from harness.sessions.repository import Repository
from harness.sessions.schema import LIVE_STATES, Record, Run, State, seconds_since

_KEEPER_PATIENCE = 15


def close_lost_run(
    repo: Repository, record: Record, *, state: State = "lost", reason: str = "its supervisor died"
) -> bool:
    """End what is left of the agent, then close the log and the record. False if there was no need."""
    if record.state not in LIVE_STATES or is_live(repo, record.id) or repo.calling_agent:
        return False
    with locked(repo.private(record.id) / "lost.lock"):
        # The run may have ended well, and another begun, since the caller read the record.
        current = load(repo, record.id)
        if current.state not in LIVE_STATES or _number(current) != _number(record):
            return False
        run = current.run or Run(n=1, started=current.created, interactive=False)
        _end_processes(repo, current.id, run)
        ts, closing = _closing_event(repo, current, run) or _close_log(repo, current, run, state, reason)
        with editing(repo, current.id) as stored:
            stored.run = run
            apply_closing(stored, ts, closing)
        shutil.rmtree(run_files(repo, current.id), ignore_errors=True)
        if run.place:
            remove_place(Path(run.place))
    return True


def require_no_run(repo: Repository, session: str) -> None:
    if is_live(repo, session):
        raise HarnessError(
            "running",
            f"session {session} is already running, and a session has one run at a time",
            f"wait for it: gz-ia session wait {session}",
            f"or end it: gz-ia session stop {session}",
        )


def closing_data(
    run: int, state: State, reason: str | None, exit_code: int | None, stage: str | None, seconds: float
) -> dict[str, Any]:
    """The data of a `run.finished` event."""
    ok = state == "finished"
    return {
        "run": run,
        "status": "OK" if ok else "FAILED",
        "state": state,
        "exit_code": exit_code,
        "reason": reason,
        "failed_stage": None if ok else stage or "READ",
        "duration_s": round(max(seconds, 0), 3),
    }


def apply_closing(record: Record, ts: str, data: dict[str, Any]) -> None:
    """Bring the record into line with its `run.finished` event."""
    assert record.run
    record.state, record.stage, record.activity = data["state"], "FINISH", None
    record.run.finished, record.run.exit_code, record.run.reason = ts, data["exit_code"], data["reason"]
    record.totals.duration_s = round((record.totals.duration_s or 0) + data["duration_s"], 3)


def _number(record: Record) -> int | None:
    return record.run.n if record.run else None


def _end_processes(repo: Repository, session: str, run: Run) -> None:
    """The keeper does this by itself, unless it was killed too."""
    from harness.runs import processes

    deadline = time.monotonic() + _KEEPER_PATIENCE
    while is_locked(keeper_lock(repo, session)) and time.monotonic() < deadline:
        time.sleep(0.02)
    if run.place:
        marker = Path(run.place).name
        processes.kill_all(lambda: processes.marked(marker))


def _closing_event(repo: Repository, record: Record, run: Run) -> tuple[str, dict[str, Any]] | None:
    """The supervisor may have died between closing the log and closing the record."""
    for event in read_backwards(log_path(repo, record.id)):
        if event["type"] == "run.finished" and event["data"].get("run") == run.n:
            return event["ts"], event["data"]
        if event["type"] in ("run.started", "run.finished"):
            break
    return None


def _close_log(
    repo: Repository, record: Record, run: Run, state: State, reason: str
) -> tuple[str, dict[str, Any]]:
    from harness.sessions import approvals

    path = log_path(repo, record.id)
    last_seen = next((event["ts"] for event in read_backwards(path)), run.started)
    seconds = seconds_since(run.started) - seconds_since(last_seen)
    for approval in approvals.asked(repo, record.id):
        decided, _ = approvals.decide(repo, approval, "withdrawn", reason)
        log_event(repo, record.id, "approval.decided", **decided.decision())
        approvals.close(repo, approval)
    _keep_work(repo, record)
    data = closing_data(run.n, state, reason, None, record.stage, seconds)
    event = make_event(record.id, "FINISH", "run.finished", data)
    append(path, event)
    return event["ts"], data


def _keep_work(repo: Repository, record: Record) -> None:
    from harness.runs.containment import recover_containment
    from harness.sessions.checkpoints import add_checkpoint

    try:
        for leak in recover_containment(repo, record):
            log_event(repo, record.id, "leak", kind=leak.kind, message=leak.message, paths=list(leak.paths))
            with editing(repo, record.id) as stored:
                stored.leaks = list(dict.fromkeys([*stored.leaks, mask(leak.message)]))
        add_checkpoint(repo, record.id, "run")
    except HarnessError as error:  # the worktree may be gone, and the log must be closed all the same
        log_event(repo, record.id, "note", message=f"no checkpoint was taken: {error.message}")
