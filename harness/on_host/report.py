"""Tell the other side what has become of its sessions."""

import os
import time
from contextlib import suppress
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import is_locked
from harness.core.secrets import mask
from harness.git.refs import is_ancestor, list_refs, resolve
from harness.git.status import operation_in_progress
from harness.hosts.files import files_of
from harness.hosts.messages import RUN_EVENTS, RUN_FIELDS, Files
from harness.hosts.packs import write_pack
from harness.on_host.exchange import Exchange
from harness.on_host.sessions import store_rules
from harness.project.repository import Repository
from harness.sessions import approvals
from harness.sessions.log import read_from
from harness.sessions.paths import (
    dispatcher_lock,
    log_path,
    record_path,
    ref_name,
    starting_lock,
    worktree_path,
)
from harness.sessions.queue import will_start
from harness.sessions.records import is_live, load
from harness.sessions.schema import LIVE_STATES, Record
from harness.toolkits import memory
from harness.workflows.approve import conclude
from harness.workflows.control import read_screen
from harness.workflows.recovery import recover
from harness.worktrees.locate import open_worktree
from harness.worktrees.snapshots import capture

_FILES_SECONDS = 8.0
_SCREEN_SECONDS = 2.0
_MOST_LOG_BYTES = 2 << 20

# What this connection last reported of each session: its stamp and when to report again, and its files.
_reported: dict[str, tuple[object, float]] = {}
_files_reported: dict[str, tuple[object, float]] = {}


def wait_for_change(exchange: Exchange, tokens: dict[str, str], seconds: float) -> list[str]:
    """The sessions that have something new to report, as soon as there is one."""

    def news() -> list[str]:
        dispatchers, now = _dispatchers(exchange.repo) if exchange.has_project else [], time.monotonic()
        last = ((session, *_reported.get(session, (None, 0))) for session in tokens)
        return [
            id for id, stamp, due in last if now >= due or stamp != _stamp(exchange.repo, id, dispatchers)
        ]

    deadline = time.monotonic() + seconds
    while not (found := news()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def report(
    exchange: Exchange,
    session: str,
    token: str,
    offset: int,
    checkpoint: int,
    known: list[str],
    rules: list[str | None],
    answers: dict[str, list[Any]],
) -> dict[str, Any] | None:
    exchange.await_hand_over()
    if not exchange.has(session, token):
        return None
    repo = exchange.repo
    store_rules(repo, session, rules)
    answered = [_answer(repo, id, *answer) for id, answer in answers.items()]
    record = load(repo, session)
    if record.state == "creating" or not (is_live(repo, session) or record.state == "queued"):
        recover(repo, [session])
    if not exchange.has(session, token):
        return None
    # In this order, so that what is read later is whole if the run has ended.
    stamp, active = _stamp(repo, session, _dispatchers(repo)), _is_active(repo, session)
    record = load(repo, session)
    events, more = _events(repo, session, offset)
    active = active or more or record.state in (*LIVE_STATES, "creating")
    requests = {each.id: each for each in (*filter(None, answered), *approvals.asked(repo, session))}
    screen = read_screen(repo, session)
    pause = 0 if more else _FILES_SECONDS if screen is None else _SCREEN_SECONDS
    _reported[session] = (stamp, time.monotonic() + (pause if record.state != "queued" else 3600))
    return {
        **record.model_dump(include={"state", "port", "task", "run", *RUN_FIELDS}),
        **_files(exchange, record, active, checkpoint, known),
        "active": active,
        "reason": record.reason,
        "worktree": str(worktree_path(repo, record)),
        "events": events,
        "requests": [dict(each) for each in requests.values()],
        "memories": [
            note.text for note in memory.proposed(repo, session) if (note.ts or "") >= record.created
        ],
        "screen": mask(screen),
    }


def _is_active(repo: Repository, session: str) -> bool:
    """Each of the three is handed to the next before it ends."""
    starts = is_locked(starting_lock(repo, session))
    waits = (record := load(repo, session)).is_waiting and will_start(repo, record)
    return starts or waits or is_live(repo, session)


def _dispatchers(repo: Repository) -> list[str]:
    """When one dies no record changes, but its queued sessions will no longer start."""
    return sorted(path.name for path in dispatcher_lock(repo, "_").parent.glob("*.lock") if is_locked(path))


def _stamp(repo: Repository, session: str, dispatchers: list[str]) -> object:
    with suppress(OSError, HarnessError):
        record = os.stat(record_path(repo, session))
        size = os.stat(log).st_size if (log := log_path(repo, session)).exists() else 0
        return record.st_ino, record.st_mtime_ns, size, is_live(repo, session), dispatchers
    return None


def _answer(repo: Repository, id: str, status: Any, reason: str) -> approvals.Approval | None:
    with suppress(HarnessError):
        if (approval := approvals.find(repo, id)).answerable and status != "pending":
            approval, ours = approvals.decide(repo, approval, status, reason)
            conclude(repo, approval, ours, wanted=approval.status)
        return approval
    return None


def _events(repo: Repository, session: str, start: int) -> tuple[list[dict[str, Any]], bool]:
    events: list[dict[str, Any]] = []
    for event, offset in read_from(log_path(repo, session), start):
        if event["type"] in RUN_EVENTS:
            events.append({**event, "offset": offset})
            if offset - start > _MOST_LOG_BYTES:
                return events, True
    return events, False


def _files(exchange: Exchange, record: Record, active: bool, after: int, known: list[str]) -> dict[str, Any]:
    """While a run works they are read every few seconds, and whenever it stops to wait."""
    repo, checkpoints = exchange.repo, [each for each in record.checkpoints if each.n > after]
    # A write is shown as a diff against the other side's copy, so each new request needs the files anew.
    moment = (record.state, {each.id for each in approvals.asked(repo, record.id)})
    then, due = _files_reported.get(record.id, (None, 0))
    fresh = active and not checkpoints and then == moment and time.monotonic() < due
    if fresh or not record.has_worktree:
        return {}
    try:
        captured = capture(repo, record)
        files = files_of(repo, record, captured.snapshot)
        operation, beside = _beside_the_files(repo, record, files)
    except HarnessError as error:
        return {"problem": error.message}
    _files_reported[record.id] = (moment, time.monotonic() + _FILES_SECONDS)
    past = {each.n: Files(tree=each.snapshot.tree, parents=each.snapshot.parents) for each in checkpoints}
    stashes = _stashes(repo, record)
    wanted = {oid for each in (files, *past.values()) for oid in each.objects()}
    write_pack(repo.git, [*wanted, *stashes], known, exchange.reply)
    return {
        "files": files.model_dump(),
        "operation": operation,
        "stashes": stashes,
        "left_out": captured.refused | captured.left_out | beside,
        "checkpoints": [
            {"n": each.n, "ts": each.snapshot.ts, "reason": each.reason, "files": past[each.n].model_dump()}
            for each in checkpoints
        ],
    }


def _stashes(repo: Repository, record: Record) -> list[str]:
    """The sandbox's own, and those of the shared stash that were made on the session's branch."""
    own = list_refs(repo.git, ref_name(record.id, "sandbox", "stash/")).values()
    listed = repo.git.maybe("log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--") or ""
    shared = [line.partition(" ")[0] for line in listed.split("\n") if f" {record.branch}: " in line]
    return [*own, *shared][:256]


def _beside_the_files(repo: Repository, record: Record, files: Files) -> tuple[str | None, dict[str, str]]:
    """The operation that is unfinished, and the work that only git's own state holds."""
    admin, tip = open_worktree(repo, record).git_dir, resolve(repo.git, f"refs/heads/{record.branch}")
    assert admin
    if (operation := operation_in_progress(admin)) not in (None, "merge"):
        return operation, {f"the rest of a {operation}": "it is unfinished"}
    if tip and not is_ancestor(repo.git, tip, files.parents[0]):
        return None, {f"the work on {record.branch}": "the agent has left that branch"}
    return None, {}
