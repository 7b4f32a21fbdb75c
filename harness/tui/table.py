"""The list of sessions."""

from collections.abc import Sequence

from textual import events

from harness.core.text import cut, cut_start, one_line
from harness.tui import wording
from harness.tui.data.groups import GroupRow
from harness.tui.data.rows import MODES, Row
from harness.tui.panes.group import cost, progress
from harness.tui.render.spans import Line, Span, fit, joined, width_of
from harness.tui.render.widgets import Bar, Lines

_WIDE = 150
_WIDEST = {"SESSION": 24, "HOST": 12, "DRIVER": 12, "ALERTS": 26}
_TO_THE_RIGHT = ("COST", "AGE")
# When the task would be squeezed below `_LEAST_TEXT`, columns go in this order. The summary has them all.
_DROP_ORDER = ("SANDBOX", "COST", "AGE", "MODE", "DRIVER", "HOST", "BASE")
_LEAST_TEXT = 20
_THEN: Span = (" ◆ ", "warn")


def cells(row: Row, *, wide: bool) -> dict[str, Line]:
    s = row.session
    task: Span = (one_line(s.task or "", 200), "dim" if s.landed or not row.present else "")
    doing, counts = wording.activity(row), s.left or s.changes
    drift: list[Line] = [[(f"{mark}{n}", "dim")] for mark, n in (("↑", s.ahead), ("↓", s.behind)) if n]
    drift += [[(f"on {cut(s.parent, 16)}", "dim")]] if s.parent and wide else []
    passed = s.check == "passed"
    check = (
        [(("✓" if passed else "✗") + f" {s.check}" * wide, "good" if passed else "bad")] if s.check else []
    )
    warned = [("▲" + f" {len(s.warnings)}" * wide, "bad")] if s.warnings else []
    conflict = [("≠" + " conflict" * wide, "bad")] if row.in_conflict else []
    overlap = [("≈" + f" {', '.join(s.overlaps)}" * wide, "warn")] if s.overlaps else []
    known = s.pull_request
    style = known and ("good" if known.state == "merged" else "bad" if known.checks == "failed" else "")
    pull = [(known.in_words if wide else f"#{known.number}", style or "")] if known else []
    common: dict[str, Line] = {
        "STATE": [wording.state(row)],
        "SESSION": [(s.id, "bold" if row.present else "dim")],
        "HOST": [(s.host or "", "dim")],
        "DRIVER": [(s.driver, "dim")],
        "MODE": [(s.mode if wide else MODES[s.mode], "dim")],
    }
    changes: dict[str, Line] = {
        "CHANGES": wording.counts(counts.added, counts.deleted) if counts.files else [],
        "BASE": [] if s.landed else joined(drift, " " if wide else ""),
    }
    totals: dict[str, Line] = {
        "COST": [] if s.cost_usd is None else [(wording.money(s.cost_usd), "dim")],
        "AGE": [(wording.age(s.created), "dim")],
    }
    if not wide:
        return {
            **common,
            "TASK": [task, _THEN, doing] if doing and row.requests and s.task else [doing or task],
            **changes,
            "": [*check, *warned, *conflict, *overlap, *pull],
            **totals,
        }
    return {
        **common,
        "SANDBOX": [(s.sandbox or "", "dim")],
        "TASK": [task],
        "NOW": [doing or (one_line(s.last_message or "", 200), "dim")],
        **changes,
        "CHECK": check,
        "PR": pull,
        "ALERTS": joined([warned, conflict, overlap], " "),
        **totals,
    }


def _cells_with_groups(rows: Sequence[Row], *, wide: bool) -> list[dict[str, Line]]:
    table, groups = [cells(row, wide=wide) for row in rows], set[str]()
    for row, own in zip(rows, table, strict=True):
        if isinstance(row, GroupRow):
            groups.add(row.name)
            own |= {name: [] for name in own if name not in ("STATE", "AGE")}
            if len({member.session.host for member in row.members}) == 1:
                own["HOST"] = [(row.session.host or "", "dim")]
            own["SESSION"] = [("▾ " if row.is_open else "▸ ", "accent"), (row.name, "bold")]
            own["TASK"], own["COST"] = progress(row), cost(row)
        elif (group := row.session.group) in groups:
            own["SESSION"] = [("  ", ""), (row.id if wide else _short(row.id, str(group)), "")]
    return table


def _short(session: str, group: str) -> str:
    """In a narrow column, the sessions of a race must show the end of their names."""
    return (
        f"…{session.removeprefix(group)}"
        if len(session) > 12 and session.startswith(f"{group}-")
        else session
    )


def _tick(row: Row, ticked: set[str]) -> Line:
    have = [each.id in ticked for each in (row.members if isinstance(row, GroupRow) else [row])]
    return [("[x]" if all(have) else "[-]", "accent bold") if any(have) else ("[ ]", "dim")]


def column_widths(table: Sequence[dict[str, Line]], room: int, gap: int) -> dict[str, int]:
    """A column that is empty for every session is left out."""
    found = {name: max(width_of(row[name]) for row in table) for name in table[0]}
    widths = {name: max(width, len(name)) for name, width in found.items() if width or name == "TASK"}
    widest = _WIDEST | ({} if room >= 100 else {"SESSION": 14, "DRIVER": 8})
    widths = {name: min(width, widest.get(name, width)) for name, width in widths.items()}
    elastic = [name for name in ("TASK", "NOW") if name in widths]

    def spare() -> int:
        return room - sum(width + gap for name, width in widths.items() if name not in elastic)

    for name in _DROP_ORDER:
        if spare() < _LEAST_TEXT * len(elastic):
            widths.pop(name, None)
    return widths | dict.fromkeys(elastic, max(0, spare() // len(elastic) - gap))


def _shared(cell: Line, width: int) -> Line:
    """Where a task and a request share a cell, a long task leaves the request half of it."""
    if _THEN not in cell:
        return cell
    room = max(width // 2 - 1, width - width_of(cell[1:]))
    return [*fit(cell[:1], min(room, width_of(cell[:1]))), *cell[1:]]


def _both_ends(cell: Line, width: int) -> Line:
    """The names of a batch often differ only at the end, so a long one loses its middle."""
    *lead, (name, roles) = cell
    room = width - width_of(lead)
    if len(name) <= room or name.startswith("…"):
        return cell
    return [*lead, (name[: room // 2] + cut_start(name, room - room // 2), roles)]


class SessionTable(Lines):
    def __init__(self, heading: Bar) -> None:
        super().__init__(id="sessions")
        self.rows: Sequence[Row] = ()
        self.ticked: set[str] = set()
        self._heading = heading
        self._cells: list[dict[str, Line]] = []
        self._widths: dict[str, int] = {}
        self._drawn: dict[int, Line] = {}
        self._laid_out_for = 0

    @property
    def selected(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row], select: str | None = None) -> None:
        """The cursor stays with its session, wherever that moves to."""
        ids = [row.id for row in rows]
        here = self.selected
        its_group = here and f"{here.session.group}/"  # it may have been folded away
        choices = (select, here and here.id, its_group, here and here.session.id)
        wanted = next((id for id in choices if id in ids), None)
        before = self.cursor
        self.rows = rows
        self.cursor = ids.index(wanted) if wanted else max(0, min(self.cursor, len(rows) - 1))
        self._lay_out()
        if self.cursor != before:
            self.refresh()
            self.call_after_refresh(self.reveal)

    def _lay_out(self) -> None:
        self._laid_out_for = width = self.app.size.width
        table = _cells_with_groups(self.rows, wide=width >= _WIDE)
        if self.ticked:
            ticks = (_tick(row, self.ticked) for row in self.rows)
            table = [{" ": tick, **row} for tick, row in zip(ticks, table, strict=True)]
        widths = column_widths(table, width - 2 + self._gap, self._gap) if table else {}
        if (table, widths) != (self._cells, self._widths):
            self._cells, self._widths, self._drawn = table, widths, {}
            self._heading.show([(" ", ""), *self._columns({name: [(name, "dim")] for name in widths})])
            self.recount(len(table))

    @property
    def _gap(self) -> int:
        return 2 if self.app.size.width >= 100 else 1

    def _columns(self, row: dict[str, Line]) -> list[Span]:
        if "SESSION" in row:  # an empty list has no columns
            row = row | {"SESSION": _both_ends(row["SESSION"], self._widths["SESSION"])}
        fitted = [
            fit(_shared(row[name], width), width, right=name in _TO_THE_RIGHT)
            for name, width in self._widths.items()
        ]
        return joined(fitted, " " * self._gap)

    def draw(self, index: int) -> tuple[Line, str]:
        pointer, background = self.pointer(index)
        if index not in self._drawn:
            self._drawn[index] = self._columns(self._cells[index])
        return [pointer, *self._drawn[index]], background

    def on_resize(self) -> None:
        if self.app.size.width != self._laid_out_for:
            self._lay_out()

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2:
            self.app.simulate_key("enter")
