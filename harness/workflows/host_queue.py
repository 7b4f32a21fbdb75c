"""Hand queued sessions to an SSH host's own queue, so that they start while this machine is away."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import locked
from harness.hosts.connection import Connection, connect
from harness.hosts.following import start_followers
from harness.hosts.host import Host, find_host
from harness.hosts.placing import bring_up_to_date, placement_of, plan_for, set_why_waiting
from harness.hosts.project import kept_rule_texts, send_objects, send_settings
from harness.project.config import load_config
from harness.project.repository import Repository
from harness.runs.catalog import find_driver
from harness.runs.spec import RunOptions, RunSpec
from harness.sessions import rules
from harness.sessions.log import log_event
from harness.sessions.paths import on_host_mark, work_lock
from harness.sessions.records import editing, is_on_host, load
from harness.sessions.schema import Record
from harness.workflows.host_start import options_for_host, remember_options, start_on_host, what_stays_behind
from harness.workflows.run_toolkits import choose_toolkits
from harness.worktrees.shell import Progress, silent


def has_own_queue(record: Record) -> bool:
    return bool(record.host) and find_host(record.host).backend.shared


def ready_to_hand_over(repo: Repository, sessions: list[str]) -> list[str]:
    """What builds on another session's work, or waits for one elsewhere, needs this machine for that."""
    records = {session: load(repo, session) for session in sessions}
    ready = {
        id for id, each in records.items() if has_own_queue(each) and (each.has_worktree or not each.parent)
    }

    def is_there(other: str, record: Record) -> bool:
        there = other in ready or is_on_host(repo, other)
        return there and load(repo, other).host == record.host

    while waiting := {
        id for id in ready if not all(is_there(other, records[id]) for other in _after(records[id]))
    }:
        ready -= waiting
    return [session for session in sessions if session in ready]


def start_in_turn(repo: Repository, spec: RunSpec, options: RunOptions) -> None:
    """For a session that had to wait in the queue here. A host that is out of reach makes it wait on."""
    note = partial(_note, repo, spec.session)
    if not has_own_queue(load(repo, spec.session)):
        start_on_host(repo, spec, silent, note)
        return
    try:
        for notice in hand_over(repo, {spec.session: options}, in_turn=True):
            note(notice)
    except HarnessError as error:
        if error.kind != "unreachable":
            raise
        set_why_waiting(repo, spec.session, error.message)


def _note(repo: Repository, session: str, text: str) -> None:
    log_event(repo, session, "note", message=text)


def hand_over(
    repo: Repository, wanted: Mapping[str, RunOptions], progress: Progress = silent, *, in_turn: bool = False
) -> list[str]:
    """Returns notices. `in_turn` says that what they were to wait for has finished."""
    by_host: dict[str | None, dict[str, RunOptions]] = {}
    for session, options in wanted.items():
        record = load(repo, session)
        by_host.setdefault(record.host, {})[session] = options.with_defaults_from(record)
    try:
        return [
            notice
            for name, sessions in by_host.items()
            for notice in _hand_to(repo, find_host(name), sessions, progress, in_turn)
        ]
    finally:
        start_followers(repo, [load(repo, session) for session in wanted])


def _hand_to(
    repo: Repository, host: Host, wanted: dict[str, RunOptions], progress: Progress, in_turn: bool
) -> list[str]:
    config, notices = load_config(repo), list[str]()
    choices = {(str(options.driver), options.toolkits) for options in wanted.values()}
    toolkits = {
        key: choose_toolkits(repo, config, find_driver(config, key[0]), key[1], []) for key in choices
    }
    places: dict[tuple[str, str], list[str]] = {}
    for session in wanted:
        placement = placement_of(repo, host, session)
        places.setdefault((placement.place, placement.project), []).append(session)
    for place, sessions in places.items():
        with connect(host, *place) as connection:
            connection.require_same_version()
            every = [toolkit for chosen in toolkits.values() for toolkit in chosen]
            send_settings(repo, connection, [driver for driver, _ in choices], every)
            entries = []
            for session, options in ((session, wanted[session]) for session in sessions):
                names = [toolkit.name for toolkit in toolkits[str(options.driver), options.toolkits]]
                rules.keep(repo, session, options.allow)
                entry = _entry(repo, connection, session, progress, in_turn)
                entries.append(entry | {"options": options_for_host(options, names)})
            for commit in {entry["plan"]["base"]["commit"] for entry in entries}:
                send_objects(repo, connection, [commit], progress)
            notices += _submit(repo, connection, {session: wanted[session] for session in sessions}, entries)
            notices += what_stays_behind(repo, load(repo, sessions[0]))
    return notices


def _entry(
    repo: Repository, connection: Connection, session: str, progress: Progress, in_turn: bool
) -> dict[str, Any]:
    if load(repo, session).has_worktree:
        with locked(work_lock(repo, session)) as lock:
            bring_up_to_date(repo, connection, session, lock, progress)
    record = load(repo, session)
    return {
        "plan": plan_for(repo, record, None).model_dump(),
        "rules": kept_rule_texts(repo, session),
        "after": [] if in_turn else _after(record),
        "jobs": record.queue and record.queue.jobs,
    }


def _submit(
    repo: Repository, connection: Connection, wanted: dict[str, RunOptions], entries: list[dict[str, Any]]
) -> list[str]:
    """The follower leaves a session alone while it has an owner here."""
    for session in wanted:
        on_host_mark(repo, session).touch()
    refused = False
    try:
        notices: list[str] = connection.ask("queue", list[str], entries=entries)
        return notices
    except HarnessError as error:
        refused = error.kind != "unreachable"  # otherwise the host may have them, and the follower finds out
        raise
    finally:
        for session, options in wanted.items():
            if refused:
                on_host_mark(repo, session).unlink()
            else:
                _let_go(repo, session, options)


def _let_go(repo: Repository, session: str, options: RunOptions) -> None:
    remember_options(repo, session, options)
    with editing(repo, session) as record:
        if record.queue:
            record.queue.owner = None


def _after(record: Record) -> list[str]:
    return record.queue.after if record.queue else []
