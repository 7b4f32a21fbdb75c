"""The one process that keeps a host's sessions current here. It lives while any of them needs it.

It has a thread and a connection for each place: so one for an SSH host. The runs do not depend on it, and
any command starts it again.
"""

import os
import random
import resource
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from harness.core.bugs import as_harness_error
from harness.core.errors import HarnessError, listing
from harness.core.files import is_locked, locked, release
from harness.core.this_release import keep_this_release
from harness.hosts import mirror, requests
from harness.hosts.connection import Connection, connect
from harness.hosts.following import is_pod_needed, needs_follower, start_followers
from harness.hosts.host import host_of, require_own
from harness.hosts.placing import why_gone
from harness.hosts.project import kept_rule_texts
from harness.hosts.release import delete_from_host, forget_place, require_fetched, save_from_host
from harness.project.repository import Repository, find_repository
from harness.sessions.log import log_event
from harness.sessions.paths import (
    all_ids,
    dispatcher_lock,
    follower_lock,
    place_in_use_lock,
    record_path,
    work_lock,
)
from harness.sessions.records import is_on_host, load
from harness.sessions.schema import Record
from harness.workflows.host_control import catch_up
from harness.workflows.host_notices import telling_changes

_PAUSE = 0.2
_WAIT_THERE = 0.7
_LONGEST_PAUSE = 4.0
_RETRY_SECONDS = 60.0
_ASIDE_SECONDS = 10.0
_OPEN_FILES = 10240  # the most that macOS gives


class Follower:
    def __init__(self, repo: Repository, host: str) -> None:
        self.repo, self.host = repo, host
        self._wanted: dict[str, list[Record]] = {}
        """The sessions of each place."""
        self._tried: dict[tuple[str, str | None], float] = {}
        """Sessions whose work was refused here, with the reason, and when to try again if we still run."""
        self._aside: dict[str, float] = {}
        """Sessions that their host does not lead to, and when to look again. With no others we end, since
        our own variables may be the cause, and the next command starts a follower with its."""
        self._read = lru_cache(4096)(lambda session, stamp: load(repo, session))

    def run(self, lock: int) -> None:
        threads: dict[str, threading.Thread] = {}
        while follower_lock(self.repo, self.host).exists():  # or the repository was deleted
            self._wanted = self._look()
            threads = {place: thread for place, thread in threads.items() if thread.is_alive()}
            if not (threads or self._wanted):
                release(lock)
                start_followers(self.repo, [each for records in self._look().values() for each in records])
                return
            for place in self._wanted.keys() - threads.keys():
                threads[place] = threading.Thread(target=self._follow, args=[place], daemon=True)
                threads[place].start()
            time.sleep(_PAUSE)

    def _look(self) -> dict[str, list[Record]]:
        found: dict[str, list[Record]] = {}
        for session in all_ids(self.repo):
            with suppress(HarnessError, OSError):
                status = os.stat(record_path(self.repo, session))
                record = self._read(session, (status.st_ino, status.st_mtime_ns))
                if (
                    record.host == self.host
                    and needs_follower(self.repo, record)
                    and not self._has_given_up(record)
                ):
                    found.setdefault(record.there.place, []).append(record)
        return found

    def _has_given_up(self, record: Record) -> bool:
        tried = time.monotonic() < self._tried.get((record.id, record.there.problem), 0)
        return self._is_aside(record.id) or (tried and not is_on_host(self.repo, record.id))

    def _is_aside(self, session: str) -> bool:
        return time.monotonic() < self._aside.get(session, 0)

    def _note_error(self, session: str, error: HarnessError) -> None:
        moved = error.kind == "host_moved"
        mirror.note_unreachable(self.repo, session, error.with_hints if moved else error.message)
        if moved or error.kind == "unknown_host":
            self._aside[session] = time.monotonic() + _ASIDE_SECONDS

    def _follow(self, place: str) -> None:
        pause = _PAUSE
        while records := self._wanted.get(place):
            began, placement = time.monotonic(), records[0].there
            try:
                require_own(self.repo, records[0])
                if _is_unused(self.repo, records[0]):
                    self._delete_unused(records[0])
                else:
                    with connect(host_of(records[0]), place, placement.project) as connection:
                        self._keep_current(connection)
            except Exception as raised:
                for record in self._wanted.get(place, ()):
                    with suppress(HarnessError, OSError):
                        self._note_failure(record.id, place, as_harness_error(raised))
            pause = _PAUSE if time.monotonic() - began > 60 else min(pause * 2, _LONGEST_PAUSE)
            time.sleep(pause)

    def _keep_current(self, connection: Connection) -> None:
        repo = self.repo
        told: dict[str, object] = {}
        while records := self._wanted.get(connection.place):
            tokens = {record.id: record.there.token for record in records}
            news: list[str] = connection.ask("wait_for_change", list[str], tokens=tokens, seconds=_WAIT_THERE)
            for record in random.sample(records, len(records)):  # one may break the connection every time
                ours = (tokens[record.id], kept_rule_texts(repo, record.id), requests.answers(repo, record))
                behind = record.id in news or not is_on_host(repo, record.id)
                if (told.pop(record.id, None) == ours and not behind) or self._attend_to(connection, record):
                    told[record.id] = ours
            if any(map(self._is_aside, tokens)):  # the settings may have changed since we connected
                return
            time.sleep(_PAUSE)

    def _attend_to(self, connection: Connection, record: Record) -> bool:
        """False if it has to be tried again."""
        repo, session = self.repo, record.id
        owner = record.queue.owner if record.queue and record.is_waiting else None
        if owner and is_locked(dispatcher_lock(repo, owner)):  # it is being handed over
            return False
        try:
            with telling_changes(repo, session):
                catch_up(repo, connection, session, wait=False)
            record = load(repo, session)
            if record.placement and record.placement.problem:
                self._tried[session, record.placement.problem] = time.monotonic() + _RETRY_SECONDS
            elif record.placement and record.placement.temporary:
                self._delete_finished(connection, session)
        except BlockingIOError:
            return False
        except Exception as raised:  # whatever is wrong with this session, the others get their turn
            if (error := as_harness_error(raised)).kind == "unreachable":
                raise
            with suppress(HarnessError, OSError):
                self._note_error(session, error)
            return False
        return True

    def _delete_finished(self, connection: Connection, session: str) -> None:
        """A pod goes only once all of its work is here."""
        repo = self.repo
        if is_on_host(repo, session):
            return
        with locked(place_in_use_lock(repo, session), wait=False), locked(work_lock(repo, session)) as lock:
            if not _is_done_with(repo, session, connection.place):
                return
            if require_fetched(repo, connection, session, lock):
                if not _is_done_with(repo, session, connection.place):
                    return
                if not_kept := save_from_host(repo, connection, session, force=True):
                    log_event(repo, session, "note", message=listing("not kept of its pod:", not_kept))
            for warning in delete_from_host(repo, connection, session, force=True):
                log_event(repo, session, "note", message=warning)

    def _delete_unused(self, record: Record) -> None:
        """It was stopped while its pod waited, or the pod could not start."""
        place = record.there.place
        with suppress(BlockingIOError), locked(place_in_use_lock(self.repo, record.id), wait=False):
            if _is_done_with(self.repo, record.id, place) and not load(self.repo, record.id).there.mirrored:
                try:
                    host_of(record).backend.delete(place)
                except HarnessError as error:
                    if error.kind == "unreachable":  # any other would repeat for ever, and `prune` looks too
                        raise
                forget_place(self.repo, record.id)

    def _note_failure(self, session: str, place: str, error: HarnessError) -> None:
        repo = self.repo
        with locked(work_lock(repo, session), wait=False), telling_changes(repo, session):
            if not (placement := (record := load(repo, session)).placement) or placement.place != place:
                return
            try:
                host = host_of(record)
                if cause := why_gone(host, placement):
                    mirror.note_gone(repo, session, cause)
                    return
                if not placement.temporary:  # a container stops when its machine restarts
                    host.backend.create(place, placement.project)
            except HarnessError as found:
                error = found if found.kind in ("host_moved", "unreachable") else error  # it knows more
            self._note_error(session, error)


def _is_unused(repo: Repository, record: Record) -> bool:
    """Its pod was never sent anything. A record that was rebuilt looks the same, but for the mark."""
    placement = record.there
    return placement.temporary and not (placement.mirrored or is_on_host(repo, record.id))


def _is_done_with(repo: Repository, session: str, place: str) -> bool:
    record = load(repo, session)
    return bool(record.placement and record.placement.place == place and not is_pod_needed(repo, record))


def main() -> None:
    keep_this_release()
    host, lock, checkout = sys.argv[1:]
    os.set_inheritable(int(lock), False)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)  # each place takes a few, and macOS allows 256
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    try:
        Follower(find_repository(Path(checkout)), host).run(int(lock))
    except Exception as raised:
        sys.exit(as_harness_error(raised).exit_code)


if __name__ == "__main__":
    main()
