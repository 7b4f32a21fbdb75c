"""One tool's circuit breaker: stop calling what keeps failing, and try again later."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from orchy.bus import EventBus
from orchy.tools import ToolError

Health = Literal["HEALTHY", "DEGRADED", "DEAD"]

FAILURES_UNTIL_DEAD = 3


class Breaker:
    def __init__(self, tool: str, bus: EventBus, cool_down: float) -> None:
        self._tool = tool
        self._bus = bus
        self._cool_down = cool_down
        self._failures = 0
        self._reason: str | None = None
        self._retry_at = 0.0
        self._on_trial = False

    @property
    def health(self) -> Health:
        return (
            "DEAD" if self._failures >= FAILURES_UNTIL_DEAD else "DEGRADED" if self._failures else "HEALTHY"
        )

    def check(self) -> None:
        """Raise if a call would be turned away."""
        wait = self._retry_at - time.monotonic()
        if self.health == "DEAD" and (wait > 0 or self._on_trial):
            raise ToolError(
                "unavailable",
                f"{self._tool} is DEAD after {self._failures} failures in a row; "
                f"retry in {max(1, math.ceil(wait))} s. The last one: {self._reason}",
            )

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Surrounds one call. The caller's mistake or cancellation says nothing about the tool."""
        self.check()
        trial = self.health == "DEAD"
        self._on_trial |= trial
        try:
            yield
        except ToolError as error:
            if error.fault:
                self._record(self._failures + 1, error.message)
            raise
        else:
            self._record(0, None)
        finally:
            if trial:
                self._on_trial = False

    def _record(self, failures: int, reason: str | None) -> None:
        previous = self.health
        self._failures, self._reason = failures, reason
        self._retry_at = time.monotonic() + self._cool_down
        if self.health != previous:
            self._bus.publish(
                "tool.health",
                {
                    "tool": self._tool,
                    "state": self.health,
                    "previous": previous,
                    "reason": reason,
                    "retry_after_s": self._cool_down if self.health == "DEAD" else None,
                },
            )
