"""What sessions have taken. The totals are in the records, so no log is read."""

from collections.abc import Iterable
from typing import TypeVar

from harness.core.model import Model
from harness.project.repository import Repository
from harness.sessions.records import load
from harness.sessions.schema import LIVE_STATES, Record, seconds_since
from harness.workflows.selection import Selection, select

N = TypeVar("N", int, float)


class Tokens(Model):
    input: int | None
    output: int | None


class Metrics(Model):
    """None means that the agent did not say."""

    duration_s: float | None
    turns: int | None
    tool_calls: int | None
    tokens: Tokens
    cost_usd: float | None
    partial: list[str]
    """`cost` or `tokens`, if that sum leaves out a run that did not report it."""


class SessionMetrics(Metrics):
    id: str
    driver: str
    runs: int
    rounds: int


class AllMetrics(Metrics):
    """The sums of what is known."""

    sessions: list[SessionMetrics]
    warnings: list[str]


def session_metrics(repo: Repository, session: str) -> SessionMetrics:
    return _of(load(repo, session))


def all_metrics(repo: Repository, selection: Selection | None = None) -> AllMetrics:
    warnings: list[str] = []
    each = [_of(record) for record in select(repo, selection or Selection(), report=warnings.append)]
    partial = {measure for one in each for measure in one.partial}
    for measure in ("cost", "tokens"):
        if {_amount(one, measure) is None for one in each if one.runs} == {True, False}:
            partial.add(measure)
    return AllMetrics(
        duration_s=_sum(one.duration_s for one in each),
        turns=_sum(one.turns for one in each),
        tool_calls=_sum(one.tool_calls for one in each),
        tokens=Tokens(
            input=_sum(one.tokens.input for one in each), output=_sum(one.tokens.output for one in each)
        ),
        cost_usd=_sum(one.cost_usd for one in each),
        sessions=each,
        partial=sorted(partial),
        warnings=warnings,
    )


def _of(record: Record) -> SessionMetrics:
    totals, run = record.totals, record.run
    so_far = round(seconds_since(run.started), 3) if run and record.state in LIVE_STATES else None
    found = SessionMetrics(
        id=record.id,
        driver=record.driver,
        runs=run.n if run else 0,
        duration_s=_sum([totals.duration_s, so_far]),
        turns=totals.turns,
        tool_calls=totals.tool_calls,
        tokens=Tokens(input=totals.input_tokens, output=totals.output_tokens),
        cost_usd=totals.cost_usd,
        rounds=totals.rounds,
        partial=[],
    )
    found.partial = sorted(measure for measure in totals.unreported if _amount(found, measure) is not None)
    return found


def _amount(found: Metrics, measure: str) -> float | None:
    return found.cost_usd if measure == "cost" else found.tokens.input


def _sum(amounts: Iterable[N | None]) -> N | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 9) if known else None
