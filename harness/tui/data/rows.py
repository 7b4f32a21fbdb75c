"""What the dashboard knows of the sessions at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from harness.tui.render.spans import Span

if TYPE_CHECKING:  # the first frame does without the models
    from harness.sessions.approvals import Approval
    from harness.sessions.schema import Note
    from harness.workflows.listing import Session

# The order of the list. It depends on the state alone, so rows do not move as their changes are counted.
_RANKS = {
    "needs_approval": 0,
    "idle": 1,
    "failed": 2,
    "lost": 2,
    "running": 3,
    "checking": 3,
    "unreachable": 3,
    "creating": 3,
    "queued": 5,
    "removed": 6,
}
_NOTIFICATIONS = {
    "needs_approval": "needs your approval",
    "idle": "is waiting for you",
    "finished": "has finished",
    "failed": "has failed",
    "lost": "was lost",
}
STATES: dict[str, Span] = {
    "needs_approval": ("◆ approve", "warn bold"),
    "idle": ("◇ idle", "warn"),
    "running": ("● running", "accent"),
    "checking": ("● checking", "accent"),
    "unreachable": ("? unreachable", "warn"),
    "queued": ("◌ queued", "dim"),
    "creating": ("◌ creating", "accent"),
    "finished": ("✓ finished", "good"),
    "failed": ("✗ failed", "bad"),
    "lost": ("✗ lost", "bad"),
    "stopped": ("■ stopped", ""),
    "ready": ("○ ready", ""),
    "removed": ("× removed", "dim"),
}


MODES = {"readonly": "read", "supervised": "sup", "autonomous": "auto"}


@dataclass(frozen=True)
class Row:
    session: "Session"
    requests: "Sequence[Approval]" = ()
    turns: int | None = None
    stamp: object = None
    """Changes whenever the record or the log does."""
    notes: "Sequence[Note]" = ()

    @property
    def id(self) -> str:
        return self.session.id

    @property
    def live(self) -> bool:
        return self.session.state in ("running", "checking", "needs_approval", "idle", "unreachable")

    @property
    def out_of_reach(self) -> bool:
        return self.session.state == "unreachable"

    @property
    def stoppable(self) -> bool:
        return self.live or self.session.state == "queued"

    @property
    def present(self) -> bool:
        """Whether it has a worktree."""
        return self.session.has_worktree

    @property
    def has_screen(self) -> bool:
        run = self.session.run
        return bool(self.live and run and run.interactive and run.detached)

    @property
    def has_work(self) -> bool:
        return bool(self.session.changes.files) and not self.session.landed

    @property
    def in_conflict(self) -> bool:
        return bool(self.session.conflicts or self.session.unresolved)

    @property
    def rank(self) -> int:
        return _RANKS.get(self.session.state, 4)

    @property
    def needs_human(self) -> bool:
        return self.rank <= 2

    def matches(self, words: str) -> bool:
        s = self.session
        state = "approve needs_approval" if s.state == "needs_approval" else s.state
        known = " ".join(
            [s.id, state, "landed" * s.landed, s.driver, s.mode, s.group or "", s.host or "", s.task or ""]
        ).casefold()
        return all(word in known for word in words.casefold().split())


def in_order(rows: Sequence[Row]) -> list[Row]:
    """Those that need a human first, and otherwise the newest."""
    return sorted(rows, key=lambda row: (-row.rank, row.session.created, row.id), reverse=True)


@dataclass(frozen=True)
class Overview:
    rows: list[Row] = field(default_factory=list)
    """Removed ones too."""
    branch: str | None = None
    problems: list[str] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    """What crash recovery has done since the start, such as a get that a crash cut short."""


class Notifications:
    """Finds the changes of state that ring the bell. Each is reported once, if it is new."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self._reported: set[tuple[object, ...]] = set()
        self.unreported(rows)

    def unreported(self, rows: Sequence[Row]) -> list[str]:
        found = []
        for row in rows:
            state, run = row.session.state, row.session.run
            if state not in _NOTIFICATIONS or not run:
                continue
            causes = [request.id for request in row.requests] if state == "needs_approval" else [row.turns]
            if fresh := {(row.id, run.started, state, cause) for cause in causes} - self._reported:
                self._reported |= fresh
                found.append(f"{row.id} {_NOTIFICATIONS[state]}")
        return found
