"""Why a run ends. If there are several reasons, the first is reported."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.core.bugs import as_harness_error
from harness.core.errors import HarnessError
from harness.sessions.schema import State

INTERRUPTED = "it was interrupted with Ctrl-C"


@dataclass(frozen=True)
class RunOutcome:
    state: State
    reason: str | None = None
    exit_code: int | None = None
    interrupted: bool = False
    bug: HarnessError | None = None


class Ending:
    def __init__(self) -> None:
        self.cause: tuple[State, str] | None = None
        self.interrupted = False
        self.bug: HarnessError | None = None
        self._at_once = self._agent_exited = False
        self._end_agent: Callable[[bool], None] | None = None

    def on_end(self, end_agent: Callable[[bool], None]) -> None:
        """Call `end_agent(at_once)` whenever the run is to end, which may be already."""
        self._end_agent = end_agent
        if self.cause:
            end_agent(self._at_once)

    def agent_exited(self) -> None:
        """After this, a stop or a timeout no longer changes the outcome."""
        self._agent_exited = True

    def stop(self, reason: str) -> None:
        self._end("stopped", reason)

    def hang_up(self) -> None:
        self._end("stopped", "its terminal was closed")

    def interrupt(self) -> None:
        """A second Ctrl-C does not wait for the agent to tidy up."""
        self.interrupted |= not (self.cause or self._agent_exited)
        self._end("stopped", INTERRUPTED, at_once=self.cause is not None)

    def fail(self, reason: str) -> None:
        self._end("failed", reason)

    def time_out(self, reason: str) -> None:
        if not self._agent_exited:
            self.fail(reason)

    def abort(self, reason: str) -> None:
        """Fail the run, and kill the agent before it can act again."""
        self._end("failed", reason, at_once=True)

    def crash(self, error: BaseException) -> None:
        failure = as_harness_error(error)
        if failure.kind == "internal":
            self.bug = self.bug or failure
        self.fail(failure.message if isinstance(error, OSError) else failure.with_hints)

    def _end(self, state: State, reason: str, *, at_once: bool = False) -> None:
        if (self.cause and (self._at_once or not at_once)) or (self._agent_exited and state == "stopped"):
            return
        self.cause, self._at_once = self.cause or (state, reason), at_once
        if self._end_agent:
            self._end_agent(at_once)
