"""The lines at the top and the bottom of the screen."""

from collections.abc import Sequence

from harness.core.text import plural
from harness.tui import wording
from harness.tui.actions import ACTIONS, FOR_GROUP, FOR_SEVERAL
from harness.tui.data.groups import GroupRow
from harness.tui.data.rows import Overview, Row
from harness.tui.render.spans import Line, joined, key_hint, width_of

_GAP = "  "
_IN_DIFF = {
    "review": {
        "g": "get",
        "N": "next session",
        "J": "next hunk",
        "space": "tick",
        "i": "note",
        "/": "find",
        "X": "discard",
        "z": "zoom",
        "+": "context",
        "]": "next file",
        "v": "mark",
        "|": "split",
        "W": "whitespace",
        "L": "wrap",
        "<": "commits",
        "{": "checkpoints",
    },
    "search": {"escape": "end the search", "n": "next match", "N": "previous match"},
    "whitespace": {"W": "show whitespace", "d": "review", "J": "next hunk", "i": "note", "/": "find"},
    "commit": {"<": "older", ">": "newer", "d": "review", "+": "context", "{": "checkpoints", "|": "split"},
    "checkpoint": {"{": "older", "}": "newer", "d": "review", "+": "context", "<": "commits", "|": "split"},
}


def header(
    name: str, overview: Overview, filter_text: str, with_removed: bool, order: str | None
) -> tuple[Line, Line]:
    rows = [row for row in overview.rows if row.session.state != "removed"]
    waiting = sum(row.needs_human for row in rows)
    running = sum(row.session.state == "running" for row in rows)
    costs = [row.session.cost_usd for row in rows if row.session.cost_usd is not None]
    place: list[Line] = [
        [(name, "bold")],
        [(overview.branch, "")] if overview.branch else [],
        [(f"/{filter_text}", "accent")] if filter_text else [],
        [("with removed", "accent")] if with_removed else [],
        [(f"by {order}", "accent")] if order else [],
    ]
    totals: list[Line] = [
        [(f"◆ {waiting} need{'s' * (waiting == 1)} you", "warn bold")] if waiting else [],
        [(f"{running} running", "accent")] if running else [],
        [(plural(len(rows), "session"), "dim")],
        [(wording.money(sum(costs)), "dim")] if costs else [],
    ]
    return [("gz-ia  ", "accent bold"), *joined(place)], joined(totals)


def footer(row: Row | None, width: int, *, diff: str | None, removed: bool, ticked: int) -> tuple[Line, Line]:
    """The keys that suit the moment, as many as fit. `diff` is the kind that is open, if any."""
    keys = {"S": f"send {plural(len(row.notes), 'note')}"} if row and row.notes else {}
    if diff:
        keys |= {"escape": "back", **_IN_DIFF[diff]}
        if row and row.in_conflict:
            keys = dict(("B", "resolve") if key == "g" else (key, label) for key, label in keys.items())
    elif ticked:
        keys = {key: f"{verb} {ticked}" for key, verb in FOR_SEVERAL.items()}
        keys |= {"C": "compare", "space": "tick", "A": "all", "escape": "untick"}
    elif isinstance(row, GroupRow):
        keys = {"enter": "fold" if row.is_open else "open"} | ({"a": "answer"} if row.requests else {})
        keys |= {**FOR_GROUP, "n": "new"}
    elif row:
        keys |= {action.key: action.label for action in ACTIONS if action.suits(row)}
        keys |= {"space": "tick", "/": "filter", "O": "sort", ":": "palette"}
    else:
        keys |= {"n": "new"} | ({".": "show removed"} if removed else {})
    always = hints({"?": "help", "q": "quit"})
    while keys and width_of([*hints(keys), *always]) + len(_GAP) > width:
        keys.popitem()
    return hints(keys), always


def hints(keys: dict[str, str]) -> Sequence[tuple[str, str]]:
    return joined([key_hint(key, label) for key, label in keys.items()], _GAP)
