"""End a run at its session's budget, and note what its agent does not report."""

import asyncio
from typing import Any

from drivers import Driver
from harness.runs.budget import Measure, limits, reached, spent, used_up
from harness.runs.spec import RunSpec
from harness.runs.supervisor.ending import Ending
from harness.runs.supervisor.recorder import Recorder

_REPORTED: tuple[Measure, ...] = ("cost", "tokens")


class Spending:
    def __init__(self, spec: RunSpec, driver: Driver, recorder: Recorder, ending: Ending) -> None:
        self._spec, self._driver, self._ending = spec, driver, ending
        self._totals, self._limits = recorder.record.totals, limits(spec)
        self._seen: set[Measure] = set()
        recorder.bus.subscribe("usage", self._on_usage)
        if limit := spec.max_time:
            left = limit - spent(self._totals, "time")
            asyncio.get_running_loop().call_later(left, ending.time_out, reached("time", limit, limit))

    def agent_exited(self, *, worked: bool, ended_well: bool) -> None:
        for measure in _REPORTED:
            if worked and measure not in self._seen:
                self._not_reported(measure, fail=ended_well)
        self._seen.clear()

    def _on_usage(self, _: str, usage: dict[str, Any]) -> None:
        if usage["cost_usd"] is not None:
            self._seen.add("cost")
        if usage["input_tokens"] or usage["output_tokens"]:
            self._seen.add("tokens")
            if "cost" not in self._seen and self._driver.prices_each_reply:
                self._not_reported("cost", fail=True)
        if gone := used_up(self._spec, self._totals):
            self._ending.fail(reached(gone, self._limits[gone], spent(self._totals, gone)))

    def _not_reported(self, measure: Measure, *, fail: bool) -> None:
        """As for a model whose price the agent does not know. The budget would then never be reached."""
        if measure not in self._totals.unreported:
            self._totals.unreported.append(measure)
        if fail and measure in self._limits:
            self._ending.fail(
                f"the agent reported no {measure}, so the budget of --max-{measure} cannot be kept"
            )
