"""The summary: what needs attention, then what was asked, what the agent says, and what it changed."""

from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.text import one_line, plural
from harness.project.repository import Repository
from harness.tui import wording
from harness.tui.data.rows import Row
from harness.tui.render.spans import HANG, Line, joined, key_hint, paragraph

if TYPE_CHECKING:
    from harness.review.read import SessionReport

_MOST_LISTED = 200
_TASK_LINES = 6
_SANDBOXES = {
    "strict": ("sandbox strict", "green"),
    "repo": ("sandbox repo", ""),
    "off": ("sandbox off", "dim"),
    None: None,
}


def read_summary(repo: Repository, row: Row) -> list[Line]:
    from harness.review.read import read_session

    changed = row.present and (row.session.changes.files or row.session.ahead)
    return summary(repo, row, read_session(repo, row.id) if changed else None)


def summary(repo: Repository, row: Row, reading: "SessionReport | None" = None) -> list[Line]:
    """Without a reading this needs no git, so it can be drawn as soon as a row is selected."""
    s = row.session
    found = [*s.warnings, *(reading.warnings if reading else ())]
    offline = f"{s.host} is out of reach"  # the row for the host says so
    lines = wording.warnings([each for each in dict.fromkeys(found) if not each.startswith(offline)])
    lines += [key_hint("I", "dismisses what you have read")] if lines else []
    if doing := wording.activity(row):
        label = "Asks" if row.requests else "Now" if row.live else "Reason"
        lines += paragraph(s.reason or doing[0], doing[1], _label(label))
    if row.requests:
        lines.append([*_label(""), *key_hint("a", "shows all of it, to allow or deny")])
    task = (s.task or "").strip().split("\n")
    more = [f"… and {plural(len(task) - _TASK_LINES, 'more line')}"] * (len(task) > _TASK_LINES)
    lines += paragraph("\n".join(task[:_TASK_LINES] + more), "", _label("Task")) if s.task else []
    for text in s.queued_messages:
        lines += paragraph(one_line(text, 200), "", _label("Queued"))
    lines += [[*_label(label), HANG, *facts] for label, facts in _facts(repo, row).items() if facts]
    if s.last_message:
        lines += [(), *paragraph(s.last_message, "", _label("Says"))]
    if reading:
        commits = [[(f"{c.sha[:8]} ", "dim"), HANG, (c.subject, "")] for c in reading.commits]
        lines += _listed("Left", [wording.file_line(file) for file in reading.left or ()])
        lines += _listed("Files", [wording.file_line(file) for file in reading.files])
        lines += _listed("Commits", list(commits))
    return lines


def _facts(repo: Repository, row: Row) -> dict[str, Line]:
    s = row.session
    how = s.run and ("interactive" if s.run.interactive else "headless")
    cost = s.cost_usd is not None and wording.money(s.cost_usd)
    agent: list[Line] = [[(text, "")] for text in (s.driver, s.model, s.mode, how) if text]
    sandbox = _SANDBOXES[s.sandbox]
    changes: Line = [
        (plural(s.changes.files, "file") + " ", ""),
        *wording.counts(s.changes.added, s.changes.deleted),
    ]
    path = Path(s.path)
    place = path.relative_to(repo.checkout) if path.is_relative_to(repo.checkout) else path
    copy = "a copy in " if s.host else ""
    origin = f", from pull request #{s.pr.number}" if s.pr else ", with your edits" if s.with_changes else ""
    conflict = f"with {s.base.ref or 'HEAD'} in {', '.join(s.conflicts)}"
    conflict = f"unresolved in {', '.join(s.unresolved)}" if s.unresolved else conflict
    return {
        "Agent": joined([*agent, [sandbox] if sandbox else [], [(cost, "")] if cost else []]),
        "Host": joined([[(s.host, "")], _last_heard(row)]) if s.host else [],
        "Work": joined(
            [
                changes if s.changes.files else [("no changes", "dim")] if s.snapshot else [],
                [("landed", "good")] if s.landed else [],
                [
                    ("partly landed, ", "warn"),
                    *wording.counts(s.left.added, s.left.deleted),
                    (" left", "warn"),
                ]
                if s.left
                else [],
                [(f"{s.ahead} ahead", "")] if s.ahead else [],
                [(f"{s.behind} behind {s.base.ref or 'its base'}", "")] if s.behind else [],
                [(f"check {s.check}", "good" if s.check == "passed" else "bad")] if s.check else [],
                [(f"after {plural(s.rounds, 'round')}", "")] if s.rounds else [],
                [(f"overlaps {', '.join(s.overlaps)}", "warn")] if s.overlaps else [],
            ]
        ),
        "Conflict": joined([[(conflict, "bad")], key_hint("B", "has its agent resolve it")])
        if row.in_conflict
        else [],
        "Review": joined([[("it has changed since", "warn")], key_hint("D", "shows what is new")])
        if row.has_work and s.changed_since_review
        else [],
        "PR": joined(
            [[(pull.in_words, "bad" if pull.checks == "failed" else "")], key_hint("P", "asks GitHub")]
        )
        if (pull := s.pull_request)
        else [],
        "Part of": joined(
            [
                [(f"the group {s.group}", "")] if s.group else [],
                [(f"a stack, on {s.parent}", "")] if s.parent else [],
                [("it has newer work  ", "warn"), *key_hint("b", "brings it")] if s.parent_moved_on else [],
            ]
        ),
        "After": [(", ".join(s.after), "")] if s.state == "queued" and s.after else [],
        "Where": [(f"{copy}{place / (s.dir or '')} on {s.branch}{origin}", "dim")] if row.present else [],
    }


def _last_heard(row: Row) -> Line:
    from harness.sessions.schema import local_time

    if not row.out_of_reach:
        return []
    heard = row.session.last_heard
    since: Line = [(f"last heard at {local_time(heard)}", "warn")] if heard else []
    return joined([since, key_hint("H", "checks it")])


def _label(text: str) -> Line:
    return [(f"{text:9}", "dim")]


def _listed(label: str, items: list[Line]) -> list[Line]:
    if len(items) > _MOST_LISTED:
        items[_MOST_LISTED:] = [[(f"… and {len(items) - _MOST_LISTED} more", "dim")]]
    return [(), *([*_label("" if n else label), *item] for n, item in enumerate(items))] if items else []
