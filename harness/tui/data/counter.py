"""Count each session's changes with git, in the background and within a budget.

A session whose record or base has changed is counted at once. An edit in a worktree changes neither, so all
sessions are also counted in turn, in three queues: the selected one, the live ones, and the others. After a
count, its queue pauses for a multiple of the time it took, so a large repository uses no more CPU.
"""

import resource
import threading
from collections.abc import Callable, Iterable
from time import monotonic, thread_time

from harness.core.bugs import as_harness_error
from harness.core.errors import HarnessError
from harness.git.refs import current_branch
from harness.project.repository import Repository
from harness.sessions.schema import LIVE_STATES, Record
from harness.workflows.listing import measure_all
from harness.workflows.recovery import recover
from harness.worktrees.counts import Summary

# For each queue: its shortest pause in seconds, and its pause as a multiple of the last count's time.
_PAUSES = {"changed": (0.5, 10), "selected": (1.0, 90), "live": (1.0, 120), "other": (2.0, 160)}
_LONGEST_SELECTED_PAUSE = 20.0  # one slow count must not leave the session on screen out of date for minutes
_SELECTION_DELAY = 0.2
"""How long the cursor stays on a session before it is counted again."""


class ChangeCounter:
    def __init__(self, repo: Repository, on_result: Callable[[], None]) -> None:
        self.found: dict[str, Summary | HarnessError | None] = {}
        self.branch: str | None = None
        self.problem: str | None = None
        self.repairs: list[str] = []
        self.version = 0
        """Goes up when any of the above changes."""
        self._repo, self._on_result = repo, on_result
        self._lock, self._wake, self._closed = threading.Lock(), threading.Event(), False
        self._records: dict[str, Record] = {}
        self._selected: str | None = None
        self._changed: set[str] = set()
        self._maybe_dead: set[str] = set()
        self._refs_moved = False
        self._counted_at: dict[str, float] = {}
        self._due: dict[tuple[str, str], float] = {}

    def start(self) -> None:
        with self._lock:
            self._maybe_dead |= set(self._records)  # recover from crashes first, as every command does
        threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def update(
        self, records: list[Record], changed: Iterable[str], maybe_dead: Iterable[str], *, refs_moved: bool
    ) -> None:
        """`maybe_dead` are sessions whose supervisor or creator may have died."""
        with self._lock:
            self._records = {record.id: record for record in records}
            self._changed.update(self._records if refs_moved else changed)
            self._maybe_dead.update(maybe_dead)
            self._refs_moved |= refs_moved
            if self._changed or self._maybe_dead or refs_moved:
                self._wake.set()

    def select(self, session: str | None) -> None:
        """Count this one first, soon, and from then on often."""
        if session == self._selected:
            return
        with self._lock:
            self._selected = session
            self._due["selected", ""] = monotonic() + _SELECTION_DELAY
        self._wake.set()

    def _work(self) -> None:
        while not self._closed:
            self._wake.clear()
            try:
                busy, problem = self._step(), None
            except Exception as error:
                busy, problem = False, as_harness_error(error).with_hints
            if problem != self.problem:
                self.problem = problem
                self._publish()
            if not busy:
                self._wake.wait(_SELECTION_DELAY if not problem else 2)

    def _step(self) -> bool:
        with self._lock:
            maybe_dead, self._maybe_dead = self._maybe_dead, set()
            refs_moved, self._refs_moved = self._refs_moved, False
        if refs_moved and (branch := current_branch(self._repo.git) or "detached HEAD") != self.branch:
            self.branch = branch
            self._publish()
        if maybe_dead and (repairs := recover(self._repo, sorted(maybe_dead))):
            self.repairs = [*self.repairs, *repairs]
            self._publish()
        if not (due := self._next()):
            return False
        record, queue = due
        began, spent = monotonic(), _processor_time()
        (found,) = measure_all(self._repo, [record])
        self._counted_at[record.id] = ended = monotonic()
        least, factor = _PAUSES[queue[0]]
        # Both can be too high: elapsed time on a busy machine, CPU time if another child has just ended.
        cost = min(ended - began, _processor_time() - spent)
        if queue[0] != "selected" or record.id == self._selected:
            pause = max(least, factor * cost)
            self._due[queue] = ended + (
                min(pause, _LONGEST_SELECTED_PAUSE) if queue[0] == "selected" else pause
            )
        if record.id not in self.found or repr(found) != repr(self.found[record.id]):
            self.found[record.id] = found
            self._publish()
        return True

    def _next(self) -> tuple[Record, tuple[str, str]] | None:
        """The session to count now, and the queue that it came from."""
        with self._lock:
            records, now = self._records, monotonic()
            self._changed &= set(records)
            for id in sorted(
                self._changed, key=lambda id: (id != self._selected, self._counted_at.get(id, 0), id)
            ):
                if self._due.get(("changed", id), 0) <= now:
                    self._changed.remove(id)
                    return records[id], ("changed", id)
        for name in ("selected", "live", "other"):
            if self._due.get((name, ""), 0) <= now and (
                members := [record for record in records.values() if self._queue_of(record) == name]
            ):
                return min(members, key=lambda record: self._counted_at.get(record.id, 0)), (name, "")
        return None

    def _queue_of(self, record: Record) -> str | None:
        if not record.has_worktree:
            return None
        if record.id == self._selected:
            return "selected"
        return "live" if record.state in LIVE_STATES else "other"

    def _publish(self) -> None:
        self.version += 1
        self._on_result()


def _processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return thread_time() + children.ru_utime + children.ru_stime
