"""Stop, steer, enter and remove a session that is on a host."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import locked, release
from harness.hosts import mirror, requests
from harness.hosts.connection import Connection
from harness.hosts.host import host_of, require_own
from harness.hosts.placing import await_place, placed, reached, using_place, why_gone
from harness.hosts.project import send_settings, send_variables
from harness.hosts.release import delete_from_host, forget_place, require_fetched, save_from_host
from harness.project.repository import Repository
from harness.sessions.paths import on_host_mark, work_lock
from harness.sessions.records import editing, is_on_host, load
from harness.sessions.schema import Record, now
from harness.workflows.create import create_queued
from harness.worktrees.shell import Progress, silent

_OUT_OF_REACH = ("unreachable", "unknown_host", "host_version")


def catch_up(repo: Repository, connection: Connection, session: str, *, wait: bool = True) -> None:
    """Fetch the session. Without `wait`, raises BlockingIOError if a command is at work on it."""
    with locked(work_lock(repo, session), wait=wait) as lock:
        record = load(repo, session)
        if not record.placement or record.placement.place != connection.place or record.state == "removed":
            return
        if not (report := mirror.fetch(repo, connection, session, lock)):
            if connection.host.backend.shared or is_on_host(repo, session):
                mirror.note_gone(repo, session, f"host {record.host} no longer has it")
            return
    if report.files and not record.has_worktree:  # its turn has come in the host's queue
        create_queued(repo, session)
        if load(repo, session).has_worktree:
            catch_up(repo, connection, session, wait=wait)


def ask_host(repo: Repository, record: Record, request: str, answer: Any, **arguments: Any) -> Any:
    """When this returns, what the request has changed shows here."""
    with using_place(repo, record.id), reached(repo, record) as connection:
        result: Any = connection.ask(
            request, answer, session=record.id, token=record.there.token, **arguments
        )
        with suppress(HarnessError):  # the request was carried out, and the follower will tell the rest
            catch_up(repo, connection, record.id)
    return result


def fetch_now(repo: Repository, session: str) -> None:
    """For a command that is about to report on the session. The follower would be a moment later."""
    if (record := load(repo, session)).placement:
        with suppress(HarnessError), using_place(repo, session), reached(repo, record) as connection:
            catch_up(repo, connection, session)


def stop_on_hosts(repo: Repository, sessions: Sequence[str]) -> None:
    """One host that is out of reach does not keep the others from stopping."""
    places: dict[object, list[Record]] = {}
    for record in (load(repo, session) for session in sessions):
        places.setdefault((record.host, record.placement and record.placement.place), []).append(record)
    failure = None
    for records in places.values():
        tokens = {record.id: record.there.token for record in records if record.placement}
        try:
            if tokens:
                with using_place(repo, records[0].id), reached(repo, records[0]) as connection:
                    connection.ask("stop", tokens=tokens)
                    for session in tokens:
                        catch_up(repo, connection, session)
        except HarnessError as error:
            error.message = f"{', '.join(tokens)} could not be stopped: {error.message}"
            failure = error
    if failure:
        raise failure


def command_on_host(record: Record, *args: str, terminal: bool) -> list[str]:
    """The command line that runs `gz-ia ARGS` in the host's copy of the project."""
    placement = record.there
    host = host_of(record)
    argv = [host.settings.program, "host", "in", placement.project, *args]
    return host.backend.command(placement.place, argv, terminal=terminal)


def exec_on_host(
    repo: Repository, session: str, command: Sequence[str], progress: Progress, *, terminal: bool
) -> int:
    """Whatever the command changes is here when this returns."""
    with using_place(repo, session), placed(repo, session, progress) as (connection, lock):
        release(lock)  # a live run's requests must go on arriving
        record, pipe = load(repo, session), send_variables(connection)
        args = ("--variables", pipe, "session", "exec", session, "--", *command)
        try:
            return subprocess.run(command_on_host(record, *args, terminal=terminal)).returncode
        finally:
            with editing(repo, session) as stored:  # until the fetch clears it, the follower tries again
                if stored.placement:
                    stored.there.problem = "what `exec` changed there has not been fetched"
            with reached(repo, record) as anew:  # the first may have been idle for too long
                catch_up(repo, anew, session)


def give_up_following(repo: Repository, session: str) -> None:
    """For a forced removal while the host is out of reach. `prune` ends the run there later."""
    reason = mirror.GIVEN_UP
    with locked(work_lock(repo, session)):
        requests.withdraw_all(repo, session, reason)
        with editing(repo, session) as record:
            record.state = "stopped"
            if record.placement:  # so that a restore fetches the rest
                record.placement.problem = reason
            if record.run and not record.run.finished:
                record.run.finished, record.run.reason = now(), reason
        on_host_mark(repo, session).unlink(missing_ok=True)


def take_off_host(
    repo: Repository, record: Record, lock: int, *, force: bool, progress: Progress = silent
) -> tuple[list[str], list[str]]:
    """For a removal. Returns what is not kept, and warnings."""
    placement = record.there
    session, not_kept = record.id, []
    try:
        require_own(repo, record)
        host = host_of(record)
        cause = placement.mirrored and why_gone(host, placement)
        if not host.backend.shared and (cause or not placement.mirrored):
            host.backend.delete(placement.place)
            forget_place(repo, session)
            return [], [f"{cause}, so only what had been fetched of session {session} is kept"] * bool(cause)
        await_place(host, placement.place, placement.project, 30, silent)  # a container may have stopped
        with reached(repo, record) as connection:
            if force and placement.problem:  # its run may have gone on unseen
                connection.ask("stop", tokens={session: placement.token})
            if require_fetched(repo, connection, session, lock):
                not_kept = save_from_host(repo, connection, session, force=force)
                with suppress(HarnessError):  # the last settings that were sent will do
                    send_settings(repo, connection, [])  # `teardown` may have been mended
            return not_kept, delete_from_host(repo, connection, session, force=force, progress=progress)
    except HarnessError as error:
        if not force and (error.kind not in _OUT_OF_REACH or placement.problem or placement.left_out):
            anyway = f"gz-ia session rm --force {session}"
            if not any(anyway in hint for hint in error.hints):
                error.hints.append(f"or remove it anyway: {anyway}")
            raise
        if error.kind in ("host", "host_moved"):  # so that `restore` gives it a new place
            forget_place(repo, session)
        stays = f"session {session} stays on {record.host} until you run gz-ia session prune"
        return not_kept, [f"{stays}: {error.message}"]
