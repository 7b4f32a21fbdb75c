"""Give a session its place on its host, and see that the host has what the session holds here."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.hosts import mirror
from harness.hosts.backend import Status
from harness.hosts.connection import Connection, connect
from harness.hosts.files import files_of
from harness.hosts.following import start_followers
from harness.hosts.host import Host, host_of, project_key, require_own
from harness.hosts.messages import RUN_FIELDS, Plan
from harness.hosts.project import kept_rule_texts, send_objects, send_settings
from harness.project.repository import Repository
from harness.sessions.log import log_event
from harness.sessions.paths import follower_lock, kept_from_host, place_in_use_lock, work_lock
from harness.sessions.records import editing, is_on_host, load, load_all, load_present
from harness.sessions.schema import Placement, Record, Snapshot
from harness.toolkits.folder import Toolkit
from harness.worktrees.shell import Progress, silent
from harness.worktrees.snapshots import keep, take_snapshot

_SECONDS, _SECONDS_BEFORE_QUEUE = 600.0, 5.0
_RECORD_FIELDS = ("driver", "mode", "model", "sandbox", "task", "dir", "group", "run", *RUN_FIELDS)


class PlaceWaits(HarnessError):
    """The cluster has no room yet. The place stays asked for."""

    def __init__(self, host: Host, reason: str) -> None:
        message = f"its {host.place_word} on {host.name} waits: {reason or 'it is being made'}"
        super().__init__("temporary", message, "try again later")


def placement_of(repo: Repository, host: Host, session: str, *, like: Placement | None = None) -> Placement:
    """It is stored before the host hears of it, and the host labels it, so no crash hides a place.

    With `like`, the place stays, and a new token starts the log afresh.
    """
    require_own(repo, load(repo, session))
    project, old = like.project if like else project_key(repo), load(repo, session).placement
    address = old.address if old and old.heard else host.backend.address()
    follower_lock(repo, host.name).touch()  # tells `prune` to look there
    with editing(repo, session) as record:
        if is_new := not record.placement:
            token = os.urandom(4).hex()
            place = like.place if like else project if host.backend.shared else f"{project}-{token}"
            temporary = bool(host.settings.kubernetes)
            record.placement = Placement(place=place, project=project, token=token, temporary=temporary)
        record.there.address = address
    if is_new:  # so that a damaged record can be rebuilt
        log_event(repo, session, "placed", **record.there.model_dump(exclude_defaults=True))
    return record.there


def ask_for_place(host: Host, place: str, project: str) -> Status:
    try:
        host.backend.create(place, project)
    except HarnessError as error:
        if error.kind != "rate_limited":
            raise
        return Status("waiting", error.message, no_room=True)
    return host.backend.status(place)


def await_place(
    host: Host, place: str, project: str, patience: float, progress: Progress, *, for_room: bool = True
) -> None:
    deadline, said = time.monotonic() + patience, None
    status = ask_for_place(host, place, project)
    while status.state != "ready":
        if status.state == "failed":
            message = f"its {host.place_word} on {host.name} cannot start: {status.reason}"
            raise HarnessError("host", message, f"see what is wrong: gz-ia host check {host.name}")
        waits = PlaceWaits(host, status.reason)
        if time.monotonic() > deadline or (status.no_room and not for_room):
            raise waits
        if said != (said := waits.message):
            progress(said)
        time.sleep(0.5)
        status = ask_for_place(host, place, project)


def note_why_waiting(repo: Repository, session: str) -> None:
    """For a queued session whose turn has come. With no reason left, the queue tries to start it again."""
    with locked(place_in_use_lock(repo, session), shared=True):
        record, reason = load(repo, session), None
        try:
            if record.placement and record.is_waiting:
                host = host_of(record)
                status = ask_for_place(host, record.placement.place, record.placement.project)
                reason = PlaceWaits(host, status.reason).message if status.state == "waiting" else None
        except HarnessError as error:
            reason = error.message if error.kind == "unreachable" else None
        if reason != record.reason:
            set_why_waiting(repo, session, reason)


def set_why_waiting(repo: Repository, session: str, reason: str | None) -> None:
    with editing(repo, session) as record:
        if record.queue and record.queue.owner and record.is_waiting:
            record.queue.reason = reason


def why_gone(host: Host, placement: Placement) -> str | None:
    status, its = host.backend.status(placement.place), f"its {host.place_word} on {host.name}"
    if status.state == "gone":
        host.require_address(placement.address)
        return f"{its} was deleted"
    return f"{its} failed: {status.reason}" if status.state == "failed" and placement.temporary else None


@contextmanager
def using_place(repo: Repository, session: str) -> Iterator[None]:
    """Its pod is not deleted meanwhile. Afterwards, whatever needs following is followed."""
    try:
        with locked(place_in_use_lock(repo, session), shared=True):
            yield
    finally:
        start_followers(repo, load_all(repo, [session])[0])  # none, if it was taken back


@contextmanager
def placed(
    repo: Repository,
    session: str,
    progress: Progress = silent,
    *,
    drivers: Sequence[str] = (),
    toolkits: Sequence[Toolkit] = (),
    first_run: dict[str, Any] | None = None,
    can_queue: bool = False,
) -> Iterator[tuple[Connection, int]]:
    """A connection to the session, up to date on both sides, and its work lock. Use it in `using_place`.

    The host refuses the options of `first_run` before it makes anything.
    """
    load_present(repo, session)
    with locked(work_lock(repo, session)) as lock:
        old = (record := load_present(repo, session)).placement
        if old and old.heard and (cause := why_gone(host_of(record), old)):
            mirror.note_gone(repo, session, cause)
        host = host_of(load(repo, session))
        placement = placement_of(repo, host, session)
        host = host.at(placement.address)
        patience = _SECONDS_BEFORE_QUEUE if can_queue else _SECONDS
        await_place(host, placement.place, placement.project, patience, progress, for_room=not can_queue)
        with connect(host, placement.place, placement.project) as connection:
            connection.require_same_version()
            send_settings(repo, connection, drivers, toolkits)
            bring_up_to_date(repo, connection, session, lock, progress, first_run)
            yield connection, lock


def bring_up_to_date(
    repo: Repository,
    connection: Connection,
    session: str,
    lock: int,
    progress: Progress,
    first_run: dict[str, Any] | None = None,
) -> None:
    exists = mirror.fetch(repo, connection, session, lock)
    record = load(repo, session)
    placement = record.there
    if not exists and placement.heard:
        mirror.note_gone(repo, session, f"host {record.host} no longer has it")
        placement = placement_of(repo, connection.host, session, like=placement)
        record = load(repo, session)
    if is_on_host(repo, session) or not record.has_worktree:
        return
    snapshot = take_snapshot(repo, record)
    unchanged = placement.mirrored and snapshot.same_as(placement.mirrored)
    if exists and (unchanged or placement.problem):  # with a problem, only the host has the newest work
        return
    plan = plan_for(repo, record, snapshot)
    assert plan.files
    send_objects(repo, connection, [record.base.commit, *plan.files.objects()], progress)
    sent: dict[str, Any] = {"plan": plan.model_dump(), "rules": kept_rule_texts(repo, session)}
    if exists:
        connection.ask("update", **sent)
    keep(repo, session, "mirrored", snapshot)
    with editing(repo, session) as record:
        record.there.mirrored, record.there.fetched = snapshot, list(plan.files.objects())
    if not exists:
        kept = kept_from_host(repo, session)
        with kept.open("rb") if kept.exists() else open(os.devnull, "rb") as payload:
            connection.ask("create", payload=payload, progress=progress, first_run=first_run, **sent)


def plan_for(repo: Repository, record: Record, snapshot: Snapshot | None) -> Plan:
    return Plan(
        id=record.id,
        token=record.there.token,
        branch=record.branch,
        base=record.base,
        files=files_of(repo, record, snapshot) if snapshot else None,
        sync_conflicts=record.sync_conflicts,
        record=record.model_dump(include=set(_RECORD_FIELDS)),
    )


@contextmanager
def reached(repo: Repository, record: Record) -> Iterator[Connection]:
    """A connection to a session that has a place, for a request that changes no file."""
    placement = record.there
    require_own(repo, record)
    try:
        with connect(host_of(record), placement.place, placement.project) as connection:
            yield connection
    except HarnessError as error:
        if error.kind == "unreachable":
            mirror.note_unreachable(repo, record.id, error.message)
        raise
