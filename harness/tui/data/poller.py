"""Poll the sessions' files for changes made by any process. What needs git is left to `ChangeCounter`."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness.core.bugs import as_harness_error
from harness.core.errors import HarnessError
from harness.hosts.following import start_followers
from harness.project.repository import Repository
from harness.sessions import approvals
from harness.sessions.paths import all_ids
from harness.sessions.records import is_live, load
from harness.sessions.schema import LIVE_STATES, Record
from harness.tui.data.counter import ChangeCounter
from harness.tui.data.rows import Overview, Row, in_order
from harness.workflows.listing import build_views

_PAUSE = 0.4
_FOLLOWER_PAUSE = 3.0


class Poller:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo
        self.overview = Overview()
        self._wake, self._closed = threading.Event(), False
        self.counter = ChangeCounter(repo, on_result=self.wake)
        self._records: dict[str, Record] = {}
        self._problems: dict[str, str] = {}
        self._stamps: dict[str, object] = {}
        self._refs: object = None
        self._seen: object = None
        self._followers_due = 0.0

    def start(self, on_change: Callable[[], object]) -> None:
        """`on_change` is called from another thread, when there is a new `overview`."""
        threading.Thread(target=self._loop, args=(on_change,), daemon=True).start()
        self.counter.start()

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self.wake()
        self.counter.close()

    def _loop(self, on_change: Callable[[], object]) -> None:
        while not self._closed:
            self._wake.clear()
            before = self.overview
            try:
                self.poll()
            except Exception as error:  # the next poll may well succeed
                self._seen = None
                self.overview = replace(before, problems=[as_harness_error(error).with_hints])
            if self.overview != before:
                on_change()
            time.sleep(_PAUSE / 8)  # gathers a burst of results into one update
            self._wake.wait(_PAUSE)

    def poll(self) -> None:
        """Bring `overview` up to date. This starts no git, and reads only the records that have changed."""
        repo, state = self.repo, str(self.repo.state)
        stamps = {id: _stamp(f"{state}/{id}.json") for id in all_ids(repo)}
        changed = [id for id in stamps | self._stamps if stamps.get(id) != self._stamps.get(id)]
        for id in changed:
            self._read(id)
        self._stamps = stamps
        records = list(self._records.values())
        live = [record for record in records if record.state in LIVE_STATES]
        maybe_dead = [record.id for record in live if not is_live(repo, record.id)]
        maybe_dead += [record.id for record in records if record.state == "creating"]
        refs = [_stamp(path) for path in self._ref_files(records)]
        self.counter.update(records, changed, maybe_dead, refs_moved=refs != self._refs)
        self._refs = refs
        if time.monotonic() > self._followers_due and not repo.calling_agent:  # one may have died
            self._followers_due = time.monotonic() + _FOLLOWER_PAUSE
            start_followers(repo, [each for each in records if each.state in ("queued", *LIVE_STATES)])

        requests = {
            record.id: [
                request for request in approvals.asked(repo, record.id) if request.status == "pending"
            ]
            for record in live
            if record.shown_state == "needs_approval"
        }
        logs = {id: _stamp(f"{state}/{id}.events.jsonl") for id in stamps}
        if (seen := (stamps, logs, requests, self.counter.version)) == self._seen:
            return
        self._seen = seen
        found = [None if r.state == "removed" else self.counter.found.get(r.id) for r in records]
        sessions = build_views(repo, records, found)
        rows = [
            Row(session, requests.get(r.id, ()), r.totals.turns, (stamps[r.id], logs[r.id]), r.notes)
            for r, session in zip(records, sessions, strict=True)
        ]
        problems = [*self._problems.values(), *filter(None, [self.counter.problem])]
        self.overview = Overview(in_order(rows), self.counter.branch, problems, self.counter.repairs)

    def _read(self, id: str) -> None:
        self._records.pop(id, None)
        self._problems.pop(id, None)
        try:
            self._records[id] = load(self.repo, id)
        except HarnessError as error:
            if error.kind != "unknown_session":
                self._problems[id] = error.with_hints

    def _ref_files(self, records: list[Record]) -> list[Path]:
        """One of these changes when the human switches branch, or a session's base moves."""
        names = {"packed-refs", "reftable/tables.list", *filter(None, (r.base.tracks for r in records))}
        own = (self.repo.git_dir / name for name in ("HEAD", "reftable/tables.list"))
        return [*own, *(self.repo.common_dir / name for name in sorted(names))]


def _stamp(path: str | Path) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return ()
    return found.st_ino, found.st_mtime_ns, found.st_size
