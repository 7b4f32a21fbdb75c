"""Make the local session follow the one on its host, so that review and landing need no host.

The caller holds the session's work lock. The state is stored last: once it says `finished`, the work is here.
"""

from contextlib import suppress
from typing import IO

from harness.core.bugs import as_harness_error
from harness.core.errors import HarnessError
from harness.core.files import write_atomically
from harness.core.text import one_line, printable
from harness.git.refs import list_refs, set_refs
from harness.git.trees import tree_of
from harness.hosts import requests
from harness.hosts.connection import Connection
from harness.hosts.files import put_files
from harness.hosts.messages import RUN_EVENTS, RUN_FIELDS, Report
from harness.hosts.packs import store_checked
from harness.hosts.project import kept_rule_texts
from harness.project.repository import Repository
from harness.sessions.log import append, closing_data, log_event, make_event, read_backwards
from harness.sessions.paths import host_screen, log_path, on_host_mark, ref_name
from harness.sessions.records import editing, is_on_host, load
from harness.sessions.schema import LIVE_STATES, Checked, Record, Run, Snapshot, Totals, now
from harness.toolkits import memory
from harness.worktrees.base import fork_point
from harness.worktrees.snapshots import add_checkpoint, capture, keep

GIVEN_UP = "it was removed while its host was out of reach"
_REPORT_SECONDS = 300  # every command that changes the session waits meanwhile


def fetch(repo: Repository, connection: Connection, session: str, lock: int) -> Report | None:
    """None if the host has no such session. If the report has files, we need a worktree to store it."""
    record = load(repo, session)
    placement = record.there
    report: Report | None = connection.ask(
        "report",
        Report | None,
        at_most=_REPORT_SECONDS,
        session=session,
        token=placement.token,
        offset=_offset(repo, session, placement.token),
        checkpoint=placement.checkpoint,
        known=[record.base.commit, *placement.fetched],
        rules=kept_rule_texts(repo, session),
        answers=requests.answers(repo, record),
    )
    if not report and (placement.heard or is_on_host(repo, session)):
        connection.host.require_address(placement.address)
    if report and (record.has_worktree or not report.files):
        try:
            _store_files(repo, record, report, connection.received, lock)
        except (HarnessError, OSError) as error:
            report.problem = as_harness_error(error).with_hints
        _store_events(repo, record, placement.token, report)
        requests.store(repo, record, report)
        for text in (text for text in report.memories if text not in placement.memories):
            with suppress(HarnessError):
                memory.propose(repo, session, text)
        _store_state(repo, session, report)
    return report


def _store_files(repo: Repository, record: Record, report: Report, pack: IO[bytes], lock: int) -> None:
    placement = record.there
    files = report.files
    stashes = _new_stashes(repo, record.id, report.stashes)
    if not files or (list(files.objects()) == placement.fetched and not (report.checkpoints or stashes)):
        return
    wanted = dict(pair for each in report.checkpoints for pair in each.files.objects().items())
    wanted |= dict.fromkeys(stashes.values(), "commit")
    store_checked(repo.git, pack, wanted | files.objects(), str(record.host))
    for ref, commit in stashes.items():
        set_refs(repo.git, {ref: commit})
        log_event(repo, record.id, "note", message=f"its stash is kept here: git stash apply {commit[:12]}")
    if list(files.objects()) != placement.fetched:
        current = capture(repo, record).snapshot
        is_theirs = (current.tree, current.parents) == (files.tree, files.parents)  # as after a crash here
        if not is_theirs and _is_edited(repo, record, current):
            add_checkpoint(repo, record.id, "edited here", current)
            _note_edits(repo, load(repo, record.id))
        put_files(repo, record, current, files, lock)
        keep(repo, record.id, "mirrored", mirrored := capture(repo, record).snapshot, files.tree)
        with editing(repo, record.id) as stored:
            stored.there.mirrored, stored.there.fetched = mirrored, list(files.objects())
    for each in report.checkpoints:
        tree, parents = each.files.tree, each.files.parents
        snapshot = Snapshot(
            ts=each.ts, tree=tree, raw=tree, parents=parents, fork=fork_point(repo, record, parents)
        )
        add_checkpoint(repo, record.id, one_line(printable(each.reason), 60), snapshot)
        with editing(repo, record.id) as stored:
            stored.there.checkpoint = each.n


def _new_stashes(repo: Repository, session: str, commits: list[str]) -> dict[str, str]:
    """By the ref that is to keep each, as a local sandbox's stash is kept."""
    prefix = ref_name(session, "sandbox", "stash/")
    known = list_refs(repo.git, prefix) if commits else {}
    return {prefix + commit: commit for commit in commits if prefix + commit not in known}


def _is_edited(repo: Repository, record: Record, current: Snapshot) -> bool:
    if mirrored := record.there.mirrored:
        return not current.same_as(mirrored)
    return (current.tree, current.parents) != (tree_of(repo.git, record.base.commit), [record.base.commit])


def _note_edits(repo: Repository, record: Record) -> None:
    message = (
        f"its files were edited here while they changed on {record.host}, whose version took their place; "
        f"yours are checkpoint {record.checkpoints[-1].n}"
    )
    log_event(repo, record.id, "note", message=message)
    with editing(repo, record.id) as stored:
        stored.host_warnings.append(message)


def _offset(repo: Repository, session: str, token: str) -> int:
    """From the log itself, so that no crash can make us store an event twice, or skip one."""
    for event in read_backwards(log_path(repo, session)):
        if source := event.get("from_host"):
            return int(source[1]) if source[0] == token else 0
    return 0


def _store_events(repo: Repository, record: Record, token: str, report: Report) -> None:
    events = [
        make_event(record.id, event.stage, event.type, event.data)
        | {"ts": event.ts, "from_host": [token, event.offset]}
        for event in report.events
        if event.type in RUN_EVENTS
    ]
    if events:
        append(log_path(repo, record.id), *events)


def _store_state(repo: Repository, session: str, report: Report) -> None:
    mark = on_host_mark(repo, session)
    if report.active and not mark.exists():
        mark.touch()
    if report.screen is not None:
        write_atomically(host_screen(repo, session), printable(report.screen), durable=False)
    with editing(repo, session) as record:
        placement = record.there
        placement.unreachable, placement.heard, placement.port = None, now(), report.port
        is_followed = mark.exists() or placement.problem == GIVEN_UP
        placement.owner = str(repo.state)
        placement.memories = report.memories
        if report.files or report.problem or not record.has_worktree:
            placement.problem, placement.left_out = report.problem, report.left_out
            placement.operation = report.operation
        if is_followed:  # otherwise we started nothing there, and our record is the newer one
            _copy_run(record, report)
    if not report.active:
        mark.unlink(missing_ok=True)


def _copy_run(record: Record, report: Report) -> None:
    values = report.model_dump(include=set(RUN_FIELDS))
    values["totals"] = Totals(**values["totals"])
    values["checked"] = (values["checked"] and Checked(**values["checked"])) or record.checked
    if record.checked and record.checked.ts > values["checked"].ts:
        del values["checked"]
    for name, value in values.items():
        setattr(record, name, value)
    record.task = record.task or report.task
    if report.run:
        record.run, record.args = Run(**report.run.model_dump(), detached=True), []
    if report.state in ("creating", "ready", "removed"):
        if not report.active and record.state in ("queued", *LIVE_STATES):
            record.state = "stopped"
    else:
        record.state = report.state
    if record.queue and record.queue.runs == record.runs:
        record.queue.reason = report.reason


def note_unreachable(repo: Repository, session: str, why: str) -> None:
    placement = load(repo, session).placement
    if placement and placement.unreachable != why:
        with editing(repo, session) as record:
            if record.placement:
                record.placement.unreachable = why


def note_gone(repo: Repository, session: str, cause: str) -> None:
    """The host no longer has the session, so what was last fetched is all there is."""
    record, mark = load(repo, session), on_host_mark(repo, session)
    reason, was_active = cause, mark.exists()
    if record.there.heard and record.has_worktree and (was_active or record.there.problem):
        with suppress(HarnessError):
            add_checkpoint(repo, session, "last fetched")
            last = load(repo, session).checkpoints[-1].n
            reason += f"; its work as of {record.there.heard[:19]}Z is checkpoint {last}"
    requests.withdraw_all(repo, session, cause)
    if was_active and record.run and not record.run.finished:
        data = closing_data(record.run.n, "lost", reason, None, record.stage, 0)
        append(log_path(repo, session), make_event(session, "FINISH", "run.finished", data))
    elif record.there.heard:
        log_event(repo, session, "note", message=reason)
    with editing(repo, session) as record:
        if was_active and record.run and not record.run.finished:
            record.state, record.stage, record.activity = "lost", "FINISH", None
            record.run.finished, record.run.reason = now(), reason
        elif was_active and record.queue and record.state == "queued":
            record.state, record.queue.reason = "stopped", reason
        elif record.there.heard:
            record.host_warnings.append(reason)
        record.placement = None
    mark.unlink(missing_ok=True)
