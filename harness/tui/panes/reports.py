"""The small panes: an agent's screen, metrics and checkpoints."""

import re

from harness.core.text import plural
from harness.project.repository import Repository
from harness.review import rewind
from harness.tui import wording
from harness.tui.data.rows import Row
from harness.tui.render.spans import Line, key_hint
from harness.workflows import control, metrics


def read_screen(repo: Repository, row: Row) -> list[Line]:
    if (screen := control.read_screen(repo, row.id)) is not None:
        # The agent's screen is taller than the pane, and much of it is usually blank.
        lines: list[Line] = [
            [(line, "")] for line in re.sub(r"\n{3,}", "\n\n", screen.strip("\n")).split("\n")
        ]
        if row.out_of_reach:
            lines += [
                (),
                [(f"{row.session.host} is out of reach, so this is the screen as last fetched.", "warn")],
            ]
        return lines
    if row.has_screen:
        return [[("Its screen has not been fetched yet.", "dim")]]
    if not row.live:
        return [[("No agent is running.  ", "dim"), *key_hint("r", "starts one")]]
    where = "in another terminal" if row.session.run and row.session.run.interactive else "headless"
    return [
        [(f"This agent runs {where}, so it has no screen here.  ", "dim"), *key_hint("3", "shows its events")]
    ]


def read_metrics(repo: Repository, row: Row) -> list[Line]:
    columns = [_figures(metrics.session_metrics(repo, row.id)), _figures(metrics.all_metrics(repo))]
    heading: Line = [(f"{'':14}{'THIS SESSION':>14}{'ALL SESSIONS':>16}", "dim")]
    figures: list[Line] = [
        [(f"{name:14}", "dim"), (f"{columns[0][name]:>14}", ""), (f"{columns[1][name]:>16}", "dim")]
        for name in columns[0]
    ]
    unknown: list[Line] = [(), [("A dash stands for what the agent did not report.", "dim")]]
    partial: list[Line] = [(), [("A plus marks a sum that lacks some runs, which did not report it.", "dim")]]
    has_partial = any(text.endswith("+") for column in columns for text in column.values())
    return [heading, *figures, *unknown * ("-" in columns[0].values()), *partial * has_partial]


def _figures(found: metrics.Metrics) -> dict[str, str]:
    counts = {
        "Turns": found.turns,
        "Tool calls": found.tool_calls,
        "Tokens in": found.tokens.input,
        "Tokens out": found.tokens.output,
    }
    figures = {
        "Time": "-" if found.duration_s is None else wording.span_of_time(found.duration_s),
        **{name: "-" if count is None else f"{count:,}" for name, count in counts.items()},
        "Cost": "-" if found.cost_usd is None else wording.money(found.cost_usd),
    }
    return {name: text + "+" * (name.split()[0].lower() in found.partial) for name, text in figures.items()}


def read_checkpoints(repo: Repository, row: Row) -> list[Line]:
    if not (found := rewind.list_checkpoints(repo, row.id).checkpoints):
        return [[("No checkpoints yet. One is taken after each turn or run of the agent.", "dim")]]
    keys = [*key_hint("w", "rewinds to one of them  "), *key_hint("{", "shows the diff of each")]
    return [*map(checkpoint_line, reversed(found)), (), keys]


def checkpoint_line(checkpoint: rewind.CheckpointView) -> Line:
    facts = (
        f"  {wording.age(checkpoint.ts):>3}  {checkpoint.snapshot[:8]}  {plural(checkpoint.files, 'file'):10}"
    )
    return [(f"{checkpoint.n:3}", "bold"), (facts, "dim"), (checkpoint.reason, "")]
