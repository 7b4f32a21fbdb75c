"""Slow work that a run does in threads: leak checks, importing the sandbox's commits, and checkpoints."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

from harness.core.errors import HarnessError
from harness.core.secrets import mask
from harness.isolation.leaks.report import Leak
from harness.isolation.run import Isolation
from harness.runs.supervisor.recorder import Recorder
from harness.worktrees.snapshots import add_checkpoint

_MOST_LEAKS = 50

T = TypeVar("T")


class BackgroundWork:
    def __init__(self, recorder: Recorder, isolation: Isolation) -> None:
        self._recorder, self._isolation = recorder, isolation
        self.failure: str | None = None
        """A leak that fails the run."""
        self._logged_failures: set[str] = set()

    async def check(self, writes: set[str]) -> None:
        if paths := sorted(writes):
            writes.clear()
            self._report(await self._attempt("check the agent's writes", self._isolation.check_writes, paths))
        await self._attempt("import the sandbox's commits", self._isolation.refresh)

    async def checkpoint(self, reason: str) -> None:
        recorder = self._recorder
        await self._attempt("take a checkpoint", add_checkpoint, recorder.repo, recorder.record.id, reason)

    async def finish(self) -> None:
        self._report(await self._attempt("look for leaks", self._isolation.finish))
        await self.checkpoint("run")

    async def _attempt(self, purpose: str, work: Callable[..., T], *arguments: object) -> T | None:
        """A failure is only logged, once: the agent may have broken its worktree, and may yet repair it."""
        if not self._recorder.repository_exists():
            return None
        try:
            return await asyncio.to_thread(work, *arguments)
        except (HarnessError, OSError) as error:
            if (message := f"could not {purpose}: {error}") not in self._logged_failures:
                self._logged_failures.add(message)
                self._recorder.note(message)
            return None

    def _report(self, leaks: Iterable[Leak] | None) -> None:
        known = self._recorder.record.leaks
        for leak in leaks or ():
            self._recorder.publish("leak", kind=leak.kind, message=leak.message, paths=list(leak.paths))
            if mask(leak.message) not in known:
                known[:] = [*known[1 - _MOST_LEAKS :], mask(leak.message)]
            if leak.fails_run:
                self.failure = leak.message
