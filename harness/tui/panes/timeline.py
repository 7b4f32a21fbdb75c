"""The latest events, with each stage and how long things took."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice

from harness.core.text import one_line
from harness.project.repository import Repository
from harness.sessions.log import Event, read_backwards
from harness.sessions.paths import log_path
from harness.tui import wording
from harness.tui.data.rows import Row
from harness.tui.render.spans import Line, Span
from harness.workflows.logs import stage_in_words, summarise_event

_MOST_EVENTS = 500
_CLOSES = {"tool.finished": "tool.started", "approval.decided": "approval.requested"}
_KINDS: dict[str, Span] = {
    "session.created": ("created", "dim"),
    "session.removed": ("removed", "dim"),
    "session.restored": ("restored", "dim"),
    "run.started": ("run", "bold"),
    "tool.started": ("● tool", "accent"),
    "approval.requested": ("◆ asks", "warn"),
    "turn.finished": ("turn ends", "dim"),
    "leak": ("▲ leak", "bad bold"),
    "network.refused": ("▲ refused", "warn"),
    "get": ("get", "good"),
}


def read_timeline(repo: Repository, row: Row) -> list[Line]:
    latest = list(islice(read_backwards(log_path(repo, row.id)), _MOST_EVENTS + 1))
    earlier: list[Line] = [[(f"Earlier events: gz-ia session logs {row.id}", "dim")]]
    lines = timeline(latest[:_MOST_EVENTS][::-1])
    shortened: list[Line] = [
        [(wording.relative_paths(row, text), roles) for text, roles in line] for line in lines
    ]
    return earlier * (len(latest) > _MOST_EVENTS) + shortened


def timeline(events: Sequence[Event]) -> list[Line]:
    """A tool call or a request shares one line with its outcome."""
    entries: list[list[Event]] = []
    unfinished: dict[tuple[str, str], list[Event]] = {}
    for event in events:
        kind, id = event["type"], str(event["data"].get("id"))
        if entry := unfinished.pop((_CLOSES.get(kind, ""), id), None):
            entry.append(event)
        elif kind != "usage":  # the metrics have the sums
            entries.append([event])
            unfinished[kind, id] = entries[-1]
    lines: list[Line] = []
    starts = [n for n, (event, *_) in enumerate(entries) if not n or _begins_stage(entries[n - 1][0], event)]
    for start, end in zip(starts, [*starts[1:], len(entries)], strict=False):
        first, stage = entries[start][0], entries[start][0].get("stage") or ""
        timed = end < len(entries) and stage != "FINISH" and entries[end][0]["type"] != "run.started"
        took = f"  {_between(first, entries[end][0])}" if timed else ""
        if first["type"] not in ("session.created", "placed"):  # only runs have stages
            lines.append([("── ", "rule"), (stage_in_words(first), "bold"), (took, "dim")])
        lines += [_line(*entry) for entry in entries[start:end]]
    return lines


def _begins_stage(previous: Event, event: Event) -> bool:
    return bool(event.get("stage") != previous.get("stage") or event["type"] == "run.started")


def _line(event: Event, closing: Event | None = None) -> Line:
    kind, text = _KINDS.get(event["type"], (event["type"], "dim")), summarise_event(event)
    took = _between(event, closing) if closing else ""
    data = (closing or event)["data"]
    match (closing or event)["type"]:
        case "tool.finished":
            kind = ("✓ tool", "good") if data.get("ok") else ("✗ tool", "bad")
        case "approval.decided":
            kind = ("✓ allowed", "good") if data.get("allowed") else (f"✗ {data.get('decision')}", "bad")
        case "run.finished":
            kind = ("✓ run", "good bold") if data.get("status") == "OK" else ("✗ run", "bad bold")
            took = wording.span_of_time(data.get("duration_s") or 0)
        case "message":
            role, text = str(data.get("role")), one_line(str(data.get("text") or ""), 200)
            kind = ({"assistant": "agent", "user": "you"}.get(role, role), "")
        case "turn.finished":
            text = ""
    clock = datetime.fromisoformat(event["ts"]).astimezone().strftime("%H:%M:%S")
    return [(f"{clock} {took:>6}  ", "dim"), (f"{kind[0]:10} ", kind[1]), (text, "")]


def _between(first: Event, last: Event) -> str:
    taken = datetime.fromisoformat(last["ts"]) - datetime.fromisoformat(first["ts"])
    return wording.span_of_time(taken.total_seconds())
