"""A session's budgets of time, cost and tokens. They cover all of its runs."""

import math
import re
from typing import Literal

from drivers import Driver
from harness.core.errors import HarnessError, InputError
from harness.core.text import parse_duration
from harness.runs.spec import RunOptions
from harness.sessions.schema import Totals

Measure = Literal["time", "cost", "tokens"]

NO_LIMIT = 0
"""What `none` is stored as. None would mean that nothing was said, and the old budget would stay."""

_EXAMPLES = {"cost": "dollars, such as 2 or 0.50", "tokens": "a count, such as 50000, 200k or 1.5M"}
_AMOUNTS = {"cost": r"\$?(\d*\.?\d+)()", "tokens": r"(\d+|\d{1,3}(?:[,_]\d{3})+|\d*\.\d+(?=[km]))([km]?)"}


def parse_budget(measure: Measure, typed: str | None) -> float | None:
    if typed is None:
        return None
    if (text := typed.strip().lower()) == "none":
        return NO_LIMIT
    if measure == "time":
        return parse_duration(typed)
    if match := re.fullmatch(_AMOUNTS[measure], text):
        amount = float(re.sub("[,_]", "", match[1])) * {"": 1, "k": 10**3, "m": 10**6}[match[2]]
        if 0 < amount < math.inf:
            return amount if measure == "cost" else math.ceil(amount)
    raise InputError(
        "invalid_input",
        f"--max-{measure} takes an amount above zero, and {typed!r} is not one",
        f"write {_EXAMPLES[measure]}; or none, to lift the budget",
    )


def limits(options: RunOptions) -> dict[Measure, float]:
    given: dict[Measure, float | None] = {
        "time": options.max_time,
        "cost": options.max_cost,
        "tokens": options.max_tokens,
    }
    return {measure: limit for measure, limit in given.items() if limit}


def spent(totals: Totals, measure: Measure) -> float:
    tokens = (totals.input_tokens or 0) + (totals.output_tokens or 0)
    return {"time": totals.duration_s or 0, "cost": totals.cost_usd or 0, "tokens": tokens}[measure]


def used_up(options: RunOptions, totals: Totals) -> Measure | None:
    return next(
        (measure for measure, limit in limits(options).items() if spent(totals, measure) >= limit), None
    )


def in_words(measure: Measure, amount: float) -> str:
    if measure == "cost":
        return f"${amount:.2f}" if amount >= 0.1 else f"${amount:.2g}"
    return f"{amount:,.0f} tokens" if measure == "tokens" else f"{round(amount, 1):g} s"


def reached(measure: Measure, limit: float, amount: float) -> str:
    """Why the run ends."""
    words = (
        f"it reached its {'token' if measure == 'tokens' else measure} budget of {in_words(measure, limit)}"
    )
    return words if measure == "time" else f"{words}, with {in_words(measure, amount)} spent"


def require_budget(options: RunOptions, driver: Driver, totals: Totals) -> None:
    """Refuse a budget that cannot be measured, or that is spent already."""
    reports = () if driver.plain_output else driver.reports
    for measure in limits(options):
        if measure != "time" and measure not in reports:
            raise HarnessError(
                "unsupported",
                f"the driver {driver.name} does not report {measure}, so --max-{measure} cannot be kept",
                *(f"limit its {other} instead: --max-{other}" for other in (*reports, "time")),
                f"if an earlier run set that budget, lift it: --max-{measure} none",
            )
    if gone := used_up(options, totals):
        raise HarnessError(
            "budget_spent",
            f"the session cannot go on: {reached(gone, limits(options)[gone], spent(totals, gone))}",
            f"give it a larger total with --max-{gone}, or lift the budget: --max-{gone} none",
        )
