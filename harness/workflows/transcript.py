"""A session's conversation, made from its events: what was said in full, and each tool call as one entry."""

from collections.abc import Iterable
from typing import Any, Literal

from harness.core.model import Model
from harness.core.text import one_line
from harness.sessions.log import Event
from harness.workflows.logs import gist, summarise_event

Outcome = Literal["ok", "failed", "denied", "waiting", "running", "unfinished"]
MARKS: dict[Outcome, str] = {
    "ok": "✓",
    "failed": "✗",
    "denied": "✗",
    "waiting": "◆",
    "running": "●",
    "unfinished": "·",
}


class Entry(Model):
    ts: str
    kind: Literal["user", "assistant", "output", "tool", "note"]
    text: str
    """For a tool, its command or file."""
    tool: str | None = None
    outcome: Outcome | None = None

    @property
    def speaker(self) -> str:
        return "You" if self.kind == "user" else "Agent"

    @property
    def call(self) -> str:
        """A tool call in one line. The mark alone tells ok from failed."""
        remark = f" ({self.outcome})" * (self.outcome in ("denied", "waiting", "unfinished"))
        return f"{self.tool}{remark}  {self.text}".rstrip()


def transcript(events: Iterable[Event], worktree: str) -> list[Entry]:
    """In tool calls, paths are given from the worktree."""
    entries: list[Entry] = []
    calls: dict[str, Entry] = {}
    asked: dict[str, Entry] = {}

    def call_of(event: Event, subject: Any, among: Iterable[Entry]) -> Entry:
        """A request and its call have different ids, and either may come first. They share an entry."""
        tool, text = str(event["data"].get("tool")), str(subject or "").replace(f"{worktree}/", "")
        entry = Entry(ts=event["ts"], kind="tool", text=one_line(text, 200), tool=tool, outcome="running")
        if known := next((known for known in among if known.text == entry.text), None):
            return known
        entries.append(entry)
        return entry

    for event in events:
        data, id = event["data"], str(event["data"].get("id"))
        match event["type"]:
            case "message" if (text := str(data.get("text") or "")).strip():
                kind: Any = data["role"] if data.get("role") in ("user", "assistant") else "output"
                entries.append(Entry(ts=event["ts"], kind=kind, text=text.strip("\n")))
            case "tool.started":
                before = [e for e in asked.values() if not any(e is call for call in calls.values())]
                calls[id] = call_of(event, gist(data.get("input")), before)
            case "tool.finished" if entry := calls.pop(id, None):
                asked = {key: other for key, other in asked.items() if other is not entry}
                if entry.outcome != "denied":
                    entry.outcome = "ok" if data.get("ok") else "failed"
            case "approval.requested":
                asked[id] = call_of(event, gist(data.get("input")), calls.values())
                asked[id].outcome = "waiting"
            case "approval.decided" if id in asked or data.get("decision") == "denied":
                entry = asked[id] = asked.get(id) or call_of(event, data.get("subject"), calls.values())
                entry.outcome = "denied" if data.get("decision") == "denied" else "running"
            case "turn.finished":
                asked = {key: entry for key, entry in asked.items() if entry.outcome != "denied"}
            case "run.finished":
                for entry in (*calls.values(), *asked.values()):
                    entry.outcome = "denied" if entry.outcome == "denied" else "unfinished"
                calls, asked = {}, {}
                if data.get("status") != "OK":
                    text = f"the run ended ({data.get('state')}): {data.get('reason')}".removesuffix(": None")
                    entries.append(Entry(ts=event["ts"], kind="note", text=text))
            case "round.finished":
                entries.append(Entry(ts=event["ts"], kind="note", text=f"check {summarise_event(event)}"))
            case "leak":
                entries.append(Entry(ts=event["ts"], kind="note", text=summarise_event(event)))
    return entries
