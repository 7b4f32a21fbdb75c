"""The one process of a submission, which starts its sessions as places free up and then ends.

It holds the submitter's environment, secrets and unmasked options, in memory only. Every dispatcher reads all
the records and works out the same order, so none needs to talk to another.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any

from harness.core.bugs import as_harness_error
from harness.core.errors import HarnessError
from harness.core.files import is_locked, locked, private_dir
from harness.core.this_release import keep_this_release
from harness.hosts.following import start_followers
from harness.project.config import load_config
from harness.project.repository import Repository, find_repository
from harness.runs.detach import detached_environment
from harness.runs.recovery import close_lost_run
from harness.sessions.paths import all_ids, dispatcher_lock, place_lock, queue_lock, supervisor_log
from harness.sessions.queue import held_places, leave_queue
from harness.sessions.records import is_live, load
from harness.sessions.schema import LIVE_STATES, now
from harness.toolkits.secrets import adopt_secrets, held_secrets
from harness.workflows.recovery import recover
from harness.workflows.schedule import Standing, pause_reason, standing_of, who_starts, why_never

_POLL = 0.03
_LOOK_AGAIN = 0.5
_ASK_AGAIN = 2.0


@dataclass
class Submission:
    id: str
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each session's `RunOptions`."""


@contextmanager
def submission(repo: Repository) -> Iterator[Submission]:
    """Queue sessions inside the block. Its end hands them, and the lock that owns them, to a dispatcher."""
    waiting, handed_over = Submission(os.urandom(6).hex()), False
    try:
        with locked(dispatcher_lock(repo, waiting.id)) as lock:
            yield waiting
            if handed_over := bool(waiting.options):
                process = _spawn(__name__, repo, waiting.id, vars(waiting), lock, DEVNULL)
                threading.Thread(target=process.wait, daemon=True).start()  # the dashboard keeps no zombie
    finally:
        if not handed_over:
            dispatcher_lock(repo, waiting.id).unlink(missing_ok=True)


def _spawn(
    module: str, repo: Repository, label: str, message: dict[str, Any], lock: int, errors: int | IO[bytes]
) -> Popen[bytes]:
    """The process inherits `lock`, and reads `message` from its stdin. `label` is only for `ps`."""
    process = Popen(
        [sys.executable, "-P", "-m", module, label],
        cwd="/",
        env=detached_environment(),
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=errors,
        pass_fds=[lock],
        start_new_session=True,
    )
    assert process.stdin
    message = {**message, "checkout": str(repo.checkout), "lock": lock, "secrets": held_secrets()}
    with suppress(BrokenPipeError), process.stdin:
        process.stdin.write(json.dumps(message).encode())
    return process


def receive() -> tuple[Repository, dict[str, Any]]:
    """The other side of `_spawn`."""
    keep_this_release()
    message = json.load(sys.stdin)
    os.set_inheritable(message["lock"], False)
    adopt_secrets(message["secrets"])
    return find_repository(Path(message["checkout"])), message


class Dispatcher:
    def __init__(self, repo: Repository, waiting: Submission) -> None:
        self.repo, self.waiting = repo, waiting
        self._began, self._limit = now(), 1
        self._elsewhere: set[str] = set()
        self._asked = 0.0
        self._started: dict[str, Popen[bytes]] = {}
        self._read: dict[str, tuple[object, Standing]] = {}

    def run(self) -> None:
        lock = dispatcher_lock(self.repo, self.waiting.id)
        while lock.exists():  # or the repository was deleted
            self._collect_ended()
            self._close_lost_runs()
            with suppress(HarnessError):  # the human may be halfway through editing the file
                config = load_config(self.repo)
                self._limit = config.max_running
                self._elsewhere = {name for name, host in config.hosts.items() if not host.image}
            self._ask_hosts()
            with locked(queue_lock(self.repo)):
                if not self._start_what_can():
                    lock.unlink()
                    return
            deadline = time.monotonic() + _LOOK_AGAIN
            while time.monotonic() < deadline and all(each.poll() is None for each in self._started.values()):
                time.sleep(_POLL)

    def _collect_ended(self) -> None:
        for session in [session for session, process in self._started.items() if process.poll() is not None]:
            del self._started[session]
            with suppress(HarnessError):
                if load(self.repo, session).state == "creating":
                    recover(self.repo, [session])
                reason = f"its supervisor died as it started; see {supervisor_log(self.repo, session)}"
                if (record := load(self.repo, session)).is_waiting and not record.reason:
                    leave_queue(self.repo, session, "failed", reason, self.waiting.id)

    def _ask_hosts(self) -> None:
        """A session that waits for its host keeps the reason, until its place is ready or has failed."""
        if time.monotonic() < self._asked + _ASK_AGAIN:
            return
        for session, (_, standing) in self._read.items():
            if standing.waits_for_host and standing.owner == self.waiting.id and session not in self._started:
                from harness.hosts.placing import note_why_waiting

                with suppress(HarnessError):
                    note_why_waiting(self.repo, session)
        self._asked = time.monotonic()

    def _close_lost_runs(self) -> None:
        """Nobody else may be there to notice that a run has died."""
        for session, (_, standing) in self._read.items():
            if standing.state in LIVE_STATES and not is_live(self.repo, session):
                with suppress(HarnessError):
                    close_lost_run(self.repo, load(self.repo, session))

    def _start_what_can(self) -> bool:
        """False once nothing is left to start."""
        repo, owner = self.repo, self.waiting.id
        everyone, busy = self._standings(), held_places(repo)
        while self._give_up_on_some(everyone, busy):
            everyone = self._standings()
        busy |= {each.id for each in everyone.values() if each.state in LIVE_STATES} | set(self._started)
        owners = {each.owner for each in everyone.values() if each.owner}
        alive = {each for each in owners if is_locked(dispatcher_lock(repo, each))}
        for each in who_starts(everyone, busy, alive, self._limit, self._elsewhere):
            if each.owner != owner:
                break  # another dispatcher goes first
            self._start(each.id)
        return owner in owners

    def _give_up_on_some(self, everyone: dict[str, Standing], busy: set[str]) -> bool:
        """Stop those that can never start, and pause the rest if need be. False if there were none."""
        owner, changed = self.waiting.id, False
        mine = [each for each in everyone.values() if each.owner == owner and each.id not in busy]
        pauses = {group: pause_reason(everyone, group, self._began) for group in {e.group for e in mine}}
        for each in mine:
            never = why_never(each, everyone)
            if each.id not in self._started and (reason := never or pauses[each.group]):
                with suppress(HarnessError):
                    changed |= leave_queue(
                        self.repo, each.id, "stopped" if never else "queued", reason, owner
                    )
                    start_followers(self.repo, [load(self.repo, each.id)])  # to delete a pod that waited
        return changed

    def _standings(self) -> dict[str, Standing]:
        """Reads only the records that have changed."""
        known, self._read = self._read, {}
        for session in all_ids(self.repo):
            with suppress(OSError, HarnessError):
                status = os.stat(f"{self.repo.state}/{session}.json")
                stamp, old = (status.st_ino, status.st_mtime_ns, status.st_size), known.get(session)
                fresh = old and old[0] == stamp
                self._read[session] = old if old and fresh else (stamp, standing_of(load(self.repo, session)))
        return {session: standing for session, (_, standing) in self._read.items()}

    def _start(self, session: str) -> None:
        private_dir(self.repo.private(session))
        message = {"session": session, "owner": self.waiting.id, "options": self.waiting.options[session]}
        with (
            locked(place_lock(self.repo, session)) as lock,
            supervisor_log(self.repo, session).open("ab") as log,
        ):
            self._started[session] = _spawn(
                "harness.cli.start_queued", self.repo, session, message, lock, log
            )


def main() -> None:
    try:
        repository, received = receive()
        Dispatcher(repository, Submission(received["id"], received["options"])).run()
    except Exception as raised:  # its sessions stay queued, and `list` says that nothing will start them
        sys.exit(as_harness_error(raised).exit_code)


if __name__ == "__main__":
    main()
