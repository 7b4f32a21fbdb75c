"""The slow work beside a run: containment's checks, and checkpoints. It is done off the event loop."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

from harness.core.errors import HarnessError
from harness.core.secrets import mask
from harness.isolation.leaks.report import Leak
from harness.isolation.run import Containment
from harness.runs.supervisor.recorder import Journal
from harness.worktrees.snapshots import add_checkpoint

_MOST_LEAKS = 50

T = TypeVar("T")


class Chores:
    def __init__(self, journal: Journal, containment: Containment) -> None:
        self._journal, self._containment = journal, containment
        self.failure: str | None = None
        """A leak that fails the run."""
        self._said: set[str] = set()

    async def check(self, writes: set[str]) -> None:
        if paths := sorted(writes):
            writes.clear()
            self._report(
                await self._attempt("check the agent's writes", self._containment.check_writes, paths)
            )
        await self._attempt("import the sandbox's commits", self._containment.refresh)

    async def checkpoint(self, reason: str) -> None:
        journal = self._journal
        await self._attempt("take a checkpoint", add_checkpoint, journal.repo, journal.record.id, reason)

    async def finish(self) -> None:
        self._report(await self._attempt("look for leaks", self._containment.finish))
        await self.checkpoint("run")

    async def _attempt(self, purpose: str, work: Callable[..., T], *arguments: object) -> T | None:
        """The agent may have broken its worktree, and may yet mend it: that ends no run."""
        if not self._journal.is_in_place():
            return None
        try:
            return await asyncio.to_thread(work, *arguments)
        except (HarnessError, OSError) as error:
            if (message := f"could not {purpose}: {error}") not in self._said:
                self._said.add(message)
                self._journal.note(message)
            return None

    def _report(self, leaks: Iterable[Leak] | None) -> None:
        known = self._journal.record.leaks
        for leak in leaks or ():
            self._journal.publish("leak", kind=leak.kind, message=leak.message, paths=list(leak.paths))
            if mask(leak.message) not in known:
                known[:] = [*known[1 - _MOST_LEAKS :], mask(leak.message)]
            if leak.fails_run:
                self.failure = leak.message
