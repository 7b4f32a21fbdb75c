"""A group of sessions is one row of the list, until it is opened."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from harness.tui.data.rows import Row

_ENDED = ("finished", "failed", "lost", "stopped", "removed")


@dataclass(frozen=True, kw_only=True)
class GroupRow(Row):
    """Its `session` is that of the member which most needs the human."""

    name: str
    members: Sequence[Row]
    is_open: bool

    @property
    def id(self) -> str:
        return f"{self.name}/"  # no session's id has a slash

    @property
    def states(self) -> Counter[str]:
        """The most urgent first."""
        return Counter(row.session.state for row in sorted(self.members, key=lambda row: row.rank))

    @property
    def ended(self) -> int:
        return sum(self.states[state] for state in _ENDED)


def folded(rows: Sequence[Row], opened: Collection[str]) -> list[Row]:
    """A group takes the place of its first member. A group of one is just that session."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.session.group or f"/{row.id}"].append(row)
    shown: list[Row] = []
    for name, members in groups.items():
        if len(members) > 1:
            first = min(members, key=lambda row: row.rank)
            shown.append(
                GroupRow(first.session, first.requests, name=name, members=members, is_open=name in opened)
            )
        if len(members) == 1 or name in opened:
            shown += members
    return shown
