"""`--until-check`: check the agent's work each time it ends, and tell it what failed."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.core.text import plural
from harness.runs import processes
from harness.runs.spec import RunSpec
from harness.runs.supervisor.ending import Ending
from harness.runs.supervisor.events import summary
from harness.runs.supervisor.recorder import Recorder
from harness.sessions.records import editing
from harness.worktrees.shell import CommandResult, Progress

MAX_ROUNDS = 5


@dataclass(frozen=True)
class RoundResult:
    tree: str
    checkpoint: int
    failed: CommandResult | None


CheckRound = Callable[[Progress, str, Callable[[], bool]], RoundResult]
"""Takes a marker for its processes, and a way to ask if they were killed. Raises what no agent can mend."""


class Rounds:
    def __init__(
        self, spec: RunSpec, check: CheckRound, socket_folder: Path, recorder: Recorder, ending: Ending
    ) -> None:
        self._check, self._recorder, self._ending = check, recorder, ending
        self._marker = processes.check_marker(socket_folder.name)
        self._limit = spec.max_rounds or MAX_ROUNDS
        self._round, self._last_tree = 0, ""

    async def check(self) -> CommandResult | None:
        """The failure that the next round is to mend. None if the check passed, or the run is ending."""
        record = self._recorder.record
        self._round += 1
        record.activity = f"checking round {self._round} of {self._limit}"
        self._recorder.set_state(checking=True)
        result = await self._run_check()
        record.activity = None
        if not result:
            return None
        failed = result.failed
        record.totals.rounds += 1
        self._recorder.publish(
            "round.finished",
            round=self._round,
            ok=not failed,
            checkpoint=result.checkpoint,
            command=failed and failed.command,
            exit_code=failed and failed.exit_code,
            output=failed and failed.output[-2000:],
        )
        if failed:
            still = f"the check still fails: `{failed.command}` exited with code {failed.exit_code}"
            if result.tree == self._last_tree:
                self._ending.fail(f"round {self._round} changed nothing, and {still}")
            elif self._round >= self._limit:
                self._ending.fail(f"it reached its limit of {plural(self._limit, 'round')}, and {still}")
            else:
                self._last_tree = result.tree
                return failed
        with editing(self._recorder.repo, record.id) as stored:
            stored.until_check = False  # only rounds that were cut short go on in the next run
        return None

    async def _run_check(self) -> RoundResult | None:
        def progress(line: str) -> None:
            if not line.startswith(" "):  # a step, and not its output
                self._recorder.record.activity = summary(f"round {self._round}: {line}")

        def cancelled() -> bool:
            return self._ending.cause is not None

        work = asyncio.create_task(asyncio.to_thread(self._check, progress, self._marker, cancelled))
        while True:
            done, _ = await asyncio.wait([work], timeout=0.2)
            self._recorder.save()
            if done or cancelled():  # also a server that the check left behind
                await asyncio.to_thread(processes.kill_all, lambda: processes.marked(self._marker))
            if done:
                return None if cancelled() else work.result()
