"""The queue's decisions, as pure functions: who starts next, who never can, and when to pause."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from harness.runs.budget import used_up
from harness.runs.spec import RunOptions
from harness.sessions.schema import QueueEntry, Record, State, seconds_since

_FAILURES = 3
_AT_ONCE = 30.0
_STARTING_ELSEWHERE = 6


class Standing(NamedTuple):
    """What the queue needs of a record. A dispatcher keeps one for every session, so it is small."""

    id: str
    state: State
    group: str | None
    finished_well: bool
    owner: str | None = None
    """Set only while it waits."""
    order: int = 0
    after: tuple[str, ...] = ()
    jobs: int | None = None
    ended: str = ""
    """When its queued run ended by itself."""
    failed_at_once: str | None = None
    """The reason."""
    host: str | None = None
    waits_for_host: bool = False
    """Its turn has come, but its pod is not ready or its host does not answer."""


def standing_of(record: Record) -> Standing:
    last = record.removal.previous_state if record.removal else record.state
    standing = Standing(
        record.id, record.state, record.group, finished_well=last == "finished", host=record.host
    )
    if not (entry := record.queue):
        return standing
    if record.is_waiting:
        return standing._replace(
            owner=entry.owner,
            order=entry.order,
            after=tuple(entry.after),
            jobs=entry.jobs,
            waits_for_host=bool(entry.owner and entry.reason),
        )
    if record.state not in ("finished", "failed"):
        return standing
    run = record.run if record.runs > entry.runs else None
    at_once = record.state == "failed" and _achieved_nothing(record, entry)
    return standing._replace(
        ended=(run.finished if run else entry.left) or "", failed_at_once=record.reason if at_once else None
    )


def _achieved_nothing(record: Record, entry: QueueEntry) -> bool:
    run = record.run
    if record.runs == entry.runs or not run or not run.finished:
        return True
    if (record.checked and record.checked.ts >= run.started) or (run.n == 1 and record.totals.output_tokens):
        return False  # the agent got to work, so the failure is this task's own
    if used_up(RunOptions(max_cost=record.max_cost, max_tokens=record.max_tokens), record.totals):
        return False
    # Some agents retry a refused key for minutes. One that reports its calls shows that it made none.
    if record.conversations and not record.totals.tool_calls:
        return True
    allowed = min(filter(None, (_AT_ONCE, entry.options.get("timeout"), record.max_time)))
    return bool(seconds_since(run.started) - seconds_since(run.finished) < allowed)


def why_never(waiting: Standing, everyone: Mapping[str, Standing]) -> str | None:
    for other in (everyone.get(id) or Standing(id, "removed", None, False) for id in waiting.after):
        if other.state in ("failed", "stopped", "lost", "removed") and not other.finished_well:
            what = "failed" if other.state == "failed" else f"was {other.state}"
            return f"it never started, because it waits for {other.id}, which {what}"
    return None


def pause_reason(everyone: Mapping[str, Standing], group: str | None, since: str) -> str | None:
    """Why the rest of the group should not be tried. Only what ended after `since` counts."""
    ended = (each for each in everyone.values() if each.group == group and each.ended > since)
    last = sorted(ended, key=lambda each: each.ended)[-_FAILURES:]
    if len(last) < _FAILURES or not all(each.failed_at_once for each in last):
        return None
    return f"paused, since {_FAILURES} in a row failed at once; {last[-1].id}: {last[-1].failed_at_once}"


def who_starts(
    everyone: Mapping[str, Standing],
    busy: Set[str],
    owners: Set[str],
    max_running: int,
    elsewhere: Set[str] = frozenset(),
) -> Iterator[Standing]:
    """Those that can start now, in order. `busy` hold a place, and `owners` are the live dispatchers.

    The hosts of `elsewhere` set their own limits, so we limit only how many are being sent there at once.
    """
    away = [everyone[id] for id in busy if id in everyone and everyone[id].host in elsewhere]
    total, sending = len(busy) - len(away), sum(each.state in ("queued", "creating") for each in away)
    busy = {*busy, *(each.id for each in everyone.values() if each.waits_for_host)}
    in_group = Counter(everyone[id].group for id in busy if id in everyone)
    waiting = (e for e in everyone.values() if e.state == "queued" and e.owner in owners and e.id not in busy)
    for each in sorted(waiting, key=lambda each: each.order):
        leaves = each.host in elsewhere
        fits = sending < _STARTING_ELSEWHERE if leaves else total < max(max_running, each.jobs or 0)
        fits = fits and (not each.jobs or in_group[each.group] < each.jobs)
        if fits and all(id in everyone and everyone[id].finished_well for id in each.after):
            sending, total = sending + leaves, total + (not leaves)
            in_group[each.group] += 1
            yield each
