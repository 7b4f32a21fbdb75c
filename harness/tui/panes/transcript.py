"""The end of the conversation, as prose."""

from itertools import accumulate, islice

from harness.project.repository import Repository
from harness.sessions.log import read_backwards
from harness.sessions.paths import log_path
from harness.tui.data.rows import Row
from harness.tui.render.spans import CUT, Line, paragraph
from harness.workflows.transcript import MARKS, transcript

_MOST_EVENTS = 2000
_MOST_CHARACTERS = 100_000
"""The page is wrapped anew whenever the agent says more."""
_ROLES = {"ok": "good", "failed": "bad", "denied": "bad", "waiting": "warn", "running": "accent"}


def read_transcript(repo: Repository, row: Row) -> list[Line]:
    latest = list(islice(read_backwards(log_path(repo, row.id)), _MOST_EVENTS))
    entries = transcript(reversed(latest), row.session.path)
    sizes = accumulate(len(entry.text) for entry in reversed(entries))
    shown = entries[-max(1, sum(size <= _MOST_CHARACTERS for size in sizes)) :]
    lines: list[Line] = []
    speaker = None
    for entry in shown:
        lines += [()] * (speaker not in (None, entry.speaker))
        lead = (f"{'' if entry.speaker == speaker else entry.speaker:7}", "accent bold")
        speaker = entry.speaker
        if entry.outcome:
            mark = (MARKS[entry.outcome], _ROLES.get(entry.outcome, "dim"))
            lines.append([CUT, lead, mark, (f" {entry.call}", "dim")])
        else:
            lines += paragraph(entry.text, "warn" if entry.kind == "note" else "", [lead])
    if len(latest) == _MOST_EVENTS or len(shown) < len(entries):
        return [[(f"From the start: gz-ia session transcript {row.id}", "dim")], *lines]
    return lines or [[("Nothing has been said yet.", "dim")]]
