"""Choose sessions by group, state and age. Every command that takes these filters does it here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from harness.core.errors import InputError, suggest
from harness.project.repository import Repository
from harness.sessions.records import load_all
from harness.sessions.schema import Record, State, seconds_since
from harness.workflows.lookup import Report, every_session, find_sessions


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A session must pass each filter that is given."""

    group: str | None = None
    states: tuple[str, ...] = ()
    since: float | None = None
    """The greatest age, in seconds."""
    removed: bool = False
    """Removed sessions too. Naming that state also includes them."""

    def __post_init__(self) -> None:
        for state in set(self.states) - set(known := get_args(State)):
            hints = [*suggest(state, known), f"the states: {', '.join(known)}"]
            raise InputError("invalid_input", f"{state!r} is not a state", *hints)

    @property
    def filters(self) -> bool:
        return self.group is not None or bool(self.states) or self.since is not None

    def matches(self, record: Record) -> bool:
        return (
            self.group in (None, record.group)
            and (
                record.shown_state in self.states
                if self.states
                else self.removed or record.state != "removed"
            )
            and (self.since is None or seconds_since(record.created) <= self.since)
        )


def select(
    repo: Repository,
    selection: Selection,
    typed: Sequence[str] = (),
    report: Report = None,
    *,
    exact: bool = False,
) -> list[Record]:
    """Those of `typed` that match, or with none typed, of all. Oldest first."""
    named = set(find_sessions(repo, typed, report, exact=exact) if typed else every_session(repo, report))
    records, problems = load_all(repo)
    if report:
        for error in problems.values():
            report(error.with_hints)
    groups = sorted({record.group for record in records if record.group})
    if selection.group not in (None, *groups):
        raise InputError(
            "unknown_group",
            f"there is no group {selection.group!r}",
            *suggest(str(selection.group), groups),
            f"these exist: {', '.join(groups)}" if groups else "make one: gz-ia session batch FILE",
        )
    return [record for record in records if record.id in named and selection.matches(record)]
