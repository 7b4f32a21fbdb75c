"""An agent's request, as lines for a person to decide on."""

from typing import TYPE_CHECKING

from harness.core.output import Span
from harness.core.text import format_duration
from harness.project.repository import Repository

if TYPE_CHECKING:
    from harness.sessions.approvals import Approval

_STYLES = {"label": "dim", "text": "", "added": "green", "removed": "red"}


def request_lines(repo: Repository, approval: "Approval") -> list[list[Span]]:
    from harness.sessions.schema import seconds_since
    from harness.workflows.approve import spell_out

    seconds = seconds_since(approval.ts)
    heading: list[Span] = [
        (approval.id, "yellow bold"),
        f"  session {approval.session} asks to use ",
        (approval.tool.replace("\n", "\\n"), "bold"),
        (f"  {format_duration(seconds)} ago" if seconds >= 2 else "", "dim"),
    ]
    body: list[list[Span]] = [["  ", (text, _STYLES[kind])] for text, kind in spell_out(repo, approval)]
    return [heading, *body]
