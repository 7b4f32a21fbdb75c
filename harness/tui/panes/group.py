"""What a group's row says, and the pane beneath it."""

from harness.core.text import one_line, plural
from harness.tui import wording
from harness.tui.data.groups import GroupRow
from harness.tui.data.rows import STATES
from harness.tui.render.spans import CUT, Line, fit, joined, key_hint, width_of

_BAR = 5
_MOST_LISTED = 200


def progress(group: GroupRow) -> Line:
    """Such as `━━─── 8/20 · 1 failed · 4 running · 8 queued`, with what needs the human first."""
    total = len(group.members)
    full = _BAR * group.ended // total
    bar: Line = [("█" * full, "good"), ("░" * (_BAR - full), "dim"), (f" {group.ended}/{total}", "")]
    counts = [
        [(f"{count} {STATES[state][0].partition(' ')[2]}", STATES[state][1])]
        for state, count in group.states.items()
        if state != "finished"
    ]
    return joined([bar, *counts])


def cost(group: GroupRow) -> Line:
    known = [row.session.cost_usd for row in group.members if row.session.cost_usd is not None]
    return [(wording.money(sum(known)), "dim")] if known else []


def group_summary(group: GroupRow) -> list[Line]:
    sessions = [row.session for row in group.members]
    checks = [
        [(f"{count} {verdict} the check", roles)]
        for verdict, roles in (("passed", "good"), ("failed", "bad"))
        if (count := sum(session.check == verdict for session in sessions))
    ]
    waiting = sum(row.has_work and not row.live and not row.session.reviewed for row in group.members)
    review: Line = [(f"{waiting} to review", "accent")] if waiting else []
    lines: list[Line] = [
        (),
        joined([[(f"Group {group.name}", "bold")], progress(group), *checks, review, cost(group)]),
    ]
    if stalled := [session for session in sessions if session.stalled]:
        lines += wording.warnings([f"{plural(len(stalled), 'session')} will not start: {stalled[0].reason}"])
        lines.append(key_hint("r", "carries on"))
    states = max(12, *(width_of([wording.state(row)]) + 1 for row in group.members))
    width = min(24, max(len(session.id) for session in sessions))
    lines.append(())
    for row in group.members[:_MOST_LISTED]:
        text = wording.activity(row) or (
            one_line(row.session.last_message or row.session.task or "", 200),
            "dim",
        )
        lines.append([CUT, *fit([wording.state(row)], states), *fit([(row.id, "")], width), ("  ", ""), text])
    return lines
